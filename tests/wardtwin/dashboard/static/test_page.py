"""The page of a simulated hospital in Chromium, against the log."""

import csv
import json
import re
from collections import Counter
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.support import pages, rig
from tests.support.hospitals import command
from tests.support.pages import FORMULA, SCRIPT

pytestmark = pytest.mark.xdist_group("browser")

# In one call, so that no update comes between the figures.
FIGURES = """() => ({
  seq: +document.querySelector("#health-body p").textContent.replace(/\\D/g, ""),
  occupied: +document.querySelector("#occupied").textContent,
  units: Object.fromEntries([...document.querySelectorAll("#beds-body tbody tr")].map(
    (row) => [row.cells[0].textContent, +row.cells[1].textContent])),
  waiting: parseInt(document.querySelector("#waitlist-count").textContent),
  emergency: +document.querySelector("#in-emergency")?.textContent,
  boarders: +document.querySelector("#boarders")?.textContent,
  outliers: +document.querySelector("#outliers")?.textContent,
})"""
GROUPS = {SCRIPT: "one", FORMULA: "other"}


def exported(data):
    return [json.loads(line) for line in command("log", "export", "--data", data).splitlines()]


def counted(events):
    """The same figures from the exported messages, without the fold or the history."""
    stays, listed, visits = {}, set(), {}
    for event in events:
        data, subject = event["data"], event.get("subject")
        match event["type"]:
            case "site.opened":
                stays = {stay["subject"]: stay["data"] for stay in data["stays"]}
                listed = {listing["subject"] for listing in data["listings"]}
                visits = {each["subject"]: "decided" in each for each in data.get("visits", ())}
            case "ward.admitted" | "ward.transferred":
                stays[subject] = stays.get(subject, {}) | data
                listed.discard(subject)
                visits.pop(subject, None)
            case "ward.discharged":
                del stays[subject]
            case "waitlist.joined":
                listed.add(subject)
            case "waitlist.left":
                listed.remove(subject)
            case "emergency.arrived" | "emergency.decided":
                visits[subject] = event["type"] == "emergency.decided"
            case "emergency.left":
                visits.pop(subject, None)
    return {
        "seq": events[-1]["seq"],
        "occupied": len(stays),
        "units": dict(Counter(stay["unit"] for stay in stays.values())),
        "waiting": len(listed),
        "emergency": len(visits),
        "boarders": sum(visits.values()),
        "outliers": sum(s.get("specialty") != GROUPS.get(s["unit"]) for s in stays.values()),
    }


def test_a_running_twin_is_followed_through_typing_and_a_restart(page, tmp_path, mosquitto):
    up = ("up", "--site", pages.site_file(tmp_path), "--data", tmp_path / "data")
    up += ("--speed", 10_000, "--broker", mosquitto, "--port", rig.free_port())
    seen = []

    def look_again():
        after = seen[-1]["seq"] if seen else 0
        seen.append(rig.wait_for(lambda: (now := page.evaluate(FIGURES))["seq"] > after and now))

    with rig.Service(*up) as twin:
        page.goto(twin.says(r"Page: +(\S+)")[1])
        page.evaluate("window.sameLoad = true")
        expect(page.locator("#premises")).to_have_text(re.compile("Simulated hospital.*Live"))
        expect(page.locator("#freshness")).to_contain_text("Up to date")
        expect(page.locator("#waitlist-count")).to_be_visible()

        page.focus("#moment")
        for keys in ("03", "26", "2026", "0115A"):
            page.keyboard.type(keys, delay=330)  # a person's pace
            look_again()  # so that the stream draws the page anew while the date is half typed
            assert "at=" not in page.url
        page.keyboard.press("Enter")
        expect(page.locator("#clock")).to_have_text("Thu 26 Mar 2026, 01:15")
        assert page.url.endswith("/?at=2026-03-26T01:15")
        page.click("#now")
        expect(page.locator("#freshness")).to_contain_text("Up to date")
    expect(page.locator("#freshness")).to_contain_text("Not up to date")
    expect(page.locator("#warnings")).to_contain_text("connection is lost")
    seen.append(page.evaluate(FIGURES))

    with rig.Service(*up) as twin:
        expect(page.locator("#freshness")).to_contain_text("Up to date")
        expect(page.locator("#warnings")).not_to_contain_text("connection")
        look_again()
        assert twin.interrupt() == 0  # though the page's stream is open
        assert "Traceback" not in twin.output

    assert page.evaluate("window.sameLoad")
    events = exported(tmp_path / "data")
    assert seen == [counted(events[: figures["seq"]]) for figures in seen]


def test_looking_back_shows_the_hospital_and_the_advice_of_then(page, simulated, finished):
    events = exported(simulated.path)

    def shown_for(moment):
        then = [e for e in events if datetime.fromisoformat(e["time"]) <= moment]
        expect(page.locator("#health-body")).to_contain_text(f"holds {len(then):,} events")
        assert page.evaluate(FIGURES) == counted(then)
        plan = [e for e in then if e["type"] == "action.occupancy_planned"][-1]
        expect(page.locator("#advice")).to_contain_text(f"As advised at {plan['time'][11:16]}.")
        levers = (n for unit in plan["data"].get("units", {}).values() for n in unit.values())
        expect(page.locator(".action")).to_have_count(sum(map(bool, levers)))
        return counted(then)

    page.goto(f"{finished}/?at=2026-03-31T10:10")
    shown = [shown_for(datetime.fromisoformat("2026-03-31T10:10+01:00"))]
    expect(page.locator("#freshness")).to_contain_text("Looking back")
    expect(page.locator("#clock")).to_have_text("Tue 31 Mar 2026, 10:10")
    visits = [
        {"booked": "B", "walk_in": "W"}[event["data"]["kind"]]
        for event in events[: shown[0]["seq"]]
        if event["type"] == "clinic.visit_started" and event["time"].startswith("2026-03-31")
    ]
    assert page.locator("#providers-body td [class*=saw_]").all_inner_texts() == visits != []
    expect(page.locator("#decisions-body tbody th").first).to_have_text("Tue 10:00")

    for day in ("30T10:10+01:00", "29T10:10+01:00", "28T10:10+00:00"):
        page.click("#earlier")
        shown.append(shown_for(datetime.fromisoformat(f"2026-03-{day}")))
    assert all(any(figures[name] for figures in shown) for name in ("emergency", "outliers"))
    page.click("#now")
    shown_for(datetime.fromisoformat(events[-1]["time"]))


def test_the_first_morning_has_a_forecast_and_a_plan(page, finished):
    page.goto(f"{finished}/?at=2026-03-26T09:00")
    expect(page.locator("#clock")).to_contain_text("26 Mar 2026")
    assert "no census" not in page.inner_text("#huddle")
    expect(page.locator("#to-come")).to_have_text(
        re.compile(r"expect \d+ to come and \d+ to leave")
    )
    expect(page.locator("#outlook .in")).to_have_count(24)
    expect(page.locator("#outlook .past-dot title")).to_have_count(0)  # no made-up night is drawn
    assert "No advice" not in page.inner_text("#advice")


def test_names_stay_text_on_the_page_and_in_the_csv(page, finished):
    page.goto(finished)
    for part in ("#full", "#outlook-unit", "#beds-body"):
        expect(page.locator(part)).to_contain_text(SCRIPT)
    page.select_option("#outlook-unit", SCRIPT)
    expect(page.locator("#outlook")).to_contain_text("Capacity 24")
    page.click("#stays summary")
    expect(page.locator("#stays-body")).to_contain_text(SCRIPT)
    assert page.locator("main script, main img").count() == 0

    for table in ("units", "forecast", "patients/stays"):
        with page.expect_download() as download:
            page.locator(f'[data-table="{table}"]').dispatch_event("click")
        with download.value.path().open(encoding="utf-8-sig") as file:
            units = {row["unit"] for row in csv.DictReader(file)}
        assert units - {"all units", "neurosurgery"} == {SCRIPT, f"'{FORMULA}"}


def test_the_calculator_names_the_deadline_and_keeps_no_old_answer(page, finished):
    page.unroute("**/api/waitlist*")
    page.goto(finished)
    row = page.locator("#waitlist-body tr", has_text="cranial")
    chance = row.locator('[data-title^="New patient"]').inner_text()
    page.focus("#patient-class")
    for key in ("ArrowDown", "Tab", "9", "0", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#estimate")).to_contain_text(f"{chance} chance of a bed within 3 days")
    expect(page.locator("#estimate")).to_contain_text("deadline of 3 days, so allowing 90 days")
    expect(page.locator("#estimate")).to_contain_text(re.compile(r"around \d+\sApr\s2026"))
    page.select_option("#patient-class", "routine")
    expect(page.locator("#estimate")).to_be_empty()
    expect(page.locator("#waitlist-body")).to_contain_text("Long waits")


def test_the_scorecard_has_the_names_and_verdicts_of_the_command(page, simulated, finished):
    page.unroute("**/api/scorecard*")
    page.goto(finished)
    printed = " ".join(command("scorecard", "--data", simulated.path).split())
    expect(page.locator("#scorecard-body > .verdicts h3")).to_have_count(3)
    with page.expect_download() as download:
        page.click('[data-table="scorecard"]')
    with download.value.path().open(encoding="utf-8-sig") as file:
        summaries = [row for row in csv.DictReader(file) if row["measure"] == "Summary"]
    assert len(summaries) == 3
    for row in summaries:
        expect(page.locator("#health-body")).to_contain_text(row["name"])
        verdict = f"{row['name']} .{row['verdict'].replace('_', ' ').replace('same', 'the same')}"
        expect(page.locator("#scorecard-body")).to_contain_text(re.compile(verdict, re.IGNORECASE))
        expect(page.locator("#scorecard-body")).to_contain_text(row["value"])
        assert row["name"] in printed and row["value"] in printed

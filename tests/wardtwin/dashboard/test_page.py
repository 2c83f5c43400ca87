"""The page in Chromium, against the log."""

import csv
import re
from collections import Counter
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.support import pages, rig
from tests.support.pages import FORMULA, SCRIPT

pytestmark = pytest.mark.xdist_group("browser")

# In one call, so that no update comes between the figures.
FIGURES = """() => ({
  seq: +document.querySelector("#health-body p").textContent.replace(/\\D/g, ""),
  occupied: +document.querySelector("#occupied").textContent,
  units: Object.fromEntries([...document.querySelectorAll("#beds-body tbody tr")].map(
    (row) => [row.cells[0].textContent, +row.cells[1].textContent])),
  waiting: parseInt(document.querySelector("#waitlist-count").textContent),
  remove: parseInt(document.querySelector("#advice .answer").textContent.replace("Free", "")) || 0,
  medians: [...document.querySelectorAll(".fan .figure")].map((label) => +label.textContent),
})"""


def counted(events):
    """The same figures from the exported messages, without the fold."""
    units, listed, remove, forecast = Counter(), set(), 0, None
    for event, following in zip(events, [*events[1:], None], strict=True):
        data = event["data"]
        match event["type"]:
            case "site.opened":
                units.update(stay["data"]["unit"] for stay in data["stays"])
                listed.update(listing["subject"] for listing in data["listings"])
            case "ward.admitted":
                units[data["unit"]] += 1
                listed.discard(event["subject"])
            case "ward.discharged":
                units[data["unit"]] -= 1
            case "waitlist.joined":
                listed.add(event["subject"])
            case "waitlist.left":
                listed.remove(event["subject"])
            case "action.occupancy_planned" | "action.occupancy_forecast":
                if following["data"]["outcome"] != "late":
                    forecast = data["forecast"]
                    remove = data.get("remove", remove)
            case "census.taken":
                remove = 0
    today = events[-1]["time"][:10]
    nights = [night for night in forecast["total"]["nights"] if night["date"] >= today]
    return {
        "seq": events[-1]["seq"],
        "occupied": units.total(),
        "units": dict(units),
        "waiting": len(listed),
        "remove": remove,
        "medians": [int(night["p50"] + 0.5) for night in nights],
    }


@pytest.fixture(scope="module")
def browser():
    with pages.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab in a time zone far from the hospital's. It must load nothing from elsewhere."""
    page, faults, hosts = browser.new_page(timezone_id="Pacific/Auckland"), [], set()
    page.set_default_timeout(1000 * rig.PATIENCE_SECONDS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda request: hosts.add(request.url.split("/")[2].split(":")[0]))
    yield page
    page.close()
    assert (faults, hosts) == ([], {"127.0.0.1"})


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The address of a dashboard on three simulated weeks, and their events."""
    data = tmp_path_factory.mktemp("finished")
    rig.wardtwin("simulate", "--days", 21, "--site", pages.site_file(data), "--data", data)
    with rig.Service("serve", "dashboard", "--data", data, "--port", 0) as dashboard:
        yield pages.address(dashboard), rig.messages(data)


def test_a_running_twin_is_followed_through_a_restart(page, tmp_path, mosquitto):
    up = ("up", "--site", pages.site_file(tmp_path), "--data", tmp_path / "data")
    up += ("--speed", 20_000, "--broker", mosquitto, "--port", rig.free_port())
    seen = []

    def look_again():
        after = seen[-1]["seq"] if seen else 0
        seen.append(rig.wait_for(lambda: (now := page.evaluate(FIGURES))["seq"] > after and now))

    with rig.Service(*up) as twin:
        page.goto(twin.says(r"Page: +(\S+)")[1])
        page.evaluate("window.sameLoad = true")
        expect(page.locator(".fan svg")).to_be_visible()
        expect(page.locator("#premises")).to_have_text(re.compile("Simulated hospital.*Live"))
        expect(page.locator("#freshness")).to_contain_text("Up to date")
        for _ in range(3):
            look_again()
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
    events = rig.messages(tmp_path / "data")
    assert seen == [counted(events[: figures["seq"]]) for figures in seen]


def test_the_time_control_shows_the_log_as_it_was(page, finished):
    url, events = finished

    def shown_for(moment):
        then = [e for e in events if datetime.fromisoformat(e["time"]) <= moment]
        expect(page.locator("#health-body")).to_contain_text(f"holds {len(then):,} events")
        assert page.evaluate(FIGURES) == counted(then)
        return counted(then)

    page.goto(url)
    page.fill("#moment", "2026-03-31T10:10")
    shown = [shown_for(datetime.fromisoformat("2026-03-31T10:10+01:00"))]
    expect(page.locator("#freshness")).to_contain_text("Looking back")
    expect(page.locator("#clock")).to_contain_text("31 Mar 2026, 10:")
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
    assert any(figures["remove"] for figures in shown)
    page.click("#now")
    shown_for(datetime.fromisoformat(events[-1]["time"]))


def test_names_stay_text_on_the_page_and_in_the_csv(page, finished):
    page.goto(finished[0])
    for part in ("#full", "#outlook-unit", "#advice", "#beds-body"):
        expect(page.locator(part)).to_contain_text(SCRIPT)
    page.select_option("#outlook-unit", SCRIPT)
    expect(page.locator(".capacity-label")).to_have_text("Capacity 24")
    page.click("#stays summary")
    expect(page.locator("#stays-body")).to_contain_text(SCRIPT)
    assert page.locator("main script, main img").count() == 0

    for table in ("units", "forecast", "patients/stays"):
        with page.expect_download() as download:
            page.locator(f'[data-table="{table}"]').dispatch_event("click")
        with download.value.path().open(encoding="utf-8-sig") as file:
            units = {row["unit"] for row in csv.DictReader(file)}
        assert units - {"", "neurosurgery"} == {SCRIPT, f"'{FORMULA}"}


def test_the_calculator_works_by_keyboard_and_agrees_with_the_table(page, finished):
    page.goto(finished[0])
    row = page.locator("#waitlist-body tr", has_text="cranial")
    chance = row.locator('[data-title^="New patient"]').inner_text()
    page.focus("#patient-class")
    for key in ("ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#estimate")).to_contain_text(f"{chance} chance of a bed in timecranial")
    expect(page.locator("#scorecard-body")).to_contain_text("Walk-in admitter")


@pytest.mark.parametrize("copies", [1, 12])
def test_it_fits_a_phone_and_one_sheet(page, finished, copies):
    def with_more_units(route):
        view = route.fetch().json()
        view["beds"]["units"] *= copies
        view["planner"]["advice"]["units"] *= copies
        route.fulfill(json=view)

    page.route("**/api/view*", with_more_units)
    page.goto(f"{finished[0]}/?at=2026-03-31T10:10")
    expect(page.locator("#waitlist-body table")).to_be_visible()
    for paper in ("A4", "Letter"):
        for landscape in (False, True):
            assert (
                len(re.findall(rb"/Type /Page\b", page.pdf(format=paper, landscape=landscape))) == 1
            )
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_hdhi_in_shadow_mode(page, tmp_path, mosquitto):
    with rig.shared("data/census/hdhi-census.csv").open() as file:
        census = {row["date"]: row["census"] for row in csv.DictReader(file)}
    feed = ("--mode", "shadow", "--feed", rig.shared("data/stays/hdhi-stays.csv"), "--days", 91)
    with rig.Service("serve", "dashboard", "--data", tmp_path / "data", "--port", 0) as dashboard:
        page.goto(pages.address(dashboard))
        expect(page.locator("#warnings")).to_contain_text("no log yet")
        options = ("--speed", "max", "--port", 0, "--broker", mosquitto)
        rig.wardtwin("up", *feed, *options, "--data", tmp_path / "data")

        expect(page.locator("#clock")).to_have_text("Sat 1 Jul 2017, 00:00")
        expect(page.locator("#occupied")).to_have_text(census["2017-06-30"])
        expect(page.locator("#premises")).to_have_text(re.compile("Real hospital.*Shadow"))
        expect(page.locator("#freshness")).to_contain_text("years old")
        expect(page.locator(".fan .figure")).to_have_count(7)
        assert "%" not in page.inner_text("#full") and "Capacity" not in page.inner_text(".fan")
        assert not page.is_visible("#clinic") and not page.is_visible("#waitlist")

        page.click("#stays summary")
        page.get_by_label("Patient token").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.locator("#stays-body")).to_contain_text("not the patient token")
        token = (tmp_path / "data/secrets/patients.token").read_text()
        page.get_by_label("Patient token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#stays-body tbody tr")).to_have_count(int(census["2017-06-30"]))

        page.fill("#moment", "2017-04-05T12:00")
        expect(page.locator("#warnings")).to_contain_text("only in part")
        expect(page.locator("#advice")).to_contain_text("No advice for today")

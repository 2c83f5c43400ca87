"""The page in Chromium on imported data: dates alone, percentages, corrections, shifted years."""

import csv
from datetime import date, timedelta

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support import crowded, pages, rig
from tests.support.hospitals import command
from wardtwin.home import Home

pytestmark = pytest.mark.xdist_group("browser")

OVERLAPS = """(selector) => {
  const boxes = [...document.querySelectorAll(selector)].map((n) => n.getBoundingClientRect());
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return boxes.filter((a) => boxes.some((b) => a !== b && meet(a, b))).length;
}"""


@pytest.fixture(scope="module")
def hdhi(tmp_path_factory):
    """A client of the page, and the stays. The last half year keeps the import short."""
    folder = tmp_path_factory.mktemp("hdhi")
    stays = pd.read_csv(rig.shared("data/stays/hdhi-stays.csv")).query("discharged > '2018-09'")
    stays.to_csv(folder / "stays.csv", index=False)
    home = Home(folder / "data")
    command("import", "stays", folder / "stays.csv", "--since", "2018-09-01", "--data", home.path)
    command("capacity", "hospital", 160, "--from", "2018-09-01", "--data", home.path)
    with pages.served(home) as client:
        yield str(client.base_url), home, stays


def open_patients(page, home):
    page.click("#stays summary")
    page.get_by_label("Patient token").fill(home.secret("patients.token"))
    page.keyboard.press("Enter")
    expect(page.locator("#stays-body table")).to_be_visible()


def test_looking_back_knows_the_beds_that_were_given_later(page, hdhi):
    page.goto(f"{hdhi[0]}/?at=2019-01-15T08:30")
    expect(page.locator("#full .big")).to_have_text("122 of 160 beds")
    expect(page.locator("#advice .answer")).to_contain_text("Nothing to do")
    expect(page.locator("#advice")).to_contain_text("not in the log")


def test_an_extract_opens_on_its_last_complete_moment(page, hdhi):
    url, _, stays = hdhi
    page.goto(url)
    in_bed = stays.query("admitted <= '2019-03-31' < discharged")
    expect(page.locator("#occupied")).to_have_text(str(len(in_bed)))
    expect(page.locator("#clock")).to_have_text("Mon 1 Apr 2019, 00:00")
    expect(page.locator("#warnings")).to_be_empty()
    assert not page.is_visible("#clinic") and not page.is_visible("#waitlist")

    page.goto(f"{url}/?at=2019-04-10T12:00")
    expect(page.locator("#warnings")).to_contain_text("only in part")
    expect(page.locator("#advice")).to_contain_text("No advice for today")
    page.click("text=Show the last complete census")
    expect(page.locator("#occupied")).to_have_text(str(len(in_bed)))


def test_dates_alone_get_no_time_of_day_and_stays_count_nights(page, hdhi):
    url, home, stays = hdhi
    page.goto(f"{url}/?at=2019-01-15T08:30")
    long_stays = stays.query("admitted <= '2019-01-08' and discharged >= '2019-01-15'")
    expect(page.locator('[data-title^="7+"]')).to_have_text(str(len(long_stays)))
    open_patients(page, home)
    expect(page.locator("#stays-body tbody tr")).to_have_count(122)
    assert "12:00" not in page.inner_text("main")
    expect(page.locator('[data-table="hours"]')).to_have_count(0)


def test_the_page_says_where_the_patient_token_is(page, hdhi):
    page.goto(hdhi[0])
    page.click("#stays summary")
    expect(page.locator("#stays-body")).to_contain_text("secrets/patients.token")
    page.get_by_label("Patient token").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.locator("#stays-body")).to_contain_text("not the patient token")


def test_looking_back_follows_later_transfers_and_an_undo(page, tmp_path):
    at, rows = "2025-01-10 09:00", crowded.stays().head(400)
    home, then = crowded.load(tmp_path, "2025-01-14 08:30", rows), crowded.in_bed(at)
    moved = then.query("ward == 'Ward 1'").head(3).assign(ward="Ward 2")
    moves = moved[["id", "ward"]].assign(entered=pd.Timestamp(at) - pd.Timedelta("1min"))
    moves.to_csv(tmp_path / "moves.csv", index=False)
    wrong = then.head(5).assign(id=list("abcde"), ward="Ward 10", discharged=None)
    wrong.to_csv(tmp_path / "wrong.csv", index=False)

    def expect_wards(counts):
        page.reload()
        for ward, count in counts.items():
            row = page.locator("#beds-body tr", has=page.get_by_text(ward, exact=True))
            expect(row.locator('[data-title="In a bed"]')).to_have_text(str(count))
        open_patients(page, home)
        return page.locator("#stays-body tbody th").all_inner_texts()

    with pages.served(home) as client:
        page.goto(f"{client.base_url}/?at={at.replace(' ', 'T')}")
        counts = then.ward.value_counts()
        patients = expect_wards(counts)
        command("import", "transfers", tmp_path / "moves.csv", "--data", home.path)
        command("import", "stays", tmp_path / "wrong.csv", "--data", home.path)
        counts += pd.Series({"Ward 1": -3, "Ward 2": 3, "Ward 10": 0})
        assert set(expect_wards(counts + 5 * (counts.index == "Ward 10"))) > set(patients)
        command("import", "undo", "--data", home.path)
        assert sorted(expect_wards(counts)) == sorted(patients) and len(patients) == len(then)


def test_percentages_have_their_sign_until_the_beds_are_given(page, tmp_path):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(70)]
    with (tmp_path / "census.csv").open("w", newline="") as file:
        shares = ([day, f"{96 + day.day % 4}%", f"{70 + day.weekday()}%"] for day in days)
        csv.writer(file).writerows([["date", "North", "South"], *shares])
    home = Home(tmp_path / "data")
    command("import", "census", tmp_path / "census.csv", "--data", home.path)
    with pages.served(home) as client:
        page.goto(str(client.base_url))
        expect(page.locator("#outlook svg")).to_be_visible()
        labels = page.locator("#outlook .figure, #outlook .level").all_text_contents()
        assert labels and all(label.endswith("%") for label in labels)
        expect(page.locator("#advice")).to_contain_text("beds are not known")
        expect(page.locator("#outlook code").first).to_have_text("wardtwin capacity")
        assert "history" not in page.inner_text("#advice") and "`" not in page.inner_text("main")

        command("capacity", "North", 1700, "--data", home.path)
        page.select_option("#outlook-unit", "North")
        expect(page.locator("#outlook")).to_contain_text("Capacity 1,700")
        expect(page.locator("#outlook .past-dot title").last).to_have_text("Sun 10 Mar: 1,666")
        assert page.evaluate(OVERLAPS, "#outlook svg text") == 0
        page.set_viewport_size({"width": 360, "height": 740})
        expect(page.locator("#outlook .past-dot")).to_have_count(3)
        assert page.evaluate(OVERLAPS, "#outlook svg text") == 0


def test_shifted_years_have_no_age_and_an_empty_ward_is_not_among_the_fullest(page, tmp_path):
    rows = [
        f"{n},Ward {n % 12},2150-01-{n + 1:02} 09:10,2150-01-{n + 2:02} 15:20" for n in range(24)
    ]
    (tmp_path / "stays.csv").write_text("\n".join(["id,ward,admitted,discharged", *rows]))
    home = Home(tmp_path / "data")
    command("import", "stays", tmp_path / "stays.csv", "--data", home.path)
    with pages.served(home) as client:
        page.goto(str(client.base_url))
        expect(page.locator("#freshness")).to_contain_text("dates are in the future")
        assert page.locator("#full .count").all_inner_texts() == ["1"]
        idle = page.locator("#beds-body tbody th").all_inner_texts()[1:]
        assert idle == [f"Ward {n}" for n in range(11)]

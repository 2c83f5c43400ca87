"""Which days count as complete."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from replay.log.history import daily_census
from tests.support.real_data import census, day, load, site, steady
from tests.support.rig import shared
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.summary import summary_lines

CASES = Path(__file__).parents[1] / "cases"


def complete(home):
    days = census(home, complete=True)
    assert set(days.values()) <= {50}, "a day that is called complete must be right"
    return [(each - day(0)).days for each in days]


def test_the_ramp_and_the_drain_are_incomplete(home):
    summary = load(home, "stays", steady(range(40)))
    assert (summary.since, summary.through) == (day(0), day(39))
    assert complete(home) == list(range(14, 40))
    assert max(census(home)) == day(43)


def test_a_missing_week_is_unknown_and_so_is_the_refill_after_it(home):
    load(home, "stays", steady([*range(30), *range(37, 60)]))
    assert complete(home) == [*range(14, 30), *range(51, 60)]
    load(home, "stays", steady(range(30, 37)))
    assert complete(home) == list(range(14, 60))


def test_the_day_of_an_extract_counts_only_if_as_of_says_that_it_is_over(home):
    load(home, "stays", steady(range(30), as_of=29))
    assert max(census(home)) == day(28)
    load(home, "stays", steady(range(30), as_of=29), as_of=day(29))
    assert complete(home) == list(range(14, 30))


def test_an_extract_of_discharges_lacks_its_last_days(home):
    rows = [row for row in steady(range(40), as_of=39).splitlines() if not row.endswith(",")]
    load(home, "stays", "\n".join(rows))
    assert complete(home) == list(range(14, 36))


def test_since_vouches_for_the_first_day(home):
    load(home, "stays", steady(range(20)), since=day(4))
    assert complete(home) == list(range(4, 20))


def test_a_bed_list_makes_day_one_complete_and_counts_nobody_twice(home):
    header, *rows = steady(range(10), as_of=9).splitlines()
    summary = load(home, "stays", "\n".join([header, *(r for r in rows if r.endswith(","))]))
    assert summary.bed_list and summary.new == 50
    later = [row for row in steady(range(20)).splitlines()[1:] if row[-10:] > str(day(9))]
    load(home, "stays", "\n".join([header, *later]))
    assert complete(home) == list(range(9, 20))


def test_an_extract_of_today_takes_no_census_of_tonight(home):
    today = datetime.now(UTC).date()
    rows = f"id,admitted,discharged\n1,{today - timedelta(2)} 10:00,{today} 00:00:01"
    load(home, "stays", rows, as_of=today)
    assert max(census(home)) == today - timedelta(1)


def test_two_stays_of_years_do_not_spoil_a_year_of_discharges(home):
    summary = load(home, "stays", (CASES / "discharges-with-long-stays.csv").read_text())
    assert summary.complete_days == len(census(home, complete=True)) >= 240
    assert summary.incomplete_days.keys() == {"filling", "discharges"}
    with home.log() as log:
        assert all(each.complete or each.why_incomplete for each in daily_census(log))


def test_the_summary_says_why_a_period_ends_before_as_of(home):
    text = (CASES / "still-patient.csv").read_text()
    summary = load(home, "stays", text, as_of=date(2024, 6, 30))
    assert summary.through < date(2024, 6, 30)
    lines = "\n".join(summary_lines(summary))
    assert "lists only ended stays" in lines and "--as-of" not in lines


def test_each_nights_discharges_make_earlier_days_whole(home):
    header, *rows = steady(range(60)).splitlines()
    for first, last in [(0, 39), *((night, night) for night in range(40, 46))]:
        ended = [row for row in rows if str(day(first)) <= row[-10:] <= str(day(last))]
        load(home, "stays", "\n".join([header, *ended]), as_of=day(last))
    assert complete(home) == list(range(14, 42))


def test_stragglers_make_no_complete_day(home):
    path = shared("data/stays/rambam-stays.csv.gz")
    summary = import_files(home, "stays", Files([path], site(timezone="Asia/Jerusalem")))
    assert summary.through == max(census(home, complete=True)) == date(2005, 5, 31)


def test_a_row_from_long_ago_costs_no_days(home):
    load(home, "stays", steady(range(40)) + "\nold,1974-01-05,1974-01-07")
    assert complete(home) == list(range(14, 40)) and min(census(home)) == day(0)

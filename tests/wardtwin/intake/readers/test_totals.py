"""Totals and subtotals among the units of a census, and tables that could be misread."""

from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

from bus_schemas.errors import BadInput
from tests.support.reading import at, read

CASES = Path(__file__).parents[1] / "cases"
NEW_YORK = {"timezone": "America/New_York"}


def by_day(batch):
    totals = Counter()
    for fact in batch.facts:
        totals[fact.day] += fact.occupied or 0
    return list(totals.values())


def nation(days, regions=(3, 5, 1, 4), mean=15):
    """Each hospital's region, name and daily counts."""
    counts = np.random.default_rng(1).poisson(mean, (sum(regions), days))
    of = [f"Shire {chr(65 + n)}" for n, size in enumerate(regions) for _ in range(size)]
    return [
        (region, f"Saint {n:03}", row)
        for n, (region, row) in enumerate(zip(of, counts, strict=True))
    ]


def sums(hospitals, name="{}"):
    regions = dict.fromkeys(region for region, _, _ in hospitals)
    return [(r, name.format(r), sum(row for of, _, row in hospitals if of == r)) for r in regions]


def whole(hospitals, name):
    return "", name, sum(row for _, _, row in hospitals)


def table(rows, with_region=False):
    lines = ["date,hospital,occupied" + ",region" * with_region]
    for day in range(len(rows[0][2])):
        when = date(2024, 1, 1) + timedelta(day)
        lines += [f"{when},{name},{row[day]}" + f",{of}" * with_region for of, name, row in rows]
    return "\n".join(lines)


def true_counts(hospitals):
    return list(whole(hospitals, "")[2])


@pytest.mark.parametrize(("name", "right"), [("subtotals", [35]), ("subtotals-wide", [30, 31])])
def test_named_subtotals_are_no_units(name, right):
    assert by_day(read("census", CASES / f"{name}.csv")) == right


def test_a_sum_that_could_be_chance_is_settled_by_an_option():
    path = CASES / "country-row.csv"
    with pytest.raises(BadInput, match=r"--total 'Freedonia'.*--not-total 'Freedonia'"):
        read("census", path, skip=True)
    assert by_day(read("census", path, totals=["freedonia"])) == [30, 33]
    assert by_day(read("census", path, units=["Freedonia"])) == [60, 66]
    assert by_day(read("census", path, site={"intake": {"locations": {"Freedonia": False}}}))


@pytest.mark.parametrize("days", [1, 40])
@pytest.mark.parametrize("name", ["{} Total", "Total: {}", "Subtotal", "TOTAL"])
def test_regions_and_a_nation_that_are_called_totals(read_text, days, name):
    hospitals = nation(days)
    rows = sorted([*hospitals, *sums(hospitals, name)], key=lambda row: row[0])
    text = table([*rows, whole(hospitals, "National Total")], with_region=True)
    assert by_day(read_text("census", text)) == true_counts(hospitals)


@pytest.mark.parametrize("order", ["levels", "blocks", "alphabet"])
@pytest.mark.parametrize("with_region", [False, True])
def test_levels_with_plain_names_are_found_by_their_sums(read_text, order, with_region):
    hospitals = nation(40, (3, 5, 1, 4) if with_region else (3, 5, 2, 4), mean=400)
    rows = [whole(hospitals, "Freedonia"), *sums(hospitals), *hospitals]
    rows.sort(key=lambda row: {"levels": 0, "blocks": row[0], "alphabet": row[1][::-1]}[order])
    assert by_day(read_text("census", table(rows, with_region))) == true_counts(hospitals)


@pytest.mark.parametrize("days", [1, 7, 30])
@pytest.mark.parametrize("with_region", [False, True])
@pytest.mark.parametrize("top", ["ENGLAND", "Freedonia"])
def test_a_short_sitrep_is_read_right_or_refused(read_text, days, with_region, top):
    hospitals = nation(days, (20, 18, 22, 1, 25) if with_region else (20, 18, 22, 25), mean=600)
    text = table([whole(hospitals, top), *sums(hospitals), *hospitals], with_region)
    try:
        counts = by_day(read_text("census", text))
    except BadInput as refusal:
        assert "--total" in str(refusal) and (days == 1 or not with_region)
        names = [top, *(name for name, _, _ in sums(hospitals))]
        counts = by_day(read_text("census", text, totals=names))
    assert counts == true_counts(hospitals)


@pytest.mark.parametrize("days", [1, 3, 60])
@pytest.mark.parametrize("mean", [1, 6, 25])
def test_real_wards_are_all_kept(read_text, days, mean):
    wards = nation(days, (30,), mean)
    assert by_day(read_text("census", table(wards))) == true_counts(wards)


def test_a_ward_may_have_total_in_its_name(read_text):
    batch = read_text("capacity", "ward,beds\nTotal Joint Unit,12\nElm,24\nOak,20\nTotal,56")
    assert {each.location: each.beds for each in batch.facts} == {
        "Total Joint Unit": 12,
        "Elm": 24,
        "Oak": 20,
    }


def test_bare_percentages_are_told_by_their_total():
    with pytest.raises(BadInput, match=r"Total is not the sum.*--percent"):
        read("census", CASES / "bare-percent.csv")
    facts = read("census", CASES / "bare-percent.csv", percent=True).facts
    assert [(each.occupied, each.percent) for each in facts[:3]] == [(120, 1), (80, 1), (100, 1)]


@pytest.mark.parametrize("skip", [False, True])
def test_an_unrecognised_column_of_units_is_offered(skip):
    with pytest.raises(BadInput, match="--column unit=Name") as refusal:
        read("census", CASES / "unit-unrecognised.csv", skip=skip)
    assert "--skip-bad-rows" not in str(refusal.value)
    assert len(read("census", CASES / "unit-unrecognised.csv", columns={"unit": "Name"}).facts) == 4


def test_an_unread_end_of_transfers_is_named():
    path, columns = CASES / "transfers-end-unread.csv", {"entered": "detail_start_datetime"}
    with pytest.raises(BadInput, match="--column left=detail_end_datetime"):
        read("transfers", path, columns=columns)
    assert len(read("transfers", path, columns=columns | {"left": ""}).facts) == 3


def test_times_that_the_clocks_skipped_are_counted_and_taken():
    for name, admitted in (("spring-gap", "07:30"), ("spring-gap-short", "06:30")):
        batch = read("stays", CASES / f"{name}.csv", site=NEW_YORK)
        assert batch.facts[0].admitted == at(f"2024-03-10T{admitted}")
        assert "1 of its times did not exist" in batch.notes[-1]


@pytest.mark.parametrize("days", [1, 30])
def test_a_nations_row_may_have_a_few_more_than_its_hospitals(read_text, days):
    hospitals = nation(days, (8, 7), mean=500)
    _, name, total = whole(hospitals, "ENGLAND (All Acute Trusts)")
    assert by_day(read_text("census", table([("", name, total + 30), *hospitals]))) == list(total)
    with pytest.raises(BadInput, match="--total 'Albion'"):
        read_text("census", table([("", "Albion", total + 30), *hospitals]))


def test_a_regions_heading_is_no_unit_whose_figure_is_missing(read_text):
    hospitals = nation(3)
    blank = [(of, name, [""] * 3) for of, name, _ in [*sums(hospitals), ("", "Saint Nil", 0)]]
    batch = read_text("census", table([*blank, *hospitals, *sums(hospitals, "{} Total")]))
    assert {fact.location for fact in batch.facts if fact.occupied is None} == {"Saint Nil"}


def test_a_nations_beds_may_be_more_than_a_units(read_text):
    batch = read_text("capacity", 'unit,beds\nNorth,60000\nSouth,43000\nTotal,"103,000"')
    assert [fact.beds for fact in batch.facts] == [60000, 43000]


def with_total(hospitals, *others):
    """The hospitals with further rows among them, and then their total."""
    rows = list(hospitals)
    for n, name in enumerate(others):
        rows.insert(2 * n + 1, ("", name, hospitals[n][2] // 3))
    return table([*rows, whole(hospitals, "Total")])


@pytest.mark.parametrize(
    "parts", [["of which ICU"], ["- of which ICU"] * 2, ["Elm (of which HDU)"]]
)
def test_a_row_that_is_called_a_part_is_no_unit(read_text, parts):
    wards = nation(3, (3,))
    assert by_day(read_text("census", with_total(wards, *parts))) == true_counts(wards)


@pytest.mark.parametrize(
    ("days", "parts"), [(1, ["ICU"]), (3, ["ICU", "HDU"]), (40, ["ICU", "HDU", "CCU", "Stroke"])]
)
def test_units_that_the_total_leaves_out_are_settled_by_an_option(read_text, days, parts):
    wards = nation(days, (5,), mean=40)
    text = with_total(wards, *parts)
    with pytest.raises(BadInput, match=f"{', '.join(parts)} .* not counted in Total.*--total"):
        read_text("census", text)
    assert by_day(read_text("census", text, totals=parts)) == true_counts(wards)
    assert len(read_text("census", text, units=parts).facts) == days * (5 + len(parts))


@pytest.mark.parametrize("totals", [[], ["Total occupied"]])
def test_free_beds_are_no_ward(read_text, totals):
    text = "date,Elm,Royal Free,Total occupied,Total beds,Available\n2024-03-01,11,21,32,50,18"
    assert by_day(read_text("census", text, totals=totals)) == [32]
    with pytest.raises(BadInput, match="--total 'Spare'"):
        read_text("census", text.replace("Available", "Spare"), totals=totals)


def blanked(hospital, every=1):
    region, name, row = hospital
    return region, name, ["" if day % every == 0 else count for day, count in enumerate(row)]


@pytest.mark.parametrize(("top", "days"), [("England", 2), ("England", 60), ("Freedonia", 60)])
def test_a_blank_hospital_does_not_hide_the_nation(read_text, top, days):
    large, small = nation(days, (2,), mean=40), ("", "Saint Few", np.arange(days) % 2 + 5)
    text = table([*large, blanked(small), whole([*large, small], top)])
    with pytest.raises(BadInput, match=f"--total '{top}'"):
        read_text("census", text)
    assert by_day(read_text("census", text, totals=[top])) == true_counts(large)


def test_gaps_and_blanks_do_not_hide_a_region(read_text):
    hospitals = nation(40, (3, 4), mean=400)
    for every, with_region in ((3, False), (1, True)):
        rows = [blanked(hospitals[0], every), *hospitals[1:], *sums(hospitals)]
        facts = read_text("census", table(rows, with_region)).facts
        assert {each.location for each in facts} == {name for _, name, _ in hospitals}


def test_england_is_a_unit_beside_other_countries(read_text):
    rows = [("", "England", [900]), ("", "Scotland", [110]), ("", "Wales", [70]), ("", "NI", [""])]
    assert by_day(read_text("census", table(rows))) == [1080]


@pytest.mark.parametrize("days", [1, 30])
def test_subtotals_that_name_no_unit(read_text, days):
    hospitals = nation(days)
    text = table([*hospitals, *sums(hospitals, "")], with_region=True)
    assert by_day(read_text("census", text)) == true_counts(hospitals)
    with pytest.raises(BadInput, match="--column unit=hospital"):
        read_text("census", text, columns={"unit": "region"})


def test_a_few_patients_of_no_known_unit_are_kept(read_text):
    hospitals = nation(3, (3, 4))
    rows = [*hospitals, ("Shire A", "", np.array([1, 2, 1])), ("Shire B", "", np.array([2, 0, 1]))]
    assert by_day(read_text("census", table(rows, with_region=True))) == true_counts(rows)


def test_a_column_is_not_offered_as_the_unit_if_its_rows_would_repeat_too(read_text):
    rows = [(region, name, [9]) for region in "NS" for name in ("Elm", "Oak")]
    with pytest.raises(BadInput, match="differ in region: pick some with --where"):
        read_text("census", table(rows, with_region=True))

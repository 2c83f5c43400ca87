"""A stay that a later extract no longer lists is withdrawn, if it would have listed it."""

from typing import NamedTuple

import pytest

from bus_schemas.messages.facts import Movement
from bus_schemas.site.reading import TableFormat
from tests.support.reading import at
from tests.support.real_data import census, day, live, load, state
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit


class Row(NamedTuple):
    name: str
    came: int
    left: int
    ward: str


ROWS = [
    Row(f"V{came}x{each}", came, came + (1, 2, 3, 4, 9)[each % 5], ("Elm", "Oak")[each % 2])
    for came in range(32)
    for each in range(10)
]
OPEN, ENDED = "V28x4", "V26x0"
PICKS = {
    "admitted": lambda row, last: row.came > 19,
    "in a bed": lambda row, last: row.left > 24,
    "discharged": lambda row, last: 19 < row.left <= last,
    "changed": lambda row, last: last in (row.came, row.left),
}


def extract(home, last, rows=ROWS, without=(), kind="stays", **options):
    lines = ["id,ward," + ("admitted,discharged" if kind == "stays" else "entered,left")]
    for name, came, left, ward in rows:
        if came <= last and name not in without:
            lines.append(f"{name},{ward},{day(came)} 10:00,{f'{day(left)} 09:00' * (left <= last)}")
    return load(home, kind, "\n".join(lines), as_of=day(last), **options)


def picked(by, last=30):
    return [row for row in ROWS if PICKS[by](row, last)]


def in_bed(home):
    return len(state(home).wards.stays)


@pytest.mark.parametrize("kind", ["stays", "transfers"])
@pytest.mark.parametrize(("by", "gone"), [("admitted", 2), ("in a bed", 2), ("discharged", 1)])
def test_only_the_deleted_stays_go(home, kind, by, gone):
    extract(home, 29, kind=kind)
    assert extract(home, 30, picked(by), kind=kind).withdrawn == 0
    before = census(home)
    summary = extract(home, 30, picked(by), [OPEN, ENDED], kind)
    assert (summary.withdrawn, summary.changed, summary.remarks) == (gone, 0, [])
    assert census(home)[day(26)] == before[day(26)] - 1
    assert census(home)[day(30)] == before[day(30)] - (gone - 1)
    assert extract(home, 30, picked(by), [OPEN, ENDED], kind).number is None

    assert extract(home, 30, picked(by), kind=kind).new == gone
    assert census(home) == before


def test_undo_brings_a_withdrawn_stay_back(home):
    extract(home, 29)
    extract(home, 29, without=[OPEN])
    assert in_bed(home) == 37
    submit(home, Undo())
    assert in_bed(home) == 38


def test_a_table_of_the_days_changes_withdraws_nobody(home):
    few = [row for row in ROWS if row.name[-1] in "04"]
    extract(home, 29, few)
    assert extract(home, 30, [row for row in few if row in picked("changed")]).withdrawn == 0


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row for row in ROWS if row.ward == "Elm"], "too many"),
        (ROWS[::2] + ROWS[1:200:2], "too many"),
        ([row for row in ROWS if row.ward == "Elm" and row.came > 27], "nobody else in their"),
    ],
)
def test_another_wards_file_or_a_cut_one_withdraws_nobody(home, rows, cause):
    extract(home, 29)
    summary = extract(home, 29, rows)
    assert summary.withdrawn == 0 and cause in summary.remarks[0] and in_bed(home) == 38


def test_only_what_passed_the_same_where_can_go(home):
    rows = [row for row in ROWS if row.came > 25]
    extract(home, 29, rows)
    some = TableFormat(where={"id": [row.name for row in rows if row.name != ENDED]})
    assert extract(home, 29, rows, [OPEN, ENDED], format=some).withdrawn == 0


@pytest.mark.parametrize("history", [["Elm", "Oak"], [["Elm", "Oak"]]])
def test_by_ward_a_move_is_no_deletion(home, history):
    def ward(name, rows=ROWS, without=()):
        return extract(home, 29, rows, without, format=TableFormat(where={"ward": name}))

    for names in history:
        ward(names)
    moved = [row._replace(ward="Oak") if row.name == "V29x4" else row for row in ROWS]
    summary = ward("elm", moved, [OPEN, "V28x3"])
    assert (summary.withdrawn, summary.remarks, in_bed(home)) == (1, [], 37)


def test_a_ward_that_admitted_nobody_in_the_period_holds_up_no_deletion(home):
    rows = [*ROWS, Row("long", 2, 99, "Rehab")]
    extract(home, 29, rows)
    assert extract(home, 30, picked("admitted"), [OPEN, ENDED]).withdrawn == 2


def test_a_move_to_a_ward_whose_file_is_missing_is_no_deletion(home):
    few = [row for row in ROWS if row.ward == "Elm" or row.name == "V29x9"]
    extract(home, 29, few)
    elm = [row for row in few if row.ward == "Elm"]
    summary = extract(home, 30, elm, [OPEN, ENDED])
    assert summary.withdrawn == 1 and "a unit of which it lists nobody" in summary.remarks[0]
    assert pseudonyms_of(home).of("visit", OPEN) in state(home).wards.stays


def test_a_table_by_ward_that_lost_its_last_rows_withdraws_nobody(home):
    extract(home, 29)
    by_ward = sorted((row for row in ROWS if row.came <= 29), key=lambda row: row.ward)
    summary = extract(home, 29, by_ward[:-6])
    assert summary.withdrawn == 0 and "cut off" in summary.remarks[0]
    assert extract(home, 29, by_ward, [OPEN, "V28x3"]).withdrawn == 2


def test_those_who_left_in_a_gap_between_extracts_are_not_withdrawn(home):
    few = [row for row in ROWS if row.name[-1] in "04"]
    extract(home, 23, few)
    for night in (30, 31):
        assert extract(home, night, [row for row in few if row.left > 27]).withdrawn == 0


def test_a_skipped_bad_row_is_no_deletion(home):
    extract(home, 29)
    bad = [row._replace(left=2) if row.name == OPEN else row for row in ROWS]
    assert extract(home, 29, bad, [ENDED], skip_bad_rows=True).withdrawn == 1
    assert in_bed(home) == 38


def test_an_older_extract_withdraws_nobody(home):
    extract(home, 29)
    assert extract(home, 28, without=[OPEN, ENDED]).withdrawn == 0


def test_what_hl7_said_is_never_withdrawn(home):
    extract(home, 29)
    when = at("2024-01-31T01:00")
    with live(home, wall="2024-01-31T01:00") as feed:
        feed.send(Movement(pseudonyms_of(home).of("visit", OPEN), "transfer", when, when, "Oak"))
    assert extract(home, 30, without=[OPEN]).withdrawn == 0


def bed_list(home, last, without=()):
    return extract(home, last, [row for row in ROWS if row.left > last], without)


def true_census(night):
    return sum(row.came <= night < row.left for row in ROWS)


def test_nightly_bed_lists_give_the_true_census(home):
    extract(home, 26)
    for night in (27, 28, 29):
        assert "lacks 10 who were in a bed. They leave" in bed_list(home, night).remarks[0]
    assert [census(home)[day(n)] for n in range(20, 30)] == list(map(true_census, range(20, 30)))
    submit(home, Undo())
    assert in_bed(home) == true_census(28)


def test_one_who_was_left_off_a_bed_list_comes_back_with_the_next(home):
    extract(home, 28)
    bed_list(home, 29, [OPEN])
    assert in_bed(home) == 37
    bed_list(home, 30)
    assert (census(home)[day(29)], in_bed(home)) == (38, 38)


@pytest.mark.parametrize("since", [28, 29], ids=["cut off", "admissions"])
def test_a_part_of_a_bed_list_discharges_nobody(home, since):
    extract(home, 28)
    summary = extract(home, 29, [row for row in ROWS if row.came >= since and row.left > 29])
    assert "They stay there" in summary.remarks[0] and in_bed(home) == 48


def test_one_wards_bed_list_leaves_the_others_alone(home):
    extract(home, 28)
    extract(home, 29, [row for row in ROWS if row.left > 29 and row.ward == "Elm"])
    assert in_bed(home) == 38


def test_a_table_that_ends_during_its_only_day_says_so(home):
    extract(home, 29)
    rows = f"id,admitted,discharged\nA,{day(10)} 10:00,{day(30)} 09:00\nB,{day(30)} 22:00,"
    period, unseen = load(home, "stays", rows).remarks[-2:]
    assert "seems to end during 2024-01-31" in period
    assert unseen.startswith("38 who count as in a bed may have left")


def test_a_lull_at_the_end_of_a_table_of_discharges_is_no_drain(home):
    extract(home, 26)
    rows = [row for row in ROWS if 23 < row.left <= 30 and row.came < 29]
    extract(home, 30, rows)
    assert max(census(home, complete=True).items()) == (day(26), true_census(26))
    summary = extract(home, 30, [row for row in ROWS if row.left in (29, 30)])
    assert "lacks those still in a bed" in summary.remarks[-1]

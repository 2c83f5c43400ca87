"""One patient is in one bed."""

from datetime import date

import pytest

from tests.support.episodes import Episodes, load_case
from tests.support.real_data import census, load
from wardtwin.intake.summary import summary_lines
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit


def stays(*spans):
    rows = (
        f"{visit},P1,2024-05-0{came},{f'2024-05-0{left}' if left else ''},{visit}"
        for visit, came, left in spans
    )
    return "\n".join(["id,patient,admitted,discharged,ward", *rows])


def test_the_overlap_is_counted_and_the_patient_once(home):
    summary = load_case(home, "stays", "one-patient-two-beds.csv")
    assert [census(home)[date(2024, 5, day)] for day in (2, 3, 4, 5)] == [1, 1, 1, 1]
    assert summary.overlaps == 1
    assert any(line.startswith("1 overlap") for line in summary_lines(summary))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((1, 5), (3, 7), {"A": "1A 3", "B": "3B 7"}),
        ((1, 7), (3, 5), {"A": "1A 3B 5A 7"}),
        ((1, 7), (3, 7), {"A": "1A 3B 7"}),
        ((1, 3), (1, 7), {"B": "1B 1A 3B 7"}),
        ((1, None), (3, None), {"A": "1A 3 3", "B": "3B"}),
        ((1, 3), (3, 5), {"A": "1A 3", "B": "3B 5"}),
        ((3, 3), (3, 5), {"A": "3A 3", "B": "3B 5"}),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_the_later_stay_has_the_patient(home, first, second, expected, together):
    rows = ("A", *first), ("B", *second)
    for text in [stays(*rows)] if together else map(stays, rows):
        load(home, "stays", text)
    episodes = Episodes(home)

    def told(visit):
        steps = episodes[visit]
        return " ".join(
            s[1][4] + (s[2] if s[0] in ("admitted", "transferred") else "") for s in steps
        )

    assert {visit: told(visit) for visit in "AB" if episodes[visit]} == expected


def test_the_earlier_stay_is_whole_again_when_the_other_is_undone(home):
    load(home, "stays", stays(("A", 1, 5)))
    whole = Episodes(home).timelines
    load(home, "stays", stays(("B", 3, 7)))
    submit(home, Undo())
    assert Episodes(home).timelines == whole


def test_a_placeholder_for_a_record_number_joins_nobody(home):
    summary = load(home, "stays", stays(*((visit, 1, 5) for visit in "ABCD")))
    assert (census(home)[date(2024, 5, 2)], summary.overlaps) == (4, 0)

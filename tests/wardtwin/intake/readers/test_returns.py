"""Transfers that lie within others."""

import pytest

from tests.support.reading import KEY, at

ELSEWHERE = "V2 Oak 1 9, V2 Scan 3 4"
CASES = {
    "within": ("V1 Elm 1 9, V1 Scan 2 3", "Elm 1, Scan 2, Elm 3", 9),
    "two deep": ("V1 Scan 3 4, V1 ICU 2 5, V1 Elm 1 9", "Elm 1, ICU 2, Scan 3, ICU 4, Elm 5", 9),
    "in a row": ("V1 Elm 1 9, V1 Scan 2 3, V1 ICU 3 5", "Elm 1, Scan 2, ICU 3, Elm 5", 9),
    "at the start": ("V1 Elm 1 9, V1 ICU 1 3", "ICU 1, Elm 3", 9),
    "each ends at discharge": ("V1 Elm 1 9, V1 Oak 2 9", "Elm 1, Oak 2", 9),
    "an end is lacking": (f"V1 Elm 1 , V1 Oak 2 5, {ELSEWHERE}", "Elm 1, Oak 2", 5),
    "still in": (f"V1 Elm 1 , V1 Scan 2 3, {ELSEWHERE}", "Elm 1, Scan 2, Elm 3", None),
}


@pytest.mark.parametrize("case", CASES)
def test_a_patient_returns_to_the_row_that_goes_on(read_text, case):
    def time(day):
        return day and f"2024-03-0{day}T10:00"

    given, moves, end = CASES[case]
    cells = [row.split(" ") for row in given.split(", ")]
    lines = [f"{visit},{ward},{time(came)},{time(left)}" for visit, ward, came, left in cells]
    facts = read_text("transfers", "\n".join(["visit,ward,entered,left", *lines])).facts
    rows = sorted((row for row in facts if row.visit == KEY.of("visit", "V1")), key=lambda r: r[1])
    expected = [(ward, at(time(day))) for ward, day in map(str.split, moves.split(", "))]
    assert [(row.location, row.entered) for row in rows] == expected
    assert rows[-1].left == (end and at(time(end)))

"""The forecast in words."""

import pandas as pd

import wardtwin
from tests.support.hospitals import command


def test_a_tiny_hospital_is_told_in_plain_words_with_the_units_left_out(tmp_path):
    stays = pd.DataFrame(
        [("old", "Closed ward", "2023-01-01 10:00", "2023-01-09 10:00")]
        + [
            (f"{day:%j%y}", "Ward 1", f"{day:%F} 10:00", f"{day + pd.Timedelta(days=1):%F} 09:00")
            for day in pd.date_range("2023-01-01", "2024-06-30")
        ],
        columns=["id", "ward", "admitted", "discharged"],
    )
    wardtwin.Hospital(tmp_path).load(stays=stays, as_of="2024-06-30")
    text = command("forecast", "--data", tmp_path)
    assert text.splitlines()[1].startswith("Expect 1 bed in use on Monday night")
    assert "leaves out 1 unit that held nobody at any midnight of the last year: Closed" in text


def test_percentages_open_with_the_most_crowded_unit(tmp_path):
    days = pd.date_range("2024-01-01", periods=28)
    census = pd.DataFrame(
        [(day, unit, full + day.day % 2) for day in days for unit, full in (("A", 70), ("B", 97))],
        columns=["date", "unit", "percent"],
    )
    wardtwin.Hospital(tmp_path).load(census=census)
    answer = command("forecast", "--data", tmp_path).splitlines()[1]
    assert answer.startswith("Expect 9") and "% of the beds at B in use on Monday night" in answer

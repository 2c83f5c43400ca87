"""A DataFrame is loaded as its file would be."""

import csv
from datetime import date

import numpy as np
import pandas as pd
import pytest

import wardtwin
from tests.support import rig
from tests.support.hospitals import command
from wardtwin import BadInput, Hospital

LONDON = "Europe/London"
# The clocks go forward on 30 March, and 00:30 on the 31st is still the 30th in UTC.
STAYS = """id,mrn,ward,admitted,discharged
11,501,east,2025-03-28 23:30,2025-03-31 00:30
12,,west,2025-03-29 10:00,
13,503,east,2025-03-31 00:15,2025-04-01 09:00
"""
TIMES = ["admitted", "discharged"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "stays.csv").write_text(STAYS)
    return tmp_path / "stays.csv"


def in_utc(stays):
    return stays.assign(**{c: stays[c].dt.tz_localize(LONDON).dt.tz_convert("UTC") for c in TIMES})


FORMS = {
    "as read": lambda stays: stays,
    "text": lambda stays: stays.astype(str),
    "another zone": in_utc,
    "nanoseconds": lambda stays: stays.assign(admitted=stays.admitted + pd.Timedelta(1, "ns")),
    "categorical": lambda stays: stays.astype("category"),
    "float ids": lambda stays: stays.astype({"id": float}),
    "nullable": lambda stays: stays.convert_dtypes(),
    "index": lambda stays: stays.set_index("id"),
    "index that is also a column": lambda stays: stays.set_index("id", drop=False),
    "two levels": lambda stays: stays.set_index("id", drop=False).set_index("ward", append=True),
    "shuffled": lambda stays: stays.iloc[::-1],
    "a list": lambda stays: [stays[:1], stays[1:]],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_dataframe_says_just_what_its_file_said(form, path, tmp_path):
    hospital = Hospital(tmp_path / "data", timezone=LONDON)
    assert hospital.load(stays=path, as_of="2025-04-02").new == 3
    again = hospital.load(
        stays=FORMS[form](pd.read_csv(path, parse_dates=TIMES)), as_of="2025-04-02"
    )
    assert (again.new, again.changed, again.known) == (0, 0, 3)


def test_a_bad_row_gives_the_files_error_and_loads_nothing(path, tmp_path):
    path.write_text(STAYS + "14,,east,2025-03-30 10:00,2025-03-29 10:00\n")
    hospital, beds = Hospital(tmp_path / "data"), pd.DataFrame({"unit": ["east"], "beds": [4]})
    errors = []
    for stays in (path, pd.read_csv(path)):
        with pytest.raises(BadInput, match="line 5: discharged is before admitted") as raised:
            hospital.load(capacity=beds, stays=stays)
        errors.append(str(raised.value))
    assert errors[0].replace(str(path), "stays DataFrame") == errors[1]
    assert hospital.home.state().seq == 0


@pytest.mark.parametrize("ids", [[2.0**53 + 2, 1.0], np.array([123456789, 1], "float32")])
def test_an_id_that_lost_digits_as_a_float_is_refused(ids, tmp_path):
    stays = pd.DataFrame({"id": ids, "admitted": "2025-03-03", "discharged": "2025-03-04"})
    with pytest.raises(BadInput, match="line 2: id has lost digits"):
        Hospital(tmp_path).load(stays=stays)


def test_an_index_of_dates_is_the_date_of_a_census(tmp_path):
    hospital = Hospital(tmp_path)
    hospital.load(census=pd.DataFrame({"east": [5, 6]}, pd.date_range("2025-03-03", periods=2)))
    census = hospital.census()
    assert list(zip(census.date.dt.day, census.occupied, strict=True)) == [(3, 5), (4, 6)]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "give one or more of stays, transfers"),
        ({"stay": "stays.csv"}, "'stay' is no kind of table"),
        ({"stays": pd.Series([1])}, "give a pandas DataFrame or a path, not Series"),
        ({"stays": "absent.csv"}, "cannot read absent.csv"),
        ({"stays": pd.DataFrame()}, "has no column for admitted"),
        ({"stays": pd.DataFrame(columns=[["a"], ["b"]])}, "several levels of column names"),
        ({"hl7": pd.DataFrame()}, "must be a file"),
        ({"stays": "stays.csv", "as_of": "14/10/2026"}, "as_of takes a date like"),
        ({"stays": "stays.csv", "reading": {"stays": {"colums": {}}}}, "did you mean 'columns'"),
    ],
)
def test_bad_arguments_are_named(given, cause, tmp_path):
    with pytest.raises(BadInput, match=cause):
        Hospital(tmp_path).load(**given)


def test_headers_and_the_order_of_dates_can_be_given(tmp_path):
    hospital = Hospital(tmp_path)
    stays = pd.DataFrame({"In": ["03/04/2024"], "Out": ["05/04/2024"]})
    reading = {"stays": {"columns": {"admitted": "In", "discharged": "Out"}}}
    with pytest.raises(BadInput, match="could have the day or"):
        hospital.load(stays=stays, reading=reading)
    assert hospital.load(stays=stays, reading=reading, date_order="dmy").since == date(2024, 4, 3)


def test_it_works_beside_a_running_twin_and_stores_no_identifier(path, tmp_path, mosquitto):
    data = tmp_path / "data"
    hospital = Hospital(data, timezone=LONDON)
    hospital.load(stays=path, as_of="2025-04-02")
    more = pd.DataFrame({"id": ["V-4711-X"], "ward": "=north", "admitted": "2025-03-30 10:00"})
    with rig.Service("serve", "twin", "--data", data, "--broker", mosquitto, "--port", 0) as twin:
        twin.says("Ctrl-C")
        assert hospital.load(stays=more.assign(discharged="2025-04-01 10:00")).new == 1
        assert hospital.census().query("unit == '=north'").occupied.sum() == 2
    assert not [f for f in data.rglob("*") if f.is_file() and b"4711-X" in f.read_bytes()]

    command("census", "--data", data, "--csv", tmp_path / "census.csv")
    with (tmp_path / "census.csv").open(encoding="utf-8-sig") as file:
        assert {row["unit"] for row in csv.DictReader(file)} == {"'=north", "east", "west"}


def test_ten_lines_give_hdhis_census_forecast_and_plan(tmp_path):
    stays = pd.read_csv(rig.shared("data/stays/hdhi-stays.csv"))
    hospital = wardtwin.Hospital(tmp_path, timezone="Asia/Kolkata")
    hospital.load(stays=stays)
    census = hospital.census().query("complete").groupby("date").occupied.sum()
    forecast, plan = hospital.forecast(), hospital.plan()

    true = pd.read_csv(rig.shared("data/census/hdhi-census.csv"), index_col=0, parse_dates=True)
    assert len(true) == 700
    assert census[true.index].tolist() == true.iloc[:, 0].tolist()
    total = forecast.query("unit == 'all units'")
    assert total.date.tolist() == list(pd.date_range("2019-04-01", periods=7))
    assert total.p10.iloc[0] < census.iloc[-1] + 25 and total.p90.iloc[0] > census.iloc[-1] - 25
    assert plan.date.tolist() == [pd.Timestamp("2019-04-01")]

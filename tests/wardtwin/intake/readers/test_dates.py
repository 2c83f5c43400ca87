import csv

import pytest

from bus_schemas.errors import BadInput
from tests.support import rig
from tests.support.reading import at, read

LONDON = {"timezone": "Europe/London"}


@pytest.fixture
def spans(read_text):
    def of(*rows, header="admitted;discharged", **options):
        batch = read_text("stays", "\n".join([header, *rows]), **options)
        return [(stay.admitted, stay.discharged) for stay in batch.facts]

    return of


@pytest.mark.parametrize(
    "text",
    [
        "2024-07-31 14:30",
        "2024-07-31T14:30:00.000",
        "2024-07-31T13:30:00Z",
        "2024-07-31 19:00:00 +05:30",
        "2024-07-31 09:30:00-04",
        "2024/7/31 2:30 PM",
        "31/07/2024 14:30",
        "7/31/2024 2:30:00 pm",
        "31.07.2024, 14.30",
        "31-Jul-24 14:30",
        "31JUL2024:14:30:00",
        "Wed, July 31st, 2024 at 14:30",
        "202407311430",
        "45504.604166667",
    ],
)
def test_spellings_of_one_time(spans, text):
    assert spans(f"{text};", site=LONDON) == [(at("2024-07-31T13:30"), None)]


@pytest.mark.parametrize(
    "text",
    [
        "2024-07-31",
        "20240731",
        "45504",
        "2024-07-31 00:00:00",
        "2024-07-31T00:00:00Z",
        "2024-07-30T23:00:00Z",
        "2024-07-30T20:00:00-04:00",
    ],
)
def test_a_day_stands_for_its_local_noon(spans, text):
    assert spans(f"{text};", site=LONDON) == [(at("2024-07-31T11:00"), None)]


def test_a_date_joins_the_time_in_another_column(spans):
    header = "Admit date;Admit time;Discharge date;Discharge time"
    assert spans("2024-03-01;930;2024-03-02;14:05", header=header) == [
        (at("2024-03-01T09:30"), at("2024-03-02T14:05"))
    ]


def test_a_day_never_ends_a_stay_before_its_timed_start(spans):
    assert spans("2024-03-01 23:59;2024-03-01") == [(at("2024-03-01T23:59"),) * 2]
    assert spans("2024-03-01;2024-03-01 08:00") == [(at("2024-03-01T08:00"),) * 2]
    with pytest.raises(BadInput, match="before"):
        spans("2024-03-02 00:00;2024-03-01", "2024-03-05 10:00;")


def test_times_that_the_clocks_repeat_or_skip(spans):
    assert spans(
        "2024-10-27 01:10;2024-10-27 01:50",
        "2024-10-27 01:50;2024-10-27 01:10",
        "2024-03-31 01:30;2024-03-31 03:00",
        site=LONDON,
    ) == [
        (at("2024-10-27T00:10"), at("2024-10-27T00:50")),
        (at("2024-10-27T00:50"), at("2024-10-27T01:10")),
        (at("2024-03-31T01:30"), at("2024-03-31T02:00")),
    ]


def test_an_order_is_proved_or_stated_but_never_guessed(spans):
    february = at("2024-02-01T12:00")
    assert spans("01/02/2024;13/02/2024")[0][0] == february
    assert spans("02/01/2024;02/13/2024")[0][0] == february
    assert spans("01/02/24;", "31/01/24;")[0][0] == february
    assert spans("02/01/2024;", date_order="mdy")[0][0] == february
    assert spans("24-02-01;", "24-01-31;", date_order="ymd")[0][0] == february
    for rows in (["01/02/2024;03/02/2024"], ["24-02-01;", "24-01-31;"]):
        with pytest.raises(BadInput, match=r"column admitted.*--date-order"):
            spans(*rows)
    with pytest.raises(BadInput, match="line 2: admitted is no date in the order mdy"):
        spans("13/02/2024;", date_order="mdy")


@pytest.mark.parametrize("order", [None, "dmy"])
def test_mixed_orders_are_refused_and_written_out(spans, tmp_path, order):
    rows = "13/02/2024;;Smith", "01/02/2024;;Smith", "02/14/2024;;Smith", "03/03/2024;;Smith"
    doubts = tmp_path / "doubts.csv"
    with pytest.raises(BadInput, match=r"admitted has the day first on line 2 .* line 4"):
        spans(*rows, header="admitted;discharged;name", date_order=order, doubtful_file=doubts)
    assert list(csv.reader(doubts.read_text("utf-8-sig").splitlines())) == [
        ["line", "column", "day_first", "month_first"],
        ["3", "admitted", "2024-02-01", "2024-01-02"],
    ]


def test_dates_that_a_spreadsheet_half_converted_are_refused(spans):
    with pytest.raises(BadInput, match="partly converted"):
        spans("2024-11-03;", "2024-12-03;", "13/03/2024;", "14/03/2024;")


def test_hdhi_as_typed_is_refused_by_name():
    with pytest.raises(BadInput, match=r"mixed dates: column D\.O\.A .*column D\.O\.D"):
        read("stays", rig.shared("data/stays/hdhi-as-typed.csv"))

from collections import Counter
from datetime import date

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Capacity, Headcount, Listing, Sighting, Stay
from tests.support import rig
from tests.support.reading import KEY, at, read


def noon(day):
    return at(f"2024-03-{day:02}T12:00")


def test_mimic_stays_and_transfers():
    stays = read("stays", rig.shared("data/stays/mimic-iv-demo/admissions.csv.gz")).facts
    assert len(stays) == 275
    assert sum(stay.discharged // 86_400 - stay.admitted // 86_400 for stay in stays) == 1874
    batch = read("transfers", rig.shared("data/stays/mimic-iv-demo/transfers.csv.gz"))
    assert batch.left_out == {"no unit": 275, "no visit number": 54}
    assert {placement.visit for placement in batch.facts} == {stay.visit for stay in stays}


def test_rows_without_ids_keep_their_pseudonyms_in_the_next_extract(read_text):
    today = read_text("stays", "admitted,discharged\n2024-03-01,\n2024-03-01,\n").facts
    rows = "admitted,discharged\n2024-02-01,\n2024-03-01,2024-03-02\n2024-03-01,\n"
    assert len({stay.visit for stay in today}) == 2
    assert [stay.visit for stay in read_text("stays", rows).facts[1:]] == [s.visit for s in today]


@pytest.mark.parametrize(
    "text",
    [
        "id,admitted,Entlassung\n1,2024-03-01,2024-03-02\n",
        "id,admitted,days\n1,2023-03-01,4\n2,2023-06-01,2\n3,2024-03-01,2\n",
        "id,admitted,Entlassung\n1,45352,45353\n",
        "id,admitted,dod\n1,2024-03-01,\n",
    ],
)
def test_a_missed_discharge_column_does_not_leave_everyone_in_bed(read_text, text):
    with pytest.raises(BadInput, match="--column discharged="):
        read_text("stays", text)
    assert read_text("stays", text, columns={"discharged": ""}).facts[0].discharged is None


def test_a_bed_list(read_text):
    assert read_text("stays", "id,admitted\n1,2024-03-01\n").facts[0].discharged is None
    assert read_text("bed list", "Visit number\nA\n").facts == [Sighting(KEY.of("visit", "A"))]
    batch = read_text("bed list", "id,ward,discharged\nA,North,\nB,North,2024-03-01\n")
    assert batch.facts == [Sighting(KEY.of("visit", "A"), "North")]
    assert batch.left_out == {"discharged": 1}


def test_a_waitlist_with_dates_or_with_outcomes(read_text):
    a, b, c = (KEY.of("listing", name) for name in "ABC")
    listings = [
        Listing(a, noon(1), "hip", admitted=noon(4)),
        Listing(b, noon(2), "hip", left=noon(5)),
        Listing(c, noon(3), "knee"),
    ]
    outcomes = (
        "id,date listed,category,removal date,status\nA,2024-03-01,hip,2024-03-04,OP\n"
        "B,2024-03-02,hip,2024-03-05,Died\nC,2024-03-03,knee,,Waiting\n"
    )
    with pytest.raises(BadInput, match="line 2: status is none of admitted, left, waiting"):
        read_text("waitlist", outcomes)
    assert read_text("waitlist", outcomes, words={"op": "admitted"}).facts == listings
    dated = (
        "id,joined,class,admitted,left,discharged\nA,2024-03-01,hip,2024-03-04,2024-03-04,"
        "2024-03-09\nB,2024-03-02,hip,,2024-03-05,\nC,2024-03-03,knee,,,\n"
    )
    stay = Stay(a, noon(4), noon(9), "", "waitlist", "hip", dates_only=True)
    assert read_text("waitlist", dated).facts == [listings[0], stay, *listings[1:]]
    for header in ("Aufnahme", "removed"):
        with pytest.raises(BadInput, match="--column admitted="):
            read_text("waitlist", f"id,joined,{header}\nA,2024-03-01,2024-03-04\n")


def test_appointments_with_times(read_text):
    facts = read_text(
        "appointments",
        "Appt ID,Appt date,Appt time,Clinician,Status,Arrived,Seen,Type,Name,Phone,Billed,Car\n"
        "1,2024-03-01,09:00,P1,Attended,08:50,09:05,New,Smith,5550101,1,y\n"
        "2,2024-03-01,09:20,P1,DNA,,,New,Smith,5550102,0,y\n"
        "3,2024-03-01,,P1,Turned away,09:25,,Walk-in,Smith,5550103,0,n\n"
        "4,2024-03-02,09:00,P1,,,,,Smith,5550104,0,\n",
    ).facts
    assert [(fact.status, fact.walk_in) for fact in facts] == [
        ("seen", False),
        ("no_show", False),
        ("turned_away", True),
        ("booked", False),
    ]
    times = facts[0].starts, facts[0].arrived, facts[0].seen
    assert times == tuple(at(f"2024-03-01T{clock}") for clock in ("09:00", "08:50", "09:05"))
    assert (facts[2].starts, facts[2].dates_only) == (at("2024-03-01T09:25"), False)
    assert facts[0].traits == (("kind", "New"),)


def test_a_further_column_is_stored_only_if_asked_for_and_harmless(read_text):
    text = "date,attended,Car,Diabetes,Phone\n2024-03-01,Y,y,1,5550101\n2024-03-01,N,n,1,5550102\n"
    assert read_text("appointments", text).facts[0].traits == ()
    assert read_text("appointments", text, traits=("car",)).facts[0].traits == (("car", 1.0),)
    with pytest.raises(BadInput, match="'Phone' cannot be a trait"):
        read_text("appointments", text, traits=("Phone",))
    with pytest.raises(BadInput, match="no further column 'Bus'"):
        read_text("appointments", text, traits=("Bus",))


def test_appointments_with_flags(read_text):
    text = "date,cancelled,attended\n2024-03-01,Y,N\n2024-03-01,N,N\n2024-03-01,N,Y\n"
    statuses = [fact.status for fact in read_text("appointments", text).facts]
    assert statuses == ["cancelled", "no_show", "seen"]


def test_vitoria():
    facts = read("appointments", rig.shared("data/appointments/vitoria.zip")).facts
    assert Counter(fact.status for fact in facts) == {"seen": 88_208, "no_show": 22_319}
    first = facts[0]
    assert (first.starts, first.dates_only) == (at("2016-04-29T12:00"), True)
    assert first.booked == at("2016-04-29T18:38:08")
    assert [name for name, _ in first.traits] == ["age", "area", "reminded", "sex"]


@pytest.mark.parametrize(
    ("header", "cells", "values", "percent"),
    [
        ("census", ["1,204", "998.0", ""], [1204, 998, None], False),
        ("occupancy", ["81,3 %", "100%", "n/a"], [81.3, 100, None], True),
        ("occupancy", ["0.813", "1.000", "1.023"], [81.3, 100, 102.3], True),
        ("Occupancy (%)", ["81.3", "100", "0.5"], [81.3, 100, 0.5], True),
    ],
)
def test_counts_and_percentages(read_text, header, cells, values, percent):
    rows = [f"2024-03-0{day};{cell}" for day, cell in enumerate(cells, 1)]
    assert read_text("census", "\n".join([f"date;{header}", *rows])).facts == [
        Headcount(date(2024, 3, day), "", value, percent) for day, value in enumerate(values, 1)
    ]


@pytest.mark.parametrize("cells", [("80%", "75"), ("80.5", "75"), ("0.5", "75"), ("-1", "75")])
def test_a_census_that_could_be_misread_is_refused(read_text, cells):
    with pytest.raises(BadInput, match="bad rows"):
        read_text("census", "date,census\n2024-03-01,{}\n2024-03-02,{}\n".format(*cells))


def test_wide_and_long_agree_and_totals_do_not_count_twice(read_text):
    wide = "Year,Date,North,South,Total,Beds,Note\n2024,2024-03-01,10,5,15,20,flu\n"
    long = "date,ward,occupied\n2024-03-01,North,10\n2024-03-01,South,5\n2024-03-01,Total,15\n"
    expected = [Headcount(date(2024, 3, 1), "North", 10), Headcount(date(2024, 3, 1), "South", 5)]
    assert read_text("census", wide).facts == read_text("census", long).facts == expected


def test_singapore():
    facts = read("census", rig.shared("data/census/singapore-occupancy.csv")).facts
    assert len(facts) == 8 * 2204
    assert Headcount(date(2018, 1, 2), "SGH", 83.8, True) in facts
    assert Headcount(date(2018, 1, 2), "SKH", None, True) in facts


def test_capacity(read_text):
    dated = read_text("capacity", "Ward,Beds,Effective from\nNorth,24,2024-03-01\n")
    assert dated.facts == [Capacity(date(2024, 3, 1), "North", 24)]
    always = read_text("capacity", "Ward,Beds\nNorth,0\nTotal,0\n")
    assert always.facts == [Capacity(date(1970, 1, 1), "North", 0)]

"""Emergency visits, bookings and specialties, from tables and from HL7."""

from datetime import date, datetime

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.site.reading import TableFormat
from tests.support.episodes import Episodes, adt, load_hl7
from tests.support.logs import events
from tests.support.reading import at
from tests.support.real_data import load, site, state, steady
from wardtwin.home import Home
from wardtwin.intake.retention import prune
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit
from wardtwin.services.runs import Run, simulate

VISITS = "visit number,arrived,decided,left,outcome,area,triage,age\n"
BOOKINGS = "visit number,booked,planned,specialty,outcome,cancelled\n"
STAY = "id,admitted,discharged,ward,specialty\nV1,2024-05-02 07:30,2024-05-04 10:00,Elm,Urology"


def brief(steps):
    return [(kind.partition(".")[2], when) for kind, when, _ in steps]


def test_a_visit_that_is_open_in_one_extract_ends_in_the_next(home):
    open_row = VISITS + "V1,2024-05-01 20:00,2024-05-01 23:00,,,majors,2,83"
    load(home, "emergency", open_row)
    assert len(state(home).emergency) == 1
    load(
        home,
        "emergency",
        VISITS + "V1,2024-05-01 20:00,2024-05-01 23:00,2024-05-02 07:30,Admitted,majors,2,83",
    )
    load(home, "emergency", open_row)  # the older extract again
    load(home, "stays", STAY)
    assert Episodes(home).steps("V1", "emergency") == [
        ("emergency.arrived", "05-01 20:00", {"area": "majors", "triage": "2", "age_band": "80+"}),
        ("emergency.decided", "05-01 23:00", {}),
        ("emergency.left", "05-02 07:30", {"outcome": "admitted"}),
    ]
    assert not (state(home).emergency or events(home, "timeline.corrected"))
    for _ in range(3):
        submit(home, Undo())
    assert len(state(home).emergency) == 1


def test_an_age_is_stored_only_as_its_band(home):
    ages = ["17.9", "18", "45-54", "90+", "<1", "6 months", ""]
    rows = (f"V{n},2024-05-01 10:00,,2024-05-01 1{n + 1}:00,,,,{age}" for n, age in enumerate(ages))
    load(home, "emergency", VISITS + "\n".join(rows))
    episodes = Episodes(home)
    bands = [episodes.steps(f"V{n}", "emergency")[0][2].get("age_band") for n in range(len(ages))]
    assert bands == ["0-17", "18-44", "45-64", "80+", "0-17", "0-17", None]
    with pytest.raises(BadInput, match="line 2: age is not an age in years"):
        load(home, "emergency", VISITS + "V1,2024-05-01 10:00,,,,,,1950-03-04")


def test_a_visit_that_never_ended_is_left_out(home):
    summary = load(
        home, "emergency", VISITS + "V1,2024-01-01 10:00,,,,,,\nV2,2024-05-01 10:00,,,,,,"
    )
    assert (summary.new, sum(summary.left_out.values()), len(state(home).emergency)) == (1, 1, 1)


def test_bookings_lie_ahead_without_moving_the_clock(home):
    rows = "B1,2024-05-01 09:00,2024-06-10,,,\nB2,2024-05-01 10:00,2026-06-11,,cancelled,"
    load(home, "bookings", BOOKINGS + rows)
    assert state(home).clock == at("2024-05-01T10:00")
    assert [each.planned for each in state(home).bookings.values()] == [at("2024-06-10T12:00")]


def test_a_booking_is_moved_cancelled_and_made_again(home):
    load(home, "bookings", BOOKINGS + "B1,2024-04-01 09:00,2024-05-10,ENT,booked,")
    moved = BOOKINGS + "B1,2024-04-01 09:00,2024-05-12,ENT,"
    load(home, "bookings", moved + "booked,", as_of=datetime(2024, 4, 5, 6))
    again = "No bed,\nB1,2024-05-14 09:00,2024-06-01,ENT,booked,"
    load(home, "bookings", moved + again, as_of=date(2024, 5, 20))
    steps = Episodes(home).steps("B1", "booking")
    assert brief(steps) == [
        ("made", "04-01 09:00"),
        ("changed", "04-05 06:00"),
        ("cancelled", "05-12 23:59"),
        ("made", "05-14 09:00"),
    ]
    assert steps[2][2] == {"reason": "no_bed"}


@pytest.mark.parametrize("stays_first", [True, False])
def test_a_booking_ends_at_the_admission_of_its_stay(home, stays_first):
    rows = "V1,2024-04-01 09:00,2024-05-02,Urology,,\nB2,2024-04-01 09:00,2024-05-03,,admitted,"
    tables = [("stays", STAY), ("bookings", BOOKINGS + rows)]
    for kind, text in tables if stays_first else reversed(tables):
        load(home, kind, text)
    episodes = Episodes(home)
    assert brief(episodes.steps("V1", "booking"))[1:] == [("fulfilled", "05-02 07:30")]
    assert brief(episodes.steps("B2", "booking"))[1:] == [("fulfilled", "05-03 12:00")]


def test_pruning_removes_what_has_ended_and_keeps_what_is_to_come(home):
    visits = VISITS + "V1,2024-05-01 20:00,,2024-05-01 23:00,home,,,"
    load(home, "emergency", visits)
    load(
        home,
        "bookings",
        BOOKINGS + "B1,2024-04-01,2024-05-02,,admitted,\nB2,2024-04-01,2024-09-01,,,",
    )
    load(home, "stays", "id,admitted,discharged\nV9,2024-05-20,2024-05-22")
    prune(home, date(2024, 5, 10))
    episodes = Episodes(home)
    left = {each.subject for each in events(home)}
    assert left == {None, episodes.subject("B2", "booking"), episodes.subject("V9")}
    assert load(home, "emergency", visits).left_out == {"erased or pruned before": 1}


def test_specialties_of_stays_and_transfers_take_the_sites_names(home):
    load(home, "stays", STAY, site=site(intake={"specialties": {"urology": "Surgery"}}))
    moves = "V1,Elm,2024-05-02 07:30,\nV1,Oak,2024-05-03 10:00,\nV1,Oak,2024-05-03 15:00,Renal"
    load(home, "transfers", "id,ward,entered,specialty\n" + moves)
    assert [data.get("specialty") for *_, data in Episodes(home).steps("V1")] == [
        "Surgery",
        None,
        "Renal",
        None,
    ]


def emergency(event, when, visit="V1", **more):
    text = adt(event, when, visit, "ED", pv1={2: "E"} | more.get("pv1", {}))
    return text.replace("PID|1||M1||||", "PID|1||M1||||19500502")


def test_an_emergency_visit_in_hl7_boards_until_it_has_a_bed(home):
    load_hl7(home, emergency("A04", "011000"), emergency("A14", "011200", pv1={10: "CAR"}))
    (waiting,) = state(home).emergency.values()
    assert (waiting.decided, state(home).bookings) == (at("2024-05-01T12:00"), {})
    load_hl7(home, adt("A06", "011800", pv1={10: "CAR"}))
    episodes = Episodes(home)
    assert episodes.steps("V1", "emergency") == [
        ("emergency.arrived", "05-01 10:00", {"area": "ED", "age_band": "65-79"}),
        ("emergency.decided", "05-01 12:00", {"specialty": "CAR"}),
        ("emergency.left", "05-01 18:00", {"outcome": "admitted"}),
    ]
    assert episodes.steps("V1")[0][2]["specialty"] == "CAR"


def test_an_emergency_visit_is_admitted_under_another_number_or_goes_home(home):
    came = [emergency("A04", "011000"), emergency("A03", "011400"), adt("A01", "011410", "V2")]
    other = [emergency("A04", "201000", "V3"), emergency("A03", "201400", "V3")]
    load_hl7(home, *came, adt("A03", "041000", "V2"), *other)
    episodes = Episodes(home)
    outcomes = [episodes.steps(visit, "emergency")[-1][2]["outcome"] for visit in ("V1", "V3")]
    assert outcomes == ["admitted", "discharged"]


def test_a_row_and_the_messages_of_one_visit_count_once(home):
    load(home, "emergency", VISITS + "V1,2024-05-01 10:00,,,,majors,3,40")
    load_hl7(home, emergency("A04", "011000"), emergency("A03", "011400"))
    steps = Episodes(home).steps("V1", "emergency")
    assert brief(steps) == [("arrived", "05-01 10:00"), ("left", "05-01 14:00")]
    assert len(events(home, "emergency.arrived")) == 1 and steps[0][2]["triage"] == "3"


def test_a_pre_admission_is_a_booking(home):
    def planned(event, when, visit, day):
        return adt(event, when, visit, patient=visit) + f"PV2||||||||202405{day}0800\r"

    booked = [planned("A05", "011000", visit, 10) for visit in ("V1", "V2", "V3")]
    later = planned("A08", "021000", "V1", 12), adt("A01", "120730", patient="V1")
    load_hl7(
        home,
        *booked,
        *later,
        adt("A38", "031000", "V2", patient="V2"),
        planned("A14", "051000", "V3", 30),
    )
    episodes, made = Episodes(home), ("made", "05-01 10:00")
    assert [brief(episodes.steps(visit, "booking")) for visit in ("V1", "V2", "V3")] == [
        [made, ("changed", "05-02 10:00"), ("fulfilled", "05-12 07:30")],
        [made, ("cancelled", "05-03 10:00")],
        [made, ("changed", "05-05 10:00")],
    ]


def test_a_visit_whose_end_never_comes_leaves_the_department_after_a_week(home):
    load_hl7(home, emergency("A04", "011000"), adt("A01", "071000", "V2", patient="M2"))
    assert len(state(home).emergency) == 1
    load_hl7(home, adt("A03", "091000", "V2", patient="M2"))
    assert not state(home).emergency


def test_an_interrupted_feed_loses_no_visit_and_no_booking(tmp_path):
    days = [f"2024-01-{number:02}" for number in range(1, 10)]
    tables = {
        "stays": steady(range(5), per_day=2),
        "emergency": VISITS + "\n".join(f"E{day},{day} 22:00,,{day} 23:00,home,,," for day in days),
        "bookings": BOOKINGS
        + "\n".join(f"B{day},2024-01-01 08:00,{day},,admitted," for day in days),
    }
    for kind, text in tables.items():
        (tmp_path / kind).write_text(text)
    feed = {kind: ([tmp_path / kind], TableFormat()) for kind in tables}
    whole, halted = Home(tmp_path / "whole"), Home(tmp_path / "halted")
    (halted.folder("secrets") / "pseudonym.key").write_text(whole.secret("pseudonym.key"))
    for home, stop in ((whole, None), (halted, 3), (halted, None)):
        simulate(home, Run(site(), feed=feed, days=stop))
    assert len(events(halted, "emergency.left")) == len(events(halted, "booking.fulfilled")) == 9
    assert Episodes(halted).timelines == Episodes(whole).timelines
    assert not events(halted, "timeline.corrected")

"""An erasure reaches all of one patient, and nobody else."""

import pytest

from bus_schemas.errors import BadInput
from tests.support.episodes import Episodes, adt, erasable, load_fhir, load_hl7
from tests.support.hl7_feed import message
from tests.support.logs import events
from tests.support.real_data import load
from wardtwin.intake.retention import erase

VISITS = ["V1", "V2", "V3", "V4"]


def stay(number, patient, **more):
    visit, day = f"V{number}", f"{2 * number:02}"
    return "".join(
        adt(event, f"{day}{time}", visit, patient=patient, **more)
        for event, time in (("A01", "0800"), ("A03", "2000"))
    )


def event(name, *segments, day=20):
    return message(f"ADT^{name}", f"202405{day}1000", *segments)


def merge(retired, patient, name="A40"):
    return event(name, f"PID|1||{patient}", f"MRG|{retired}")


def encounter(visit, patient):
    return {
        "resourceType": "Encounter",
        "id": visit,
        "status": "finished",
        "subject": patient,
        "period": {
            "start": f"2024-06-0{visit[1]}T08:00:00Z",
            "end": f"2024-06-0{visit[1]}T20:00:00Z",
        },
    }


@pytest.mark.parametrize("name", ["A18", "A30", "A34", "A36", "A39", "A40", "A46", "A47", "A48"])
def test_merges_join_in_chains_of_any_shape(home, name):
    stays = (stay(n, patient) for n, patient in enumerate("ABCD", 1))
    load_hl7(home, *stays, merge("A", "B", name), merge("A", "C"), merge("C", "E"))
    assert [erasable(home, number, VISITS) for number in "ABCE"] == [VISITS[:3]] * 4


def test_an_unlink_parts_two_patients_again(home):
    pair = "PID|1||A", "PID|2||B"
    load_hl7(home, stay(1, "A"), stay(2, "B"), event("A24", *pair))
    assert erasable(home, "B", VISITS) == ["V1", "V2"]
    load_hl7(home, event("A37", *reversed(pair), day=21))
    assert [erasable(home, number, VISITS) for number in "AB"] == [["V1"], ["V2"]]


@pytest.mark.parametrize(
    ("name", "prior", "moved"), [("A45", "MRG|A||X||V1", ["V1"]), ("A44", "MRG|A||X", ["V1", "V2"])]
)
def test_a_moved_visit_is_the_other_patients(home, name, prior, moved):
    stays = stay(1, "A", account="X"), stay(2, "A", account="X"), stay(3, "A")
    load_hl7(home, *stays, event(name, "PID|1||B", prior))
    assert erasable(home, "B", VISITS) == moved
    assert erasable(home, "A", VISITS) == [visit for visit in VISITS[:3] if visit not in moved]


def test_a_visit_goes_with_its_earlier_numbers(home):
    load_hl7(home, stay(1, "A"), stay(2, "A"), adt("A50", "051000", "V3", "", "MRG|A||||V1"))
    assert erasable(home, "V1", VISITS, "visit") == ["V1", "V3"]


def test_a_further_number_is_never_taken_for_another_patients_record_number(home):
    nhs, shared = "9434765919^^^NHS^NH", "9999999999^^^NHS^NH"
    patients = f"7^^^EPI^PI~A^^^PAS^MR~{nhs}", f"7^^^PAS^MR~{shared}", f"C^^^PAS^MR~{shared}"
    load_hl7(home, *(stay(n, patient) for n, patient in enumerate(patients, 1)))
    load(home, "stays", "id,nhs number,admitted,discharged\nV4,9434765919,2024-05-09,2024-05-10")
    found = [erasable(home, number, VISITS) for number in ("A", "9434765919", "7", "C")]
    assert found == [["V1", "V4"], ["V1", "V4"], ["V2"], ["V3"]]
    with pytest.raises(BadInput, match="several patients"):
        erasable(home, "9999999999", VISITS)


def test_one_record_number_in_a_table_in_hl7_and_in_fhir(home):
    load(home, "stays", "id,mrn,admitted,discharged\nV1,77,2024-05-01,2024-05-02")
    load_hl7(home, stay(2, "77"))
    by_number = {"identifier": {"value": "77"}}
    on_server = [
        encounter("V4", {"reference": "Patient/5"}),
        encounter("V5", {"reference": "Patient/77"}),
    ]
    load_fhir(home, encounter("V3", by_number), *on_server)
    assert erasable(home, "77", [*VISITS, "V5"]) == VISITS[:3]
    assert not erasable(home, "5", VISITS)
    load_fhir(home, {"resourceType": "Patient", "id": "5", "identifier": [{"value": "77"}]})
    assert erasable(home, "77", [*VISITS, "V5"]) == VISITS


def test_a_corrected_row_is_the_other_patients(home):
    for patient in "AB":
        load(home, "stays", f"id,mrn,admitted,discharged\nV1,{patient},2024-05-01,2024-05-02")
    assert [erasable(home, number, VISITS) for number in "AB"] == [[], ["V1"]]


def test_emergency_visits_and_bookings_go_with_their_stay_if_they_are_near_it(home):
    load(home, "stays", "id,mrn,admitted,discharged\nV1,A,2024-05-01,2024-05-02\nV2,A,2024-05-05,")
    rows = ["V1,2024-04-30 20:00,2024-04-30 23:00", "V2,2024-01-09 20:00,2024-01-09 23:00"]
    load(home, "emergency", "\n".join(["id,arrived,left", *rows]))
    load(
        home,
        "bookings",
        "id,mrn,booked,planned\nV2,,2024-04-01,2024-05-05\nB7,A,2024-05-02,2024-07-01",
    )
    stranger = Episodes(home).subject("V2", "emergency")
    erase(home, "A")
    assert {each.subject for each in events(home)} == {None, stranger}
    with home.log() as log:
        assert list(log.db.rows("SELECT subject FROM intake_records")) == [(stranger,)]
        assert not log.db.value("SELECT count(*) FROM intake_links")
    assert not home.state().bookings


NHS, OTHER_NHS = "9434765828^^^NHS^NH", "9434765919^^^NHS^NH"


def named_in_turn(*patients):
    """A visit whose admission and updates name these patients."""
    kinds = ["A01", *["A08"] * len(patients)]
    return [adt(kinds[n], f"011{n}00", patient=each) for n, each in enumerate(patients)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "patients",
    [
        ("50^^^H^MR", "51^^^H^MR"),
        ("50", "51", ""),
        ("51^^^H^PI", "50^^^H^PI", "51^^^H^PI"),
        (f"50^^^H^MR~{NHS}", NHS, "51^^^H^MRN"),
    ],
)
def test_a_visit_whose_messages_correct_its_patient_is_the_other_patients(home, patients, order):
    load_hl7(home, *named_in_turn(*patients)[::order], stay(2, "50"))
    assert [erasable(home, number, VISITS) for number in ("50", "51")] == [["V2"], ["V1"]]


@pytest.mark.parametrize(
    "patients",
    [
        ("50^^^H^MR", ""),
        ("50^^^H^MR", NHS),
        ("50^^^H^MR", "51^^^H^PI"),
        ("50^^^H^MR", "51^^^LAB^MR"),
        ("50^^^H^MR", "51"),
        ("50^^^H^MR", "51^^^H^MR~50^^^H^MR"),
        ("50~51", "51"),
        ("50", "9434765828"),
    ],
)
def test_a_missing_number_or_one_of_another_series_corrects_nothing(home, patients):
    load_hl7(home, *named_in_turn(*patients))
    assert erasable(home, "50", VISITS) == ["V1"]


def test_a_late_cancellation_does_not_give_a_visit_back(home):
    load_hl7(home, *named_in_turn("50", "51"), adt("A38", "011200", patient="50"))
    assert [erasable(home, number, VISITS) for number in ("50", "51")] == [[], ["V1"]]


def test_a_visit_number_that_is_used_again_has_had_both_patients(home):
    load_hl7(home, stay(1, "50"), adt("A01", "091000", patient="51"))
    assert [erasable(home, number, VISITS) for number in ("50", "51")] == [["V1"], ["V1"]]


@pytest.mark.parametrize("given", [f"{NHS}~80^^^H^PI", f"{NHS}~80^^^H", "7^^^X^PE~80^^^H^PI"])
def test_the_hospitals_number_need_not_be_first_or_of_type_mr(home, given):
    load(home, "stays", "id,mrn,admitted,discharged\nV1,80,2024-05-01,2024-05-02")
    load_hl7(home, stay(2, given), stay(3, "90^^^H^MR~80^^^X^PI"))
    typed = [("7", "PE"), ("80", "PI")]
    numbers = [{"value": value, "type": {"coding": [{"code": kind}]}} for value, kind in typed]
    patient = {"resourceType": "Patient", "id": "5", "identifier": numbers}
    load_fhir(home, patient, encounter("V4", {"reference": "Patient/5"}))
    assert erasable(home, "80", VISITS) == ["V1", "V2", "V4"]


def test_the_same_digits_under_another_type_are_another_patients(home):
    namesake = f"{NHS}~80^^^H^PI"
    stays = stay(1, f"{OTHER_NHS}~80^^^H^MR"), stay(2, namesake), stay(3, NHS), stay(4, "81^^^H^PI")
    load_hl7(home, *stays, merge("81^^^H^PI", namesake))
    found = [erasable(home, number, VISITS) for number in ("80", "9434765919", "9434765828", "81")]
    assert found == [["V1"], ["V1"], VISITS[1:], VISITS[1:]]
    warnings = []
    erase(home, "80", warn=warnings.append)
    assert [bool(Episodes(home)[visit]) for visit in VISITS] == [False, True, True, True]
    assert len(warnings) == 1


def test_namesakes_may_both_be_in_a_bed(home):
    first = adt("A01", "011000", patient="80^^^H^MR")
    load_hl7(home, first, adt("A01", "021000", "V2", patient=f"{NHS}~80^^^H^PI"))
    assert len(home.state().wards.stays) == 2


@pytest.mark.parametrize(
    "patients",
    [(f"{NHS}~80^^^H^MR", f"{NHS}~80^^^H^PI"), ("8000000000^^^H^MR", "8000000000^^^H^PI")],
)
def test_a_long_number_shows_that_two_types_are_one_patients(home, patients):
    load_hl7(home, stay(1, patients[0]), stay(2, patients[1]))
    assert erasable(home, patients[0].split("~")[-1].split("^")[0], VISITS) == ["V1", "V2"]


def test_a_resend_does_not_undo_a_correction(home):
    admit, update = named_in_turn("50", "51")
    resent = adt("A01", "011000", patient="50", recorded="011200")
    load_hl7(home, admit, update, resent)
    assert [erasable(home, number, VISITS) for number in ("50", "51")] == [[], ["V1"]]

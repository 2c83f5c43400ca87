import gzip
import json

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Appointment, Stay, in_role
from tests.support import rig
from tests.support.reading import KEY, at, read

ENCOUNTER = {
    "resourceType": "Encounter",
    "id": "e1",
    "identifier": [{"value": "other"}, {"value": "V1", "type": {"coding": [{"code": "VN"}]}}],
    "status": "finished",
    "class": {"code": "IMP"},
    "subject": {"reference": "Patient/p1/_history/2", "display": "Jo Smith"},
    "period": {"start": "2024-03-01T10:00:00+01:00", "end": "2024-03-02T10:00:00Z"},
    "location": [{"location": {"reference": "Location/bed"}}],
}
RESOURCES = [
    ENCOUNTER,
    {
        "resourceType": "Appointment",
        "id": "a1",
        "status": "noshow",
        "start": "2024-03-05T09:00:00Z",
        "participant": [{"actor": {"reference": "Practitioner/d1", "display": "Dr Smith"}}],
    },
    {
        "resourceType": "Location",
        "id": "bed",
        "physicalType": {"coding": [{"code": "bd"}]},
        "partOf": {"reference": "Location/ward"},
    },
    {"resourceType": "Location", "id": "ward", "name": "North"},
    {"resourceType": "Patient", "name": [{"family": "Smith"}]},
]


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}


def ndjson(*resources):
    return "\n".join(map(json.dumps, resources))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(bundle(*RESOURCES), indent=2),
        json.dumps(bundle(bundle(*RESOURCES))),
        gzip.compress(ndjson(*RESOURCES).encode()),
    ],
    ids=["bundle", "nested", "bulk"],
)
def test_every_packaging_gives_the_same_facts(read_text, content):
    batch, start = read_text("fhir", content), at("2024-03-01T09:00")
    stay = Stay(KEY.of("visit", "V1"), start, at("2024-03-02T10:00"), "North", "", "IMP")
    patient = in_role("fhir patient", KEY.of("patient", "p1"))
    assert [fact._replace(resource=None) for fact in batch.facts] == [
        stay._replace(patient=patient, moves=((start, "North"),)),
        Appointment(KEY.of("appointment", "a1"), "no_show", at("2024-03-05T09:00"), "d1"),
    ]
    assert batch.left_out == {"Location only names a place": 2, "Patient is of no use": 1}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"status": "planned", "class": {"code": "AMB"}}, "Encounter is only planned"),
        ({"status": "paused", "period": {}}, "Encounter has the status paused and no end"),
        ({"id": "", "identifier": []}, "Encounter has no identifier"),
        ({"period": {"start": "2024-03-01"}}, "Encounter is finished but has no end time"),
        ({"period": {"start": "2024-03-02", "end": "2024-03-01"}}, "Encounter ends before it"),
        ({"period": {"start": "Smith"}}, "Encounter has a time that is not like"),
        ({"subject": "Smith"}, "Encounter.subject is not as in FHIR R4"),
        ({"resourceType": None}, "not a FHIR resource"),
    ],
)
def test_what_is_left_out_has_its_cause(read_text, change, cause):
    batch = read_text("fhir", ndjson(ENCOUNTER | change))
    stays = [fact for fact in batch.facts if type(fact) is Stay]
    assert (stays, [key[: len(cause)] for key in batch.left_out]) == ([], [cause])
    assert "Smith" not in repr(batch)


def test_the_latest_version_counts(read_text):
    old = ENCOUNTER | {"meta": {"lastUpdated": "2024-03-02T10:00:00Z"}}
    new = ENCOUNTER | {"meta": {"lastUpdated": "2024-03-03T10:00:00Z"}, "status": "cancelled"}
    assert [stay.cancelled for stay in read_text("fhir", ndjson(new, old)).facts] == [True]


def test_broken_or_deep_json_is_refused(read_text):
    cut = ndjson(ENCOUNTER, ENCOUNTER)[:-50]
    with pytest.raises(BadInput, match="line 2, is not FHIR in JSON"):
        read_text("fhir", cut)
    assert read_text("fhir", cut, skip=True).left_out == {"a line that is not JSON": 1}
    with pytest.raises(BadInput, match="nested over 200 deep"):
        read_text("fhir", "[" * 100_000)


def test_the_specifications_examples():
    batch = read("fhir", *rig.shared("data/fhir/r4-spec").iterdir())
    assert (batch.read, len(batch.facts)) == (13, 6)
    assert batch.left_out == {"Encounter has no start time": 7, "Appointment has no start time": 1}
    (emergency,) = (fact for fact in batch.facts if fact[0] == KEY.of("visit", "emerg"))
    assert emergency.admitted == at("2017-02-01T09:27+10:00")
    assert emergency.location == "Ward 1, Room 42, Bed 1"


def test_mimic_gives_the_stays_of_its_table():
    table = rig.shared("data/stays/mimic-iv-demo/admissions.csv.gz")
    expected = read("stays", table, site={"timezone": "America/New_York"}).facts
    found = read("fhir", *rig.shared("data/fhir/mimic-iv-demo").glob("*.gz")).facts
    assert {type(fact) for fact in found} == {Stay}  # though 119 have class EMER
    assert sorted(stay[:3] for stay in found) == sorted(stay[:3] for stay in expected)


def coded(*codes):
    return {"coding": [{"code": code} for code in codes]}


def test_a_standard_code_counts_wherever_it_stands_and_an_old_number_does_not(read_text):
    visits = [("V0", "old", "VN"), ("other", "", ""), ("V1", "", "VN")]
    numbers = [{"value": v, "use": use, "type": coded("local", kind)} for v, use, kind in visits]
    records = [{"value": "77"}, {"value": "M1", "type": coded("local", "MR")}]
    patient = {"resourceType": "Patient", "id": "p1", "identifier": records}
    batch = read_text("fhir", ndjson(ENCOUNTER | {"identifier": numbers}, patient))
    (stay,) = (fact for fact in batch.facts if type(fact) is Stay)
    assert (stay.visit, stay.patient) == (KEY.of("visit", "V1"), KEY.of("patient", "M1"))


@pytest.mark.parametrize(
    ("places", "wards"),
    [
        ([("Elm", "reserved", 10)], ["Elm"]),
        ([("Elm", "reserved", 10), ("Oak", "active", 14)], ["Elm", "Oak"]),
        ([("Elm", "active", 10), ("Oak", "reserved", 14)], ["Elm"]),
    ],
    ids=["on leave", "away for a while", "waiting for it"],
)
def test_a_reserved_bed_counts_if_the_patient_has_been_in_it(read_text, places, wards):
    location = [
        {"location": {"display": name}, "status": status, "period": {"start": start}}
        for name, status, hour in places
        if (start := f"2024-03-01T{hour}:00:00+01:00")
    ]
    (stay,) = read_text("fhir", ndjson(ENCOUNTER | {"location": location})).facts
    assert [name for _, name in stay.moves] == wards

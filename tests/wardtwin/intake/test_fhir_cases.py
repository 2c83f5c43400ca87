"""Small FHIR exports that once gave phantom, missing or misplaced patients."""

import pytest

from tests.support.episodes import Episodes, erasable, load_case, load_fhir
from tests.support.real_data import census, state
from wardtwin.home import Home
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit

IN, OUT = ("admitted", "03-01 08:00", "North"), ("discharged", "03-04 08:00", "North")


def encounter(name, start="01T08", end="04T08", ward="North", patient=None, kind="IMP", **more):
    period = {"start": f"2024-03-{start}:00:00Z"} | (
        {"end": f"2024-03-{end}:00:00Z"} if end else {}
    )
    return {
        "resourceType": "Encounter",
        "id": f"id-{name}",
        "identifier": [{"value": name}],
        "status": "finished" if end else "in-progress",
        "class": {"code": kind},
        "subject": {"reference": f"Patient/{patient or name}"},
        "period": period,
        "location": [{"location": {"display": ward}}] if ward else [],
    } | more


def page(resources, total=None, **links):
    return {
        "resourceType": "Bundle",
        "type": "searchset",
        "total": total,
        "link": [{"relation": name, "url": url} for name, url in links.items()],
        "entry": [{"resource": each} for each in resources],
    }


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("many") / "data")
    summary = load_case(home, "fhir", "fhir/many-cases.json")
    load_case(home, "fhir", "fhir/many-cases-later.ndjson")
    return home, summary, Episodes(home)


def test_many_cases_of_places_and_stays(many):
    home, _, episodes = many
    north = ("control-bed", "building-and-bed", "bed-marked-in-enc", "contained", "parent")
    for visit in (*north, "inpatient-partOf-ed", "urn-with-id", "acute-vs-emer", "dup-in-error"):
        ward = {"urn": "5 West", "acu": "hospital", "dup": "hospital"}.get(visit[:3], "4 North")
        assert episodes[visit] == [(*IN[:2], ward), (*OUT[:2], ward)], visit
    assert not any(episodes[v] for v in ("child", "withdrawn-later", "deleted-later", "unknown"))
    assert not state(home).wards.stays
    routes = [episodes.steps(visit)[0][2]["route"] for visit in ("emd", "non-urgent")]
    assert routes == ["emergency", "elective"]
    assert episodes.steps("ed-visit", "emergency")[-1][1:] == (
        "03-01 08:00",
        {"outcome": "admitted"},
    )


def test_many_cases_of_people_and_pages(many):
    home, summary, episodes = many
    visits = ["of-mrn-2002", "of-mrn-777"]
    found = [erasable(home, number, visits) for number in ("2002", "777", "1001")]
    assert found == [["of-mrn-2002"], ["of-mrn-777"], []]
    assert erasable(home, "1001", visits, "fhir-patient") == ["of-mrn-2002"]
    booked = episodes.steps("ap-urn", scope="appointment")[0][2]
    assert booked["provider"] == "0b0c7a52-0000-4000-8000-000000000003"
    assert booked["traits"] == {"earlier_kept": 0, "earlier_missed": 0}  # so it has a patient
    assert "pages of this search are missing" in summary.notes[-1]
    assert census(home) and not census(home, complete=True)


def test_a_time_before_1970_names_the_limit(home):
    (cause,) = load_case(home, "fhir", "fhir/old.ndjson").unread
    assert cause == "Encounter has a time outside the limit of the years 1970 to 2299"


FIRST, SECOND = [encounter("V1")], [encounter("V2", "20T08", "25T08")]


@pytest.mark.parametrize(
    ("pages", "is_whole"),
    [
        ([page(FIRST, 2, next="2"), page(SECOND, 2, previous="1")], True),
        ([page(FIRST, self="1", next="2"), page(SECOND, self="2")], True),
        ([page(FIRST + SECOND, 3)], False),
        ([page(FIRST + SECOND, previous="1")], False),
        (
            [
                page(FIRST, self="1", next="2"),
                page(FIRST, self="2", next="3"),
                page(SECOND, self="4"),
            ],
            False,
        ),
    ],
)
def test_days_are_complete_only_with_every_page(home, pages, is_whole):
    load_fhir(home, *pages)
    assert bool(census(home, complete=True)) == is_whole


OPEN = encounter("V1", end=None)
DELETE = {"request": {"method": "DELETE", "url": "Encounter/id-V1"}}
PART = {"partOf": {"reference": "Encounter/id-V1"}}
LATER = {
    "a duplicate in error": (encounter("V1") | {"id": "x", "status": "entered-in-error"}, [IN]),
    "an emergency visit with the same number": (encounter("V1", kind="EMER") | {"id": "x"}, [IN]),
    "a deletion by identifier": (
        {
            "resourceType": "Bundle",
            "entry": [{"request": {"method": "DELETE", "url": "Encounter?identifier=s|V1"}}],
        },
        [],
    ),
    "a history that ends in a deletion": (
        {"resourceType": "Bundle", "type": "history", "entry": [DELETE, {"resource": OPEN}]},
        [],
    ),
    "another number": (OPEN | {"identifier": [{"value": "V2"}]}, []),
    "an end without a time": (
        OPEN | {"status": "finished", "meta": {"lastUpdated": "2024-03-04T08:00:00Z"}},
        [IN, OUT, ("doubted", OUT[1])],
    ),
    "a part": (
        encounter("V2", "02T08", "03T08", "ICU", "V1", **PART),
        [IN, ("transferred", "03-02 08:00", "ICU"), ("transferred", "03-03 08:00", "North")],
    ),
    "a baby's stay": (encounter("V2", "02T08", "03T08", "Nursery", **PART), [IN]),
}


@pytest.mark.parametrize("case", LATER)
def test_what_a_later_file_does_to_an_open_stay_and_its_undoing(home, case):
    resource, expected = LATER[case]
    load_fhir(home, OPEN)
    summary = load_fhir(home, resource)
    assert Episodes(home)["V1"] == expected
    assert summary.number
    submit(home, Undo())
    assert list(Episodes(home).timelines.values()) == [[IN]]
    assert not state(home).emergency


def test_a_planned_encounter_is_a_booking_until_it_begins_or_is_cancelled(home):
    written = {"status": "planned", "meta": {"lastUpdated": "2024-02-20T09:00:00Z"}}
    service = {"serviceType": {"text": "Urology"}}
    load_fhir(home, *(encounter(name, end=None, **written, **service) for name in ("V1", "V2")))
    assert len(state(home).bookings) == 2 and not state(home).wards.stays
    load_fhir(home, encounter("V1", **service), encounter("V2", status="cancelled"))
    episodes = Episodes(home)
    plan = {"planned": "2024-03-01T08:00:00Z", "unit": "North", "specialty": "Urology"}
    made = ("booking.made", "02-20 09:00", plan)
    assert episodes.steps("V1", "booking") == [made, ("booking.fulfilled", "03-01 08:00", {})]
    assert [step[0] for step in episodes.steps("V2", "booking")][1:] == ["booking.cancelled"]
    assert episodes.steps("V1")[0][2]["specialty"] == "Urology"


def place(name, start=None, end=None, status=""):
    times = {"start": start, "end": end}
    period = {key: f"2024-03-{time}:00:00Z" for key, time in times.items() if time}
    return {"location": {"display": name}, "period": period, "status": status}


SCAN = place("Scan", "02T10", "02T11", "completed")
AWAY = [IN, ("transferred", "03-02 10:00", "Scan"), ("transferred", "03-02 11:00", "North")]


@pytest.mark.parametrize("end", ["04T08", None])
@pytest.mark.parametrize(
    "ward",
    [
        place("North", "01T08", "04T08"),
        place("North", "01T08", status="active"),
        place("North", "01T08", status="reserved"),
        place("North", "01T08"),
        place("North"),
    ],
)
def test_a_patient_returns_from_a_location_within_another(home, ward, end):
    load_fhir(home, encounter("V1", end=end, location=[SCAN, ward]))
    assert Episodes(home)["V1"] == AWAY + [OUT] * bool(end)


def test_an_encounter_with_no_end_lasts_as_long_as_its_locations(home):
    places = [place("North", "01T08", "04T08"), SCAN]
    load_fhir(home, encounter("V1", end=None, status="finished", location=places))
    assert Episodes(home)["V1"] == [*AWAY, OUT]


@pytest.mark.parametrize("status", ["", "completed"])
def test_a_location_that_merely_lacks_its_end_is_not_returned_to(home, status):
    places = [place("North", "01T08", status=status), place("South", "02T08", "04T07")]
    load_fhir(home, encounter("V1", location=places))
    assert [step[2] for step in Episodes(home)["V1"]] == ["North", "South", "South"]


def test_a_patient_returns_from_a_part_within_another(home):
    ward = encounter("V2", patient="V1", **PART)
    scan = encounter("V3", "02T10", "02T11", "Scan", "V1", **PART)
    load_fhir(home, encounter("V1", ward=None), ward, scan)
    assert Episodes(home)["V1"] == [*AWAY, OUT]


def of_day(day, resource):
    return resource | {"meta": {"lastUpdated": f"2024-03-0{day}T09:00:00Z"}}


BOOKED = {
    "resourceType": "Appointment",
    "id": "A1",
    "status": "booked",
    "start": "2024-03-03T09:00:00Z",
}
VERSIONS = {
    "another ward": (encounter("V1", end=None, ward="South"), encounter("V1")),
    "another number": (OPEN | {"identifier": [{"value": "V0"}]}, encounter("V1")),
    "cancelled since": (OPEN | {"status": "planned"}, OPEN | {"status": "cancelled"}),
    "restored since": (OPEN | {"status": "entered-in-error"}, encounter("V1")),
    "an emergency": (encounter("V1", end=None, kind="EMER"), encounter("V1", kind="EMER")),
    "an appointment": (BOOKED, BOOKED | {"status": "noshow"}),
}


@pytest.mark.parametrize("case", VERSIONS)
def test_an_older_version_changes_nothing_in_a_later_import(home, case):
    older, newer = VERSIONS[case]
    load_fhir(home, of_day(5, newer), *SECOND)
    before = Episodes(home).timelines
    summary = load_fhir(home, of_day(2, older))
    assert Episodes(home).timelines == before
    assert summary.left_out == {"a later version was imported before": 1}


@pytest.mark.parametrize("resource", [OPEN, BOOKED, encounter("V1", kind="EMER")])
def test_a_newer_version_that_says_the_same_changes_nothing(home, resource):
    load_fhir(home, of_day(5, resource), *SECOND)
    before = Episodes(home).timelines
    load_fhir(home, of_day(6, resource))
    assert Episodes(home).timelines == before


def test_another_servers_resource_with_the_same_id_is_no_version(home):
    load_fhir(home, of_day(5, encounter("V1", "02T08")))
    load_fhir(home, of_day(4, encounter("V2", id="id-V1")))
    assert Episodes(home)["V2"] == [IN, OUT]

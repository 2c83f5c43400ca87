"""Finding all that a log holds about one person."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import (
    AdmissionBooking,
    EmergencyAttendance,
    Merge,
    Movement,
    Placement,
    Stay,
    in_role,
)
from replay.log import EventLog
from twin.calendar import DAY
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import Scope, pseudonyms_of
from wardtwin.intake.store.records import Record, Records, StoredFact, has_tables
from wardtwin.intake.timelines.numbers import Visits, by_visit
from wardtwin.intake.timelines.patients import People, patients_of

NumberKind = Literal[Scope, "fhir-patient"]  # the last is a Patient's id on a FHIR server
SAME_VISIT_WITHIN = 7 * DAY  # tables that number their rows apart may use one number twice


def subjects_of(
    home: Home, log: EventLog, identifier: str, scope: NumberKind = "patient"
) -> set[str]:
    """The subjects of a patient under any of their numbers, or of a visit, appointment or listing.

    A visit comes with its earlier numbers, its time in the emergency department and its booking.
    """
    if not has_tables(log.db):
        return set()
    pseudonyms, records = pseudonyms_of(home, to_look_up=True), Records(log.db)
    if scope == "fhir-patient":
        pseudonym = in_role("fhir patient", pseudonyms.of("patient", identifier))
    else:
        pseudonym = pseudonyms.of(scope, identifier)
    if scope in ("appointment", "listing"):
        return {record.subject for record in _stored(records, [pseudonym])}
    people = People(records.merges())
    if scope == "visit":
        visits = _visits(records, [pseudonym], people).values()
        numbers = {pseudonym}.union(*(own for own in map(_numbers, visits) if pseudonym in own))
        return {record.subject for record in _stored(records, [*numbers, *_parts(numbers)])}
    for number in (pseudonym, in_role("other number", pseudonym)):
        if subjects := _subjects(records, people, *_mentions(records, people, number)):
            return subjects
    return set()


def _mentions(records: Records, people: People, number: str) -> tuple[set[str], list[Record]]:
    """All of a patient's numbers, and the records that hold any of them.

    A further number in a message is the patient's only if no other patient has it too.
    """
    found: dict[str, list[Record]] = {}

    def facts_with(wanted: str) -> list[StoredFact]:
        if wanted not in found:
            found[wanted] = records.mentioning(wanted)
        return [each for record in found[wanted] for each in record.said]

    def holders(wanted: str) -> set[str]:
        facts = (each.fact for each in facts_with(wanted))
        named = {
            getattr(f, "patient", "") for f in facts if wanted in getattr(f, "other_numbers", ())
        }
        return {min(people.numbers(patient)) for patient in named if patient}

    own = any(getattr(each.fact, "patient", None) == number for each in facts_with(number))
    if len(others := holders(number)) > 1 and not own:
        raise BadInput("several patients have that number beside their own: give a record number")
    numbers, new = set[str](), {number, *(others if len(others) == 1 else ())}
    while new := {same for each in new for same in people.numbers(each)} - numbers:
        numbers |= new
        facts = [each.fact for patient in new for each in facts_with(patient)]
        theirs = (fact for fact in facts if getattr(fact, "patient", None) in numbers)
        further = {other for fact in theirs for other in getattr(fact, "other_numbers", ())}
        new = {other for other in further if len(holders(other)) == 1}
    return numbers, [record for each in numbers for record in found[each]]


def _subjects(
    records: Records, people: People, numbers: set[str], mentions: list[Record]
) -> set[str]:
    """The patient's own records. A visit that was moved to somebody else is not among them."""
    own = [r for r in mentions if not r.is_visit and not isinstance(r.said[0].fact, Merge)]
    own = [record for record in own if not numbers.isdisjoint(patients_of(record.said))]
    subjects = {record.subject for record in (*own, *_stored(records, numbers))}
    named = [getattr(each.fact, "visit", None) for record in own for each in record.said]
    seeds = [*(record.subject for record in mentions if record.is_visit), *filter(None, named)]
    visits, others = _visits(records, seeds, people), set[str]()
    for said in visits.values():
        parts, patients = _stored(records, _parts(_numbers(said))), patients_of(said)
        parts = [part for part in parts if _is_part(part, said)]
        if numbers.intersection(patients) or (
            not patients and any(part.subject in subjects for part in parts)
        ):
            subjects |= _numbers(said)
            subjects |= {
                part.subject for part in parts if numbers.issuperset(patients_of(part.said))
            }
        else:
            others |= _numbers(said)
    return subjects - others


def _stored(records: Records, subjects: Iterable[str]) -> list[Record]:
    return [record for record in records.load(list(subjects)) if record and record.said]


def _visits(records: Records, subjects: Iterable[str], people: People) -> Visits:
    related = records.related(subjects)[0].values()
    return by_visit({each.subject: each.said for each in related if each.is_visit}, people)


def _numbers(said: Sequence[StoredFact]) -> set[str]:
    return {each.fact[0] for each in said}


def _parts(visits: Iterable[str]) -> Iterator[str]:
    for visit in visits:
        yield from (in_role("emergency", visit), in_role("booking", visit))


def _is_part(part: Record, visit: Sequence[StoredFact]) -> bool:
    """Whether an emergency visit or a booking that has a visit's number is also near it in time."""
    return part.stated != part.said or any(
        abs(one - other) <= SAME_VISIT_WITHIN
        for one in _times(part.said)
        for other in _times(visit)
    )


def _times(said: Sequence[StoredFact]) -> Iterator[int]:
    for _, _, fact in said:
        if isinstance(fact, Stay | Placement | EmergencyAttendance | AdmissionBooking):
            yield fact[1]
        elif isinstance(fact, Movement):
            yield fact.at

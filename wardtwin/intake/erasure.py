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
from wardtwin.intake.timelines.namesakes import Namesakes
from wardtwin.intake.timelines.numbers import Visits, by_visit
from wardtwin.intake.timelines.patients import People, patients_of

NumberKind = Literal[Scope, "fhir-patient"]  # the last is a Patient's id on a FHIR server
MAX_HOLDERS = 10  # a further number that more record numbers come with is a placeholder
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
    search = _Search(records)
    if scope == "visit":
        visits = search.visits([pseudonym]).values()
        numbers = {pseudonym}.union(*(own for own in map(_numbers, visits) if pseudonym in own))
        return {record.subject for record in _stored(records, [*numbers, *_parts(numbers)])}
    for number in (pseudonym, in_role("other number", pseudonym)):
        if subjects := _subjects(search, *_mentions(search, number)):
            return subjects
    return set()


class _Search:
    """Looks up records, and keeps apart the patients who have the same digits."""

    def __init__(self, records: Records) -> None:
        self.records, self._namesakes = records, Namesakes()
        self._merges, self._found = records.merges(), dict[str, list[Record]]()
        self.people = People(self._merges)

    def mentioning(self, number: str) -> list[Record]:
        """The records that hold a number, in their facts as stored or as `said` gives them."""
        if number not in self._found:
            self._found[number] = self.records.mentioning(number)
            said = [each for record in self._found[number] for each in record.said]
            self._namesakes.note(said)
            self.people = People(self._namesakes.parted(self._merges))
            beside = (f for _, _, f in said if number in getattr(f, "other_numbers", ()))
            holders = {getattr(fact, "patient", None) or number for fact in beside}
            for holder in holders if len(holders) <= MAX_HOLDERS else ():
                self.mentioning(holder)  # which shows whether they are a namesake
        stored = self._namesakes.numbers.get(number)
        return self._found[number] + (self.mentioning(stored) if stored else [])

    def numbers(self, patient: str) -> set[str]:
        """All of a patient's record numbers. A merge of namesakes shows only once they are read."""
        while unread := self.people.numbers(patient) - self._found.keys():
            for number in unread:
                self.mentioning(number)
        return self.people.numbers(patient)

    def said(self, record: Record) -> Sequence[StoredFact]:
        return self._namesakes.parted(record.said)

    def visits(self, subjects: Iterable[str]) -> Visits:
        related = self.records.related(subjects)[0].values()
        return by_visit({r.subject: self.said(r) for r in related if r.is_visit}, self.people)


def _mentions(search: _Search, number: str) -> tuple[set[str], list[Record]]:
    """All of a patient's numbers, and the records that hold any of them.

    A further number in a message is the patient's only if no other patient has it too.
    """

    def facts_with(wanted: str) -> list[StoredFact]:
        return [each for record in search.mentioning(wanted) for each in search.said(record)]

    def holders(wanted: str) -> set[str]:
        facts = (each.fact for each in facts_with(wanted))
        named = {
            getattr(f, "patient", "") for f in facts if wanted in getattr(f, "other_numbers", ())
        }
        return {min(search.people.numbers(patient)) for patient in named if patient}

    own = any(getattr(each.fact, "patient", None) == number for each in facts_with(number))
    if len(others := holders(number)) > 1 and not own:
        raise BadInput("several patients have that number beside their own: give a record number")
    numbers, new = set[str](), {number, *(others if len(others) == 1 else ())}
    while new := {same for each in new for same in search.numbers(each)} - numbers:
        numbers |= new
        facts = [each.fact for patient in new for each in facts_with(patient)]
        theirs = (fact for fact in facts if getattr(fact, "patient", None) in numbers)
        further = {other for fact in theirs for other in getattr(fact, "other_numbers", ())}
        new = {other for other in further if len(holders(other)) == 1}
    return numbers, [record for each in numbers for record in search.mentioning(each)]


def _subjects(search: _Search, numbers: set[str], mentions: list[Record]) -> set[str]:
    """The patient's own records. A visit that was moved to somebody else is not among them."""
    records = search.records
    own = [r for r in mentions if not r.is_visit and not isinstance(r.said[0].fact, Merge)]
    own = [record for record in own if not numbers.isdisjoint(patients_of(search.said(record)))]
    subjects = {record.subject for record in (*own, *_stored(records, numbers))}
    named = [getattr(each.fact, "visit", None) for record in own for each in record.said]
    seeds = [*(record.subject for record in mentions if record.is_visit), *filter(None, named)]
    visits, others = search.visits(seeds), set[str]()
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

"""The timelines of visits that bear on each other, through a patient, a number or a part."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from bus_schemas.messages.facts import Movement, Renumbering, in_role
from bus_schemas.messages.wards import Admitted
from wardtwin.intake.store.records import Record, Step, StoredFact
from wardtwin.intake.timelines.bookings import bookings_of
from wardtwin.intake.timelines.emergency import emergency_part
from wardtwin.intake.timelines.encounters import join_parts
from wardtwin.intake.timelines.namesakes import Namesakes
from wardtwin.intake.timelines.numbers import by_visit
from wardtwin.intake.timelines.overlaps import in_one_bed
from wardtwin.intake.timelines.patients import People, patients_of
from wardtwin.intake.timelines.stays import course_of, why_no_stay
from wardtwin.intake.timelines.stops import steps_of
from wardtwin.intake.vocabulary import Vocabulary


class RelatedVisits:
    """Works out `timelines` by visit, and the facts `derived` for emergency parts and bookings.

    `overlaps` has the pairs of visits in which one patient was in two beds.
    """

    def __init__(
        self, records: Mapping[str, Record], placeholders: Set[str], words: Vocabulary
    ) -> None:
        """`records` must hold all that are linked, but for links to the `placeholders`."""
        self._records, self._words = records, words
        namesakes = Namesakes(each for record in records.values() for each in record.said)
        facts = {subject: namesakes.parted(record.said) for subject, record in records.items()}
        people = People(each for said in facts.values() for each in said)
        stored = {subject: said for subject, said in facts.items() if records[subject].is_visit}
        self._visits = by_visit(stored, people)
        self._parts = join_parts(self._visits, words)
        by_patient: defaultdict[str, list[str]] = defaultdict(list)
        for visit, said in self._visits.items():
            patient = next(reversed(patients_of(said)), None)
            if patient and (at := people.deleted_at(patient)) is not None:
                said.append(StoredFact(0, at, Movement(visit, "delete", at, at)))
            is_known = patient and namesakes.numbers.get(patient, patient) not in placeholders
            by_patient[min(people.numbers(patient)) if patient and is_known else visit].append(
                visit
            )
        self.timelines: dict[str, list[Step]] = {}
        self.derived: dict[str, list[StoredFact]] = {}
        self.overlaps: list[tuple[str, str]] = []
        for visits in by_patient.values():
            self._work_out(visits)
        self.overlapping = {visit for pair in self.overlaps for visit in pair}

    def why_no_stay(self, visit: str) -> str:
        """Why the visit has no timeline."""
        if visit in self._parts:
            return "part of another Encounter, which counts instead"
        if all(isinstance(each.fact, Renumbering) for each in self._visits[visit]):
            return "joined to the visit under its other number"
        return why_no_stay(self._visits[visit], self._words)

    def _work_out(self, visits: Sequence[str]) -> None:
        """All visits of one patient."""
        words = self._words
        courses = {
            visit: course_of(() if visit in self._parts else self._visits[visit], words)
            for visit in visits
        }
        own = {visit: steps_of(each.stops, each.route, words) for visit, each in courses.items()}
        admissions = {
            visit: [at for at, data in steps if type(data) is Admitted]
            for visit, steps in own.items()
        }
        if len(own) > 1:
            own, pairs = in_one_bed(own, self._visits)
            self.overlaps += pairs
        self.timelines |= own
        any_bed = sorted(at for times in admissions.values() for at in times)
        for visit, course in courses.items():
            part = emergency_part(visit, course, any_bed, words) if course.messages else None
            facts = [StoredFact(0, course.known_at, part)] if part else []
            self.derived[in_role("emergency", visit)] = facts
            booking = self._records.get(subject := in_role("booking", visit))
            versions = bookings_of(
                visit, course, admissions[visit], booking.stated if booking else [], words
            )
            self.derived[subject] = [StoredFact(0, *version) for version in versions]

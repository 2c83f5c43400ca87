"""The timeline that a record's own facts give, whatever its kind."""

from collections.abc import Sequence

from bus_schemas.messages import facts as kinds
from bus_schemas.messages.clinic import Booked
from bus_schemas.messages.facts import Personal
from wardtwin.intake.store.records import Record, Records, Step
from wardtwin.intake.timelines.appointments import appointment_steps, settled
from wardtwin.intake.timelines.attendance import TRAITS, PastAttendance
from wardtwin.intake.timelines.bookings import booking_steps
from wardtwin.intake.timelines.emergency import emergency_steps
from wardtwin.intake.timelines.listings import listed_stay_steps, listing_steps
from wardtwin.intake.timelines.sessions import Timetable
from wardtwin.intake.timelines.stays import stay_steps, why_no_stay
from wardtwin.intake.vocabulary import Vocabulary


class OwnTimelines:
    """`new` are the facts of the import under way, which count in a patient's past attendance."""

    def __init__(self, records: Records, words: Vocabulary, new: Sequence[Personal] = ()) -> None:
        self._words, self._timetable = words, Timetable(words.site)
        self._attendance = PastAttendance(records, new, words)

    def of(self, record: Record, stored: list[Step]) -> tuple[str | None, list[Step]]:
        """The person by whom the record is found, if any, and its steps by its own facts."""
        said, words = record.said, self._words
        first = said[0].fact if said else None
        if first is None or isinstance(first, kinds.Merge):
            return None, []
        if isinstance(first, kinds.EmergencyAttendance):
            return None, emergency_steps(said, words)
        if isinstance(first, kinds.AdmissionBooking):
            return None, booking_steps(said, words)
        if isinstance(first, kinds.Appointment):
            fact = settled(said, words)[0]
            earlier = self._earlier(fact, stored)
            return fact.patient, appointment_steps(said, earlier, words, self._timetable)
        if isinstance(first, kinds.Listing):
            return None, listing_steps(said, words) + listed_stay_steps(said, words)
        return None, stay_steps(said, words)

    def _earlier(self, fact: kinds.Appointment, stored: list[Step]) -> dict[str, float]:
        """The patient's attendance stays as it was known when the booking was first logged."""
        if stored and isinstance(booked := stored[0][1], Booked):
            return {name: float(n) for name, n in (booked.traits or {}).items() if name in TRAITS}
        if fact.patient is None or fact.walk_in:
            return {}
        day_began = self._timetable.whole_day(min(fact.booked or fact.starts, fact.starts))
        return self._attendance.before(fact.patient, day_began)

    def is_joined(self, record: Record) -> bool:
        """Whether a visit without events has lent what it says to another."""
        has_other_number = any(type(each.fact) is kinds.Renumbering for each in record.said)
        return record.is_visit and (has_other_number or bool(stay_steps(record.said, self._words)))

    def why_none(self, record: Record) -> str:
        """Why the record has no timeline."""
        first = record.said[0].fact
        if isinstance(first, kinds.Appointment):
            return (
                "entered in error, without a slot, or its provider is excluded (intake.providers)"
            )
        if isinstance(first, kinds.EmergencyAttendance):
            return "entered in error, or has not left the emergency department after a week"
        if isinstance(first, kinds.AdmissionBooking):
            return "entered in error"
        if isinstance(first, kinds.Listing):
            return "gone from the list without an outcome"
        return why_no_stay(record.said, self._words)

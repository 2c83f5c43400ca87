"""What the passing of time does in a real clinic: slots open, and sessions close."""

from bus_schemas.messages.clinic import Closed
from twin.calendar import local_time
from twin.model.clinic_rules import slot_question
from twin.state import Draft
from twin.state.clinic import Session, ledger, session_key
from wardtwin.intake.timelines.sessions import Timetable
from wardtwin.intake.transaction import Transaction


class ClinicClock:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self.timetable = transaction, Timetable(transaction.site)
        self._sessions = transaction.sequencer.state.clinic.sessions

    def open_slots(self, at: int) -> None:
        """Ask the admitter about each session that has patients and a slot that begins now."""
        clinic, starts = self._transaction.site.clinic, self.timetable.session_at(at)
        if clinic is None or not self.timetable.has_slots(starts):
            return
        slot, begins = self.timetable.slot(starts, at), local_time(starts, self.timetable.zone)
        for session in [each for each in self._sessions.values() if each.starts == starts]:
            self._transaction.sequencer.record(
                Draft(slot_question(clinic, session, slot, begins), at)
            )

    def close_sessions(self, at: int, source: str) -> None:
        """A session closes once its slots have passed and everybody has gone, or else with its day.

        Those of whom no more was heard get no outcome.
        """
        for key, session in list(self._sessions.items()):
            if session.starts < at and at >= self._closes(session):
                self._transaction.sequencer.record(Draft(self._closed(session), at, source=source))
                self._transaction.db.run("INSERT OR IGNORE INTO intake_sessions VALUES (?)", key)

    def has_closed(self, provider: str, starts: int) -> bool:
        key, query = session_key(provider, starts), "SELECT 1 FROM intake_sessions WHERE closed = ?"
        return key not in self._sessions and bool(self._transaction.db.value(query, key))

    def _closes(self, session: Session) -> int:
        if session.expected or session.requests or session.booked_queue or session.walk_in_queue:
            return self.timetable.day_ends(session.starts)
        return self.timetable.ends(session.starts)

    def _closed(self, session: Session) -> Closed:
        clinic = self._transaction.site.clinic if self.timetable.has_slots(session.starts) else None
        tally = session.tally(clinic)
        return Closed(
            provider=session.provider,
            session=local_time(session.starts, self.timetable.zone),
            tally=tally,
            ledger=ledger(tally, clinic.costs_of(session.provider)) if clinic else None,
        )

"""The simulated clinic."""

from datetime import date, timedelta
from typing import Any

from bus_schemas.messages import clinic as events
from bus_schemas.site.clinic import Clinic
from twin.calendar import instant, local_day, local_time
from twin.model.clinic_rules import admissions, admit_below, carried_out, next_visit, slot_question
from twin.sim.agenda import Agenda, Order, Process
from twin.sim.clinic_draws import ClinicDraws, DrawnBooking, session_starts
from twin.state.clinic import Session, ledger, session_key


class SimulatedClinic:
    """Each provider's sessions, from the first booking to the last slot of overtime."""

    def __init__(self, agenda: Agenda, clinic: Clinic) -> None:
        self._agenda, self._clinic = agenda, clinic
        self._draws = {name: ClinicDraws(clinic, name, agenda.seed) for name in clinic.providers}
        self._slot_seconds = 60 * clinic.slot_minutes
        # Two days beyond the horizon, for a session just after midnight on a day of 23 hours.
        self._days_ahead = clinic.booking_horizon_days + 2
        for session in agenda.state.clinic.sessions.values():
            if session.starts <= agenda.now:
                agenda.start(self._session(session.provider, session.starts))
            if session.seeing:
                agenda.start(self._visit(session, session.seeing))
            for subject, booking in session.expected.items():
                agenda.start(self._attend(session.provider, session.starts, subject, booking.slot))
        agenda.start(self._days(local_day(agenda.now, agenda.zone)))

    def decide(self, slot: events.SlotOpened, decision: events.SlotDecided | None) -> None:
        """Carry out a decision on the slot that has just opened, or else the staff rule."""
        decision = decision or admit_below(slot, self._clinic.staff_admit_below)
        session = self._agenda.state.clinic.session_of(slot)
        by_clock = self._clinic.demand_of(slot.provider).by_clock
        for data, subject in (admissions if by_clock else carried_out)(session, slot, decision):
            self._agenda.emit(data, subject)
        self._call_next(session)

    def _call_next(self, session: Session) -> None:
        """Where the clinic runs by the clock, a provider who is free sees whoever is next."""
        agenda, is_free = self._agenda, session.slot >= 0 and session.seeing is None
        if is_free and self._clinic.demand_of(session.provider).by_clock:
            slot = min((agenda.now - session.starts) // self._slot_seconds, events.LAST_SLOT)
            if visit := next_visit(session, slot, local_time(session.starts, agenda.zone)):
                agenda.emit(*visit)
                agenda.start(self._visit(session, visit[1]))

    def _visit(self, session: Session, subject: str) -> Process:
        agenda, (provider, starts) = self._agenda, (session.provider, session.starts)
        ends = session.visits[-1].began + self._draws[provider].visit_seconds(subject)
        yield agenda.at(max(ends, agenda.resumed_at + 1), Order.DISCHARGE, subject)
        agenda.emit(events.VisitEnded(**self._where(provider, starts)), subject)
        self._call_next(session := self._state(provider, starts))
        if not session.seeing and agenda.now > starts + self._clinic.slots * self._slot_seconds:
            self._close(session)

    def _days(self, today: date) -> Process:
        for ahead in range(self._days_ahead):
            self._schedule(today + timedelta(ahead))
        while True:
            self._schedule(today + timedelta(self._days_ahead))
            today += timedelta(1)
            yield self._agenda.at(instant(today, self._agenda.zone), Order.NEW_DAY)

    def _schedule(self, day: date) -> None:
        agenda = self._agenda
        for starts in session_starts(self._clinic, day, agenda.zone):
            if starts <= agenda.resumed_at:
                continue
            for provider, draws in self._draws.items():
                agenda.start(self._session(provider, starts))
                for appointment in draws.appointments(starts):
                    if appointment.made_at > agenda.resumed_at:
                        agenda.start(self._book(provider, starts, appointment))

    def _book(self, provider: str, starts: int, appointment: DrawnBooking) -> Process:
        subject, slot, made_at = appointment
        yield self._agenda.at(made_at, Order.ARRIVAL, subject)
        traits, where = self._draws[provider].traits(subject), self._where(provider, starts)
        self._agenda.emit(events.Booked(slot=slot, traits=traits, **where), subject)
        yield from self._attend(provider, starts, subject, slot)

    def _attend(self, provider: str, starts: int, subject: str, slot: int) -> Process:
        draws, where = self._draws[provider], self._where(provider, starts)
        data: events.InSession
        match draws.fate(subject):
            case "cancels":
                known_at, data = slot - self._clinic.cancel_notice_slots, events.Cancelled(**where)
            case "early":
                known_at, data = slot - 1, events.Arrived(**where)
            case "on_time":
                known_at, data = slot, events.Arrived(**where)
            case "late" if slot + 1 < self._clinic.slots:
                known_at, data = slot + 1, events.Arrived(late=True, **where)
            case _:
                return  # the session marks the no-show, once it can tell absent from late
        when = draws.just_before(subject, starts, known_at)
        if draws.demand.punctuality and isinstance(data, events.Arrived):
            when = draws.comes_at(subject, starts, slot)
        yield self._agenda.at(max(when, self._agenda.now + 1), Order.ARRIVAL, subject)
        if subject in self._state(provider, starts).expected:
            self._agenda.emit(data, subject)
            self._call_next(self._state(provider, starts))

    def _walk_in(self, provider: str, starts: int, subject: str, when: int) -> Process:
        yield self._agenda.at(when, Order.ARRIVAL, subject)
        self._agenda.emit(events.WalkIn(**self._where(provider, starts)), subject)

    def _session(self, provider: str, starts: int) -> Process:
        agenda, clinic, draws = self._agenda, self._clinic, self._draws[provider]
        tie = (starts % 2**40) << 20 | list(clinic.providers).index(provider)
        if starts - self._slot_seconds > agenda.now:
            yield agenda.at(starts - self._slot_seconds, Order.SLOT, tie)
        slot = max(0, (agenda.resumed_at - starts) // self._slot_seconds + 1)
        while True:
            for subject in draws.walk_ins(starts, slot) if slot < clinic.slots else ():
                when = draws.just_before(subject, starts, slot)
                if when > agenda.resumed_at:
                    agenda.start(self._walk_in(provider, starts, subject, when))
            yield agenda.at(starts + slot * self._slot_seconds, Order.SLOT, tie)
            if not self._open(provider, starts, slot):
                return
            slot += 1

    def _open(self, provider: str, starts: int, slot: int) -> bool:
        """Begin a slot, in overtime if need be. False if the session closes instead."""
        agenda, clinic = self._agenda, self._clinic
        session, where = self._state(provider, starts), self._where(provider, starts)
        for subject, booking in list(session.expected.items()):
            if booking.slot < slot:
                agenda.emit(events.NoShow(**where), subject)
        if slot < clinic.slots:
            question = slot_question(clinic, session, slot, where["session"])
            if agenda.emit(question).id not in agenda.state.questions.open:
                self.decide(question, None)
        elif clinic.demand_of(provider).by_clock:  # a visit under way closes it when it ends
            if slot == clinic.slots and not session.seeing:
                self._close(session)
            return False
        elif visit := next_visit(session, slot, where["session"]):
            agenda.emit(*visit)
        else:
            self._close(session)
            return False
        return True

    def _close(self, session: Session) -> None:
        tally, where = session.tally(self._clinic), self._where(session.provider, session.starts)
        earned = ledger(tally, self._clinic.costs_of(session.provider))
        self._agenda.emit(events.Closed(tally=tally, ledger=earned, **where))

    def _state(self, provider: str, starts: int) -> Session:
        sessions = self._agenda.state.clinic.sessions
        return sessions.get(session_key(provider, starts)) or Session(provider, starts)

    def _where(self, provider: str, starts: int) -> dict[str, Any]:
        return {"provider": provider, "session": local_time(starts, self._agenda.zone)}

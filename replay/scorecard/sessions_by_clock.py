"""Playing a session's observed arrivals again by the clock, each visit with its own length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from math import exp, log

import numpy as np

from bus_schemas.messages import clinic as events
from bus_schemas.messages.clinic import SlotOpened, Tally
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.site.clinic import Clinic
from replay.scorecard.sessions import Decide, SessionPlay, SlotChoice, SlotSeen
from twin.calendar import DAY
from twin.draws import Stream, number_of
from twin.model.clinic_rules import admissions, admit_below, next_visit, slot_question
from twin.model.lengths import lengths
from twin.model.visit_lengths import SAME_MOMENT_SECONDS, SeenPatient, visit_lengths
from twin.state import Draft, State
from twin.state.visits import TimedVisit, tally_by_clock

MIN_KNOWN = 3  # lengths in a session, for their mean to stand in for the others
_LENGTHS = Stream("unknown visit lengths")
_ANSWERS = (events.WalkInAdmitted, events.TurnedAway)
Admit = Callable[[State, Message], Iterable[tuple[events.InSession, str]]]


def keeps_to_slots(patients: Iterable[Sequence[Draft]], clinic: Clinic, starts: datetime) -> bool:
    """Whether every visit began as a slot opened, a slot each, and none is known to have ended."""
    steps = [draft for patient in patients for draft in patient]
    began = [
        d.at - int(starts.timestamp()) for d in steps if isinstance(d.data, events.VisitStarted)
    ]
    on_slots = {seconds for seconds in began if seconds % (60 * clinic.slot_minutes) == 0}
    return len(on_slots) == len(began) and not any(
        isinstance(d.data, events.VisitEnded) for d in steps
    )


class ClockPlay(SessionPlay):
    """One session, in which both sides differ only in whom they admit.

    Requests are answered as slots open. Whenever the provider is free, the next patient is seen,
    booked ones first. `moved` counts staff's visits that this shifts by over a minute, and
    `guessed` those whose length the data does not give.
    """

    def _take(self, patients: Sequence[Sequence[Draft]]) -> None:
        self._timeline: list[tuple[int, Draft]] = []
        self._ready: dict[str, int] = {}  # when each came, or had an appointment if that is later
        self._came: dict[str, int] = {}
        self._seen: list[SeenPatient] = []
        for patient in patients:
            self._take_patient(patient)
        self._lengths = visit_lengths(self._seen)
        known = [each.seconds for each in self._lengths.values() if each.is_known]
        self.guessed = len(self._seen) - len(known)
        self._usual = round(np.mean(known)) if len(known) >= MIN_KNOWN else self._slot_seconds

    def _take_patient(self, patient: Sequence[Draft]) -> None:
        ended = next((d.at for d in patient if isinstance(d.data, events.VisitEnded)), None)
        steps = [draft for draft in patient if not isinstance(draft.data, events.VisitEnded)]
        appointment, news = None, []
        for slot, draft in self._placed(steps):
            data, subject = draft.data, draft.subject or ""
            if isinstance(data, events.Booked):
                appointment = self._opens_at(data.slot)
            if isinstance(data, events.Arrived | events.WalkIn):
                self._came[subject] = draft.at
                self._ready[subject] = max(draft.at, appointment or 0)
            if isinstance(data, events.VisitStarted):
                self._seen.append(
                    SeenPatient(subject, self._came[subject], appointment, draft.at, ended)
                )
            elif isinstance(data, _ANSWERS):
                self._decisions.setdefault(slot, []).append(draft)
            else:
                is_in_time = isinstance(data, events.Arrived) and not data.late
                news.append(
                    (draft.at if is_in_time else min(draft.at, self._opens_at(slot)), draft)
                )
        self._timeline += news

    def as_observed(self, advise: Decide) -> tuple[Tally, list[SlotSeen]]:
        slots = []

        def admit(state: State, question: Message) -> Iterator[tuple[events.InSession, str]]:
            asked, advice = data_of(question, SlotOpened), advise(state, question)
            taken = self._decisions.get(asked.slot, ())
            admits = any(isinstance(draft.data, events.WalkInAdmitted) for draft in taken)
            choice = SlotChoice(admits, advice.serve if advice else "nobody")
            slots.append(SlotSeen(asked, choice, advice))
            for draft in taken:
                assert isinstance(draft.data, _ANSWERS)
                yield draft.data, draft.subject or ""

        tally, began = self._play(admit)
        self.moved = sum(abs(began[s.subject] - s.began) > SAME_MOMENT_SECONDS for s in self._seen)
        return tally, slots

    def under(self, decide: Decide) -> Tally:
        def admit(state: State, question: Message) -> Iterator[tuple[events.InSession, str]]:
            asked = data_of(question, SlotOpened)
            decision = decide(state, question) or admit_below(asked, self._clinic.staff_admit_below)
            return admissions(self._session(state), asked, decision)

        return self._play(admit)[0]

    def _play(self, admit: Admit) -> tuple[Tally, dict[str, int]]:
        """The tally, and when each patient's visit began."""
        state, clinic, due = self._premises(), self._clinic, dict(self._ready)
        visits: dict[str, TimedVisit] = {}
        openings = [(self._opens_at(slot), slot) for slot in range(clinic.slots)]
        now = self._starts_at
        steps: list[tuple[int, Draft | int]] = [*self._timeline, *openings]
        for at, step in sorted(steps, key=lambda each: each[0]):
            if self._session(state).slot >= 0:
                self._see_patients(state, visits, due, now, at)
            now = max(now, at)
            if isinstance(step, Draft):
                state.record(step)
                continue
            asked = slot_question(clinic, self._session(state), step, self._starts)
            for data, subject in admit(state, state.record(Draft(asked, at))):
                due[subject] = max(at, self._came[subject])
                state.record(Draft(data, due[subject], subject))
        self._see_patients(state, visits, due, now, 2**62)
        refused = self._session(state).counts.get("turned_away", 0)
        tally = tally_by_clock(
            list(visits.values()), refused, self._starts_at, clinic, self._provider
        )
        return tally, {subject: visit.began for subject, visit in visits.items()}

    def _see_patients(
        self, state: State, visits: dict[str, TimedVisit], due: dict[str, int], now: int, until: int
    ) -> None:
        """End and begin the visits that fall from `now` through `until`."""
        while (free_at := next((v.ended or 0 for v in reversed(visits.values())), now)) <= until:
            if seeing := self._session(state).seeing:
                ended = events.VisitEnded(provider=self._provider, session=self._starts)
                state.record(Draft(ended, free_at, seeing))
            begins = max(free_at, now)
            slot = min((begins - self._starts_at) // self._slot_seconds, events.LAST_SLOT)
            if not (visit := next_visit(self._session(state), slot, self._starts)):
                return
            data, subject = visit
            if (begins := max(begins, self._came[subject])) > until:
                return
            state.record(Draft(data, begins, subject))
            visits[subject] = TimedVisit(
                data.kind, due[subject], begins, begins + self._length(subject)
            )

    def _length(self, subject: str) -> int:
        """The real length, or else one from the site's distribution that the data allows."""
        at_most, is_known = self._lengths.get(subject, (DAY, False))
        usual = self._clinic.demand_of(self._provider).visit_minutes
        if is_known or usual is None:
            return at_most if is_known else min(at_most, self._usual)
        table = lengths(usual.duration)
        shorter = 1 - exp(-table.hazard(np.array([at_most / DAY]))[0])
        days = table.draw(-log(1 - shorter * _LENGTHS.uniform(number_of(subject))))
        return max(1, min(at_most, round(days * DAY)))

"""Playing a session's observed arrivals again, on the twin's own fold and rules."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from bus_schemas.messages import clinic as events
from bus_schemas.messages.clinic import Serve, SlotDecided, SlotOpened, Tally
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.site.clinic import Clinic
from twin.model.clinic_rules import admit_below, carried_out, next_visit, slot_question
from twin.state import Draft, State
from twin.state.clinic import Session, session_key

Decide = Callable[[State, Message], SlotDecided | None]
_DECISIONS = (events.WalkInAdmitted, events.TurnedAway, events.VisitStarted)
_ENDINGS = (events.VisitStarted, events.VisitEnded, events.TurnedAway)
_CAME = (events.Arrived, events.WalkIn)


class SlotChoice(NamedTuple):
    admit: bool
    serve: Serve


class SlotSeen(NamedTuple):
    question: SlotOpened
    choice: SlotChoice
    advice: SlotDecided | None


class SessionPlay:
    """One session, from each patient's events. `premises` gives a state with nobody in it.

    Every visit takes one slot; `ClockPlay` is for the other sessions. `misfits` counts the patients
    who came and were neither seen nor refused, who are taken not to have come.

    Playing it raises `Impossible` if the events do not add up.
    """

    def __init__(
        self,
        premises: Callable[[], State],
        clinic: Clinic,
        provider: str,
        starts: datetime,
        patients: Iterable[Sequence[Draft]],
    ) -> None:
        self._premises, self._clinic = premises, clinic
        self._provider, self._starts = provider, starts
        self._starts_at, self._slot_seconds = int(starts.timestamp()), 60 * clinic.slot_minutes
        self._news: dict[int, list[Draft]] = {}  # by the slot before whose opening it is known
        self._decisions: dict[int, list[Draft]] = {}
        self.came = self.moved = self.guessed = self.misfits = 0
        self._take([self._finished(patient) for patient in patients])

    def _take(self, patients: Sequence[Sequence[Draft]]) -> None:
        placed = [each for patient in patients for each in self._placed(patient)]
        for slot, draft in sorted(placed, key=lambda each: each[1].at):
            table = self._decisions if isinstance(draft.data, _DECISIONS) else self._news
            table.setdefault(slot, []).append(draft)

    def as_observed(self, advise: Decide) -> tuple[Tally, list[SlotSeen]]:
        """With the decisions that were taken. `advise` is asked at each slot, and not heeded."""
        state, slots = self._premises(), []
        for slot in range(self._clinic.slots):
            question = self._open(state, slot)
            advice = advise(state, question)
            taken = [state.record(draft).data for draft in self._decisions.get(slot, ())]
            kinds = [data.kind for data in taken if isinstance(data, events.VisitStarted)]
            admit = any(isinstance(data, events.WalkInAdmitted) for data in taken)
            choice = SlotChoice(admit, kinds[0] if kinds else "nobody")
            slots.append(SlotSeen(data_of(question, SlotOpened), choice, advice))
        for draft in self._decisions.get(self._clinic.slots, ()):
            state.record(draft)
        return self._session(state).tally(self._clinic), slots

    def under(self, decide: Decide) -> Tally:
        """With other decisions. Where `decide` gives none, the staff rule does."""
        state, clinic = self._premises(), self._clinic
        for slot in range(clinic.slots):
            question = self._open(state, slot)
            asked = data_of(question, SlotOpened)
            decision = decide(state, question) or admit_below(asked, clinic.staff_admit_below)
            for data, subject in carried_out(self._session(state), asked, decision):
                state.record(Draft(data, question.at, subject))
        slot = clinic.slots
        while visit := next_visit(self._session(state), slot, self._starts):
            state.record(Draft(visit[0], self._opens_at(slot), visit[1]))
            slot += 1
        return self._session(state).tally(clinic)

    def _open(self, state: State, slot: int) -> Message:
        for draft in self._news.get(slot, ()):
            state.record(draft)
        asked = slot_question(self._clinic, self._session(state), slot, self._starts)
        return state.record(Draft(asked, self._opens_at(slot)))

    def _finished(self, patient: Sequence[Draft]) -> Sequence[Draft]:
        came = any(isinstance(draft.data, _CAME) for draft in patient)
        self.came += came
        if not came or isinstance(patient[-1].data, _ENDINGS):
            return patient
        self.misfits += 1
        return [draft for draft in patient if isinstance(draft.data, events.Booked)]

    def _placed(self, patient: Sequence[Draft]) -> list[tuple[int, Draft]]:
        """Each event with its slot. All overtime counts as the one slot after the last.

        One who came during a slot and was seen in it counts as in time for it, so that the replay
        has the chance that staff had. A request is answered in its own slot, however late the
        answer was written down.
        """
        last = self._clinic.slots - 1
        booked = [each.data.slot for each in patient if isinstance(each.data, events.Booked)]
        slot, placed = last + 1, []
        for draft in reversed(patient):
            if isinstance(draft.data, events.VisitStarted | events.WalkInAdmitted):
                slot = min(slot, draft.data.slot)
            elif isinstance(draft.data, events.NoShow) and booked:
                slot = min(slot, booked[-1] + 1)  # when absent can be told from late
            else:
                next_to_open = -((self._starts_at - draft.at) // self._slot_seconds)
                slot = min(slot, last, max(0, next_to_open))
            placed.append((slot, draft))
        placed.reverse()
        for index, (_, draft) in enumerate(placed):
            if isinstance(draft.data, events.WalkInAdmitted | events.TurnedAway):
                asked = placed[index - 1][0]
                answer = {"slot": asked} if isinstance(draft.data, events.WalkInAdmitted) else {}
                placed[index] = asked, draft._replace(data=draft.data.model_copy(update=answer))
        return placed

    def _session(self, state: State) -> Session:
        session = state.clinic.sessions.get(session_key(self._provider, self._starts_at))
        return session or Session(self._provider, self._starts_at)

    def _opens_at(self, slot: int) -> int:
        return self._starts_at + slot * self._slot_seconds

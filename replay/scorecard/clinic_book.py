"""Gathering each session's events from a log, and what playing it again showed."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from pydantic_core import from_json, to_json

from bus_schemas.errors import Impossible
from bus_schemas.messages import clinic as events
from bus_schemas.messages.clinic import SlotDecided, SlotOpened, Tally
from bus_schemas.messages.configuration import Configured, Opened
from bus_schemas.messages.envelope import IMPORT, PAYLOADS, Message, Payload, data_of
from bus_schemas.messages.intake import Corrected
from bus_schemas.site.clinic import Clinic
from replay.scorecard.sessions import Decide, SessionPlay, SlotChoice, SlotSeen
from replay.scorecard.sessions_by_clock import ClockPlay, keeps_to_slots
from twin.calendar import DAY
from twin.model.clinic_rules import admit_below
from twin.state import Draft, State
from twin.state.clinic import ledger, session_key

UNPACKED_DAYS = 7

NO_CLINIC = "sessions and prices ([clinic] in the site file)"
NO_TIMES = "times of appointments within the clinic's sessions"
CONTRADICTORY = "their events do not add up"


class Side(NamedTuple):
    ledger: float
    tally: Tally


class PlayedSession(NamedTuple):
    """A session under the agent and under staff.

    `counts` has those of `Agreement` and of `SessionPlay`, and as `foreign` the logged advice that
    the agent's policy does not give again.
    """

    agent: Side
    staff: Side
    counts: Counter[str]


class Result(NamedTuple):
    """`played` is a reason if the session could not be."""

    day: date
    imported: bool
    has_refusals: bool
    played: PlayedSession | str


@dataclass(slots=True)
class _Kept:
    """A session's events by patient, and its agent and logged advice by slot.

    `expected` is what the agent's policy gives for a slot whose advice is still to come.
    """

    provider: str
    starts: datetime
    premises: Configured
    agent: Decide | None = None
    patients: dict[str, list[Draft]] = field(default_factory=dict)
    agents: dict[int, Decide | None] = field(default_factory=dict)
    advice: dict[int, tuple[SlotOpened, SlotDecided]] = field(default_factory=dict)
    expected: dict[int, SlotDecided | None] = field(default_factory=dict)
    heard_at: int = 0
    closed: bool = False
    imported: bool = False
    foreign: int = 0
    packed: bytes = b""

    def pack(self) -> None:
        """Shrink to a few hundred bytes. If a correction comes, the agent is asked again."""
        steps = [
            (d.data.TYPE, d.data, d.at, d.subject) for each in self.patients.values() for d in each
        ]
        self.packed = zlib.compress(to_json(steps))
        self.patients, self.advice, self.expected = {}, {}, {}

    def unpack(self) -> None:
        for kind, data, at, subject in from_json(zlib.decompress(self.packed)):
            draft = Draft(PAYLOADS[kind].model_validate(data), at, subject)
            self.patients.setdefault(subject, []).append(draft)

    def decide(self, state: State, question: Message) -> SlotDecided | None:
        agent = self.agents.get(data_of(question, SlotOpened).slot, self.agent)
        return agent(state, question) if agent else None

    def advise(self, state: State, question: Message) -> SlotDecided | None:
        """The logged advice if it answers this very question, and otherwise fresh advice."""
        slot = data_of(question, SlotOpened)
        return self.advice[slot.slot][1] if self.was_asked(slot) else self.decide(state, question)

    def was_asked(self, slot: SlotOpened) -> bool:
        return slot.slot in self.advice and self.advice[slot.slot][0] == slot

    def empty_state(self) -> State:
        return State(site=self.premises.site, origin=self.premises.origin)


class ClinicBook:
    """Keeps each session's result. A real one may yet be corrected, so its events stay, packed.

    `agent_at` gives the agent that a state names. One that is `on_trial` never ran a session.
    """

    def __init__(self, agent_at: Callable[[State], Decide | None], on_trial: bool) -> None:
        self._agent_at, self._on_trial = agent_at, on_trial
        self._kept: dict[str, _Kept] = {}
        self._results: dict[str, Result | None] = {}
        self._packed: dict[str, _Kept] = {}
        self.has_clinic_data = False
        self._since = self._swept_at = -(2**62)

    def start_at(self, at: int) -> None:
        """Leave out the sessions that begin earlier."""
        self._since, self._results = max(self._since, at), {}

    def see(self, state: State, event: Message) -> None:
        """Take in an event that `state` has folded."""
        data, subject, imported = event.data, event.subject or "", event.source == IMPORT
        if isinstance(data, Opened):
            for each in data.bookings:
                self._note(state, each.data, int(each.time.timestamp()), each.subject, imported)
        elif isinstance(data, Corrected):
            for step in data.was:
                if kept := self._touch(state, step.data):
                    kept.patients.pop(subject, None)
            for step in data.now:
                self._note(state, step.data, int(step.time.timestamp()), subject, imported)
        elif isinstance(data, SlotOpened):
            self._open(state, event, data)
        else:
            self._note(state, data, event.at, subject, imported)
        if state.clock >= self._swept_at + DAY:
            self._sweep(state)

    def advised(self, slot: SlotOpened, advice: SlotDecided) -> None:
        if kept := self._kept.get(session_key(slot.provider, slot.session)):
            kept.advice[slot.slot] = slot, advice
            expected = kept.expected.pop(slot.slot, advice)
            kept.foreign += expected is None or _choice(expected) != _choice(advice)

    def results(self, now: int) -> Iterator[Result]:
        for key, kept in self._kept.items():
            if key not in self._results and _is_over(kept, now):
                self._results[key] = self._result(kept)
        return filter(None, self._results.values())

    def _touch(self, state: State, data: Payload) -> _Kept | None:
        if not isinstance(data, events.InSession):
            return None
        self.has_clinic_data = True
        key = session_key(data.provider, data.session)
        self._results.pop(key, None)
        if key in self._packed:
            self._kept[key] = self._packed.pop(key)
            self._kept[key].unpack()
        elif key not in self._kept:
            starts = data.session.astimezone(state.site.zone)
            self._kept[key] = _Kept(data.provider, starts, state.premises)
        kept = self._kept[key]
        kept.heard_at = state.clock
        if not (kept.closed and kept.agent):
            kept.premises, kept.agent = state.premises, self._agent_at(state)
        return kept

    def _open(self, state: State, question: Message, slot: SlotOpened) -> None:
        if (kept := self._touch(state, slot)) is None:
            return
        kept.agents[slot.slot] = kept.agent
        if not self._acted(kept) and kept.starts.timestamp() >= self._since:
            alone = kept.empty_state()  # all that the replay will show the agent
            key = session_key(slot.provider, slot.session)
            alone.clinic.sessions[key] = state.clinic.session_of(slot)
            kept.expected[slot.slot] = kept.decide(alone, question)

    def _acted(self, kept: _Kept) -> bool:
        return kept.premises.mode == "live" and not self._on_trial

    def _note(self, state: State, data: Payload, at: int, subject: str, imported: bool) -> None:
        if (kept := self._touch(state, data)) is None:
            return
        if isinstance(data, events.Closed):
            kept.closed = True
        else:
            kept.patients.setdefault(subject, []).append(Draft(data, at, subject))
            kept.imported |= imported and not isinstance(data, events.Booked | events.Cancelled)

    def _sweep(self, state: State) -> None:
        self._swept_at = now = state.clock
        for key, kept in list(self._kept.items()):
            if kept.heard_at + UNPACKED_DAYS * DAY <= now and _is_over(kept, now):
                self._results[key] = self._result(self._kept.pop(key))
                if state.origin == "real":
                    kept.pack()
                    self._packed[key] = kept

    def _result(self, kept: _Kept) -> Result | None:
        """`None` if the session is not for this scorecard, or was never held."""
        kinds = {type(step.data) for patient in kept.patients.values() for step in patient}
        was_held = kinds & {events.Arrived, events.WalkIn} or kept.premises.origin == "simulated"
        if kept.starts.timestamp() < self._since or not was_held:
            return None
        clinic = kept.premises.site.clinic
        played: PlayedSession | str
        if clinic is None:
            played = NO_CLINIC
        elif kept.starts.time() not in clinic.session_starts:
            played = NO_TIMES
        elif kept.agent is None:
            return None
        else:
            try:
                played = self._play(kept, clinic)
            except Impossible:
                played = CONTRADICTORY
        return Result(kept.starts.date(), kept.imported, events.TurnedAway in kinds, played)

    def _play(self, kept: _Kept, clinic: Clinic) -> PlayedSession:
        def side(tally: Tally) -> Side:
            return Side(ledger(tally, clinic.costs_of(kept.provider)), tally)

        live, patients = kept.premises.mode == "live", kept.patients.values()
        by_clock = clinic.demand_of(kept.provider).by_clock or not keeps_to_slots(
            patients, clinic, kept.starts
        )
        play = (ClockPlay if by_clock else SessionPlay)(
            kept.empty_state, clinic, kept.provider, kept.starts, patients
        )
        observed, seen = play.as_observed(kept.advise)
        counts = Counter(came=play.came, misfits=play.misfits, foreign=kept.foreign)
        counts.update(by_clock=by_clock, moved=play.moved, guessed=play.guessed)
        for each in seen:
            if each.advice:
                rule = admit_below(each.question, clinic.staff_admit_below)
                counts["asked_again"] += not kept.was_asked(each.question)
                counts.update(
                    _compared(each, _choice(each.advice), _choice(rule) if live else each.choice)
                )
        agent = observed if self._acted(kept) else play.under(kept.decide)
        staff = play.under(lambda *_: None) if live else observed
        return PlayedSession(side(agent), side(staff), counts)


def _is_over(kept: _Kept, now: int) -> bool:
    return kept.closed or kept.starts.timestamp() + DAY < now


def _choice(decision: SlotDecided) -> SlotChoice:
    return SlotChoice(decision.admit, decision.serve)


def _compared(slot: SlotSeen, agent: SlotChoice, staff: SlotChoice) -> Iterator[str]:
    yield "slots"
    if agent == staff:
        yield "same_decision"
    if slot.question.requests and agent.admit == staff.admit:
        yield "both_admit" if agent.admit else "both_refuse"
    elif slot.question.requests:
        yield "only_agent_admits" if agent.admit else "only_staff_admit"

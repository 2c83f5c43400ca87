"""The admitter against staff: how often they agree, and whose ledger is the better."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from pydantic import BaseModel

from agents.models import ModelStore
from agents.policy import answer
from agents.roster import policy
from bus_schemas.errors import Impossible
from bus_schemas.messages import clinic as events
from bus_schemas.messages.clinic import Serve, SlotDecided, SlotOpened, Tally
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.site.clinic import Clinic
from replay.scorecard.findings import Answers, Row, Score, Verdict, part_of, verdict_on
from replay.scorecard.sessions import Replayed
from twin.clinic_rules import admit_below
from twin.estimates import Estimate, mean_in_blocks
from twin.state import State
from twin.state.clinic import ledger, session_key
from twin.verdict import check_action

MIN_DAYS = 5
_DECIDED = (events.WalkInAdmitted, events.TurnedAway, events.VisitStarted)


class Agreement(BaseModel):
    """Slots by what each side chose. Only a slot with a request has an admission to decide."""

    slots: int = 0
    same_decision: int = 0
    both_admit: int = 0
    both_refuse: int = 0
    only_agent_admits: int = 0
    only_staff_admit: int = 0


class MeanSession(BaseModel):
    """The ledger of an average session, and what it charged for."""

    ledger: float
    tally: dict[str, float]


class DayGain(BaseModel):
    date: date
    sessions: int
    gain: float


class Replay(BaseModel):
    """The same arrivals under the side that did not decide. `gain` is the agent's, a session."""

    session: MeanSession
    gain: Estimate | None
    days: list[DayGain]


class AdmitterScore(Score):
    """`decided_by` ran the sessions that were observed; `estimated` plays the other side."""

    decided_by: str = "staff"
    sessions: int = 0
    missing: list[str] = []
    agreement: Agreement | None = None
    observed: MeanSession | None = None
    estimated: Replay | None = None

    def _rows(self) -> Iterator[Row]:
        live = self.decided_by == "agent"
        if self.observed:
            yield Row(measure="Sessions scored", value=f"{self.sessions:,}")
            measure = f"Ledger a session, as run by {'the agent' if live else 'staff'}"
            yield Row(measure=measure, value=f"{self.observed.ledger:,.2f}")
        if slots := self.agreement:
            staff = "the staff rule" if live else "staff"
            agreed = slots.both_admit + slots.both_refuse
            asked = agreed + slots.only_agent_admits + slots.only_staff_admit
            for measure, count, among in (
                (f"Slots with the same decision as {staff}", slots.same_decision, slots.slots),
                ("Slots with a request, same answer to it", agreed, asked),
            ):
                basis = "estimate" if live else "observed"
                yield Row(measure=measure, value=part_of(count, among), basis=basis)
        if self.estimated:
            measure = (
                f"Ledger a session, replayed under {'the staff rule' if live else 'the agent'}"
            )
            value = f"{self.estimated.session.ledger:,.2f}"
            yield Row(measure=measure, value=value, basis="estimate")
            if gain := self.estimated.gain:
                yield Row(
                    measure="The agent's gain a session", value=f"{gain:+.2f}", basis="estimate"
                )


class _Choice(NamedTuple):
    admit: bool = False
    serve: Serve = "nobody"


@dataclass(slots=True)
class _Running:
    """A session under way. The three tables are by slot."""

    replayed: Replayed
    live: bool
    questions: dict[int, SlotOpened] = field(default_factory=dict)
    advice: dict[int, _Choice] = field(default_factory=dict)
    staff: dict[int, _Choice] = field(default_factory=dict)
    first_choice: _Choice | None = None


class _Closed(NamedTuple):
    day: date
    observed: float
    replayed: float


class AdmitterScorer:
    """Plays every session a second time: under the agent, or in live mode under the staff rule."""

    def __init__(self, models: ModelStore) -> None:
        self._models = models
        self._running: dict[str, _Running] = {}
        self._closed: list[_Closed] = []
        self._live = False
        self._observed: Counter[str] = Counter()
        self._replayed: Counter[str] = Counter()
        self._agreement = Agreement()
        self._seen: set[type[events.InSession]] = set()
        self._partial = 0

    def see(self, state: State, event: Message, counts: bool) -> None:
        """Take in an event that `state` has folded. Sessions begin only while it `counts`."""
        data, clinic = event.data, state.site.clinic
        if not isinstance(data, events.InSession):
            return
        self._seen.add(type(data))
        if clinic is None:
            return
        key = session_key(data.provider, data.session)
        if (
            isinstance(data, SlotOpened)
            and data.slot == 0
            and counts
            and "admitter" in state.agents
        ):
            self._running[key] = _Running(Replayed(state, clinic, data), state.mode == "live")
        running = self._running.get(key)
        if running is None:
            return
        if isinstance(data, SlotOpened):
            self._open(state, clinic, running, event)
        elif isinstance(data, events.Closed):
            self._close(clinic, self._running.pop(key), event)
        elif not isinstance(data, _DECIDED):
            running.replayed.follow(event)
        elif not running.live and not isinstance(data, events.TurnedAway):
            so_far = running.staff.get(data.slot, _Choice())
            if isinstance(data, events.VisitStarted):
                running.staff[data.slot] = so_far._replace(serve=data.kind)
            else:
                running.staff[data.slot] = so_far._replace(admit=True)

    def advised(self, question: Message, action: Message) -> None:
        slot, advice = data_of(question, SlotOpened), data_of(action, SlotDecided)
        if running := self._running.get(session_key(slot.provider, slot.session)):
            running.advice[slot.slot] = _Choice(advice.admit, advice.serve)

    def _open(self, state: State, clinic: Clinic, running: _Running, event: Message) -> None:
        slot = data_of(event, SlotOpened)
        running.questions[slot.slot] = slot
        view, question = running.replayed.ask(state, event)
        decision = None
        if running.live:
            rule = admit_below(slot, clinic.staff_admit_below)
            running.staff[slot.slot] = _Choice(rule.admit, rule.serve)
        else:
            decision = self._agent_on(view, question)
        asked = data_of(question, SlotOpened)
        running.replayed.decide(question, decision or admit_below(asked, clinic.staff_admit_below))

    def _agent_on(self, state: State, question: Message) -> SlotDecided | None:
        """The agent's decision, unless the twin would have fallen back on the staff rule."""
        setup = state.agents.get("admitter")
        if setup is None:
            return None
        model = self._models.load(setup.model) if setup.model else None
        action = policy("admitter", setup.policy).decide(state, question, model)
        try:
            check_action(state, question, answer("admitter", question, action))
        except Impossible:
            return None
        return action if isinstance(action, SlotDecided) else None

    def _close(self, clinic: Clinic, running: _Running, event: Message) -> None:
        closed = data_of(event, events.Closed)
        if running.replayed.slots_played != clinic.slots:
            self._partial += 1
            return
        tally = running.replayed.close(event)
        replayed = ledger(tally, clinic.costs_of(closed.provider))
        self._live = running.live
        self._closed.append(_Closed(closed.session.date(), closed.ledger, replayed))
        self._observed.update(dict(closed.tally))
        self._replayed.update(dict(tally))
        slots = self._agreement
        for slot, advice in running.advice.items():
            staff = running.staff.get(slot, _Choice())
            slots.slots += 1
            slots.same_decision += advice == staff
            if running.questions[slot].requests:
                slots.both_admit += advice.admit and staff.admit
                slots.both_refuse += not (advice.admit or staff.admit)
                slots.only_agent_admits += advice.admit and not staff.admit
                slots.only_staff_admit += staff.admit and not advice.admit

    def score(self, state: State, answers: Answers) -> AdmitterScore | None:
        if not (self._seen or "admitter" in state.agents):
            return None
        if not self._closed:
            summary = "Not enough evidence: no session has closed yet."
            return AdmitterScore(verdict="not_enough_evidence", summary=summary, answers=answers)
        count, sign = len(self._closed), -1 if self._live else 1
        gains = [(each.day, sign * (each.replayed - each.observed)) for each in self._closed]
        gain = mean_in_blocks(gains, MIN_DAYS)
        days: dict[date, DayGain] = {}
        for day, amount in gains:
            so_far = days.setdefault(day, DayGain(date=day, sessions=0, gain=0))
            so_far.sessions += 1
            so_far.gain += amount
        verdict = verdict_on(gain)
        return AdmitterScore(
            verdict=verdict,
            summary=_summary(verdict, gain, count),
            answers=answers,
            decided_by="agent" if self._live else "staff",
            sessions=count,
            agreement=self._agreement.model_copy(),
            observed=_mean(sum(each.observed for each in self._closed), self._observed, count),
            estimated=Replay(
                session=_mean(sum(each.replayed for each in self._closed), self._replayed, count),
                gain=gain,
                days=list(days.values()),
            ),
        )


def _mean(earned: float, tally: Counter[str], sessions: int) -> MeanSession:
    items = {item: tally[item] / sessions for item in Tally.model_fields}
    return MeanSession(ledger=earned / sessions, tally=items)


def _summary(verdict: Verdict, gain: Estimate | None, sessions: int) -> str:
    if gain is None:
        return f"Not enough evidence: an interval needs sessions on {MIN_DAYS} days."
    if verdict == "same":
        return f"Same as staff: the ledger is equal over {sessions:,} sessions."
    words = {"better": "Better than staff", "worse": "Worse than staff"}
    return (
        f"{words.get(verdict, 'Not enough evidence')}: "
        f"a gain of {gain:+.2f} a session, over {sessions:,} sessions."
    )

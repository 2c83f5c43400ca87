"""The admitter against staff: how often they agree, and whose ledger is the better."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from math import fsum
from statistics import pstdev

from pydantic import BaseModel

from agents.models import Model
from agents.policy import Policy, answer
from bus_schemas.errors import Impossible
from bus_schemas.messages.clinic import SlotDecided, Tally
from bus_schemas.messages.envelope import Message
from replay.scorecard.clinic_book import (
    NO_CLINIC,
    NO_TIMES,
    ClinicBook,
    PlayedSession,
    Result,
    Side,
)
from replay.scorecard.findings import (
    AgentScore,
    Answers,
    Basis,
    Row,
    Verdict,
    days_to_verdict,
    how_much_longer,
    part_of,
    verdict_on,
)
from twin.confidence_sequence import RunningMean
from twin.estimates import Estimate
from twin.history import History
from twin.state import State
from twin.verdict import check_action

MAX_FOREIGN_SHARE = 0.02  # of sessions; an erased patient leaves some that differ
MAX_MISFIT_SHARE = 0.1  # of the patients who came

_NO_REFUSALS = "refused walk-ins"
_LACKS = {
    "times": NO_TIMES,
    "providers": "providers",
    "visit_times": "times of arrivals and visits",
}


class Agreement(BaseModel):
    """Slots by what each side chose. Only a slot with a request has an admission to decide.

    In `asked_again` of them no advice was logged for the slot as it is now known.
    """

    slots: int = 0
    asked_again: int = 0
    same_decision: int = 0
    both_admit: int = 0
    both_refuse: int = 0
    only_agent_admits: int = 0
    only_staff_admit: int = 0


class MeanSession(BaseModel):
    """The ledger of an average session, and what it charged for."""

    basis: Basis
    ledger: float
    tally: dict[str, float]


class DayGain(BaseModel):
    date: date
    sessions: int
    gain: float


class ReplayedLedgers(BaseModel):
    """The same arrivals under both sides. `gain` is the agent's, a session."""

    agent: MeanSession
    staff: MeanSession
    gain: Estimate | None
    days: list[DayGain]


class AdmitterScore(AgentScore):
    """`missing` names what the data must have before there can be a figure."""

    sessions: int = 0
    against_staff_rule: bool = False  # in live mode, where staff decide nothing
    missing: list[str] = []
    agreement: Agreement | None = None
    estimated: ReplayedLedgers | None = None

    def _rows(self) -> Iterator[Row]:
        replay, by_rule = self.estimated, self.against_staff_rule
        staff = "the staff rule" if by_rule else "staff"
        if replay and replay.gain:
            measure = "The agent's gain a session, in the site file's prices"
            yield Row.of(measure, replay.gain, "+.2f", "estimate")
        if self.sessions:
            yield Row.of("Sessions scored", self.sessions, ",")
        if slots := self.agreement:
            basis: Basis = "estimate" if by_rule or slots.asked_again else "observed"
            agreed = slots.both_admit + slots.both_refuse
            asked = agreed + slots.only_agent_admits + slots.only_staff_admit
            measure = f"Slots with the same decision as {staff}"
            yield Row.part(measure, slots.same_decision, slots.slots, basis)
            yield Row.part("Slots with a walk-in, and the same answer", agreed, asked, basis)
        if replay:
            for name, side in ((staff, replay.staff), ("the agent", replay.agent)):
                how = "as run by" if side.basis == "observed" else "replayed under"
                yield Row.of(f"Ledger a session, {how} {name}", side.ledger, ",.2f", side.basis)
                measure = f"Walk-ins turned away a session, {how} {name}"
                yield Row.of(measure, side.tally["turned_away"], ".2f", side.basis)


def decision(
    policy: Policy, model: Model | None, state: State, question: Message
) -> SlotDecided | None:
    """The agent's decision, unless the twin would have fallen back on the staff rule."""
    action = policy.decide(state, question, model)
    try:
        check_action(state, question, answer("admitter", question, action))
    except Impossible:
        return None
    return action if isinstance(action, SlotDecided) else None


def admitter_score(
    book: ClinicBook, state: State, history: History, answers: Answers, on_trial: bool
) -> AdmitterScore:
    sessions: list[tuple[date, PlayedSession]] = []
    left_out: Counter[str] = Counter()
    missing: dict[str, None] = {}
    results = list(book.results(state.clock))
    # An extract and the live feed are two sources, and either may leave refusals out.
    refusing = {each.imported for each in results if each.has_refusals or state.origin != "real"}
    for result in results:
        if lacking := _lacking(result, history, result.imported in refusing):
            missing |= dict.fromkeys(lacking)
            left_out[f"the data lacks {'; '.join(lacking)}"] += 1
        elif isinstance(result.played, str):
            left_out[result.played] += 1
        elif history.was_quiet(result.day):
            left_out["the feed was quiet"] += 1
        else:
            sessions.append((result.day, result.played))
    score = AdmitterScore(
        verdict="not_enough_evidence",
        summary="Not enough evidence: there is no session to score yet.",
        answers=answers,
        against_staff_rule=state.mode == "live",
        notes=[f"{count:,} sessions are left out: {why}." for why, count in left_out.items()],
    )
    if sessions:
        _judge(score, sessions, state, on_trial)
    elif missing:
        score.verdict, score.missing, score.notes = "not_scored", list(missing), []
        score.summary = f"No figure: the data lacks {'; '.join(missing)}."
    return score


def _lacking(result: Result, history: History, records_refusals: bool) -> list[str]:
    lacks = history.appointments_lack() if result.imported else ()
    lacking = [words for name, words in _LACKS.items() if name in lacks]
    if not records_refusals:
        lacking.append(_NO_REFUSALS)
    if isinstance(result.played, str) and result.played in (NO_TIMES, NO_CLINIC):
        lacking.append(result.played)
    return list(dict.fromkeys(lacking))


def _judge(
    score: AdmitterScore,
    sessions: Sequence[tuple[date, PlayedSession]],
    state: State,
    on_trial: bool,
) -> None:
    counts = sum((played.counts for _, played in sessions), Counter[str]())
    foreign = sum(played.counts["foreign"] > 0 for _, played in sessions)
    score.sessions, score.verdict = len(sessions), "not_scored"
    if counts["slots"]:
        score.agreement = Agreement(**{name: counts[name] for name in Agreement.model_fields})
    if foreign > max(1, MAX_FOREIGN_SHARE * len(sessions)):
        score.summary = (
            f"No figure: in {foreign:,} sessions the logged advice is not what the policy that the "
            "log names gives for them, so a replay would score another agent."
        )
    elif counts["misfits"] > MAX_MISFIT_SHARE * counts["came"]:
        score.summary = (
            f"No figure: {part_of(counts['misfits'], counts['came'])} patients who came have no "
            "visit or refusal on record."
        )
    else:
        live = score.against_staff_rule
        gain, seen = _gain(sessions), (live and not on_trial, not (live or counts["moved"]))
        score.estimated = _replay(sessions, gain.interval, *seen)
        score.verdict, score.days_to_verdict = verdict_on(gain.interval), days_to_verdict(gain)
        score.summary = _summary(score.verdict, score.estimated, len(sessions))
        score.summary += how_much_longer(gain)
        if foreign:
            score.notes.append(
                f"In {foreign:,} sessions the policy does not repeat the logged advice."
            )
        if state.origin == "real":
            score.notes.append(
                "The gain is in the prices of your site file. It takes the same patients to come "
                "whatever is decided."
            )
        if state.origin == "real" and counts["by_clock"]:
            known = f"all but {counts['guessed']:,} visits" if counts["guessed"] else "every visit"
            score.notes.append(
                f"{counts['by_clock']:,} sessions are replayed by the clock. Both sides call the "
                f"next patient as soon as the provider is free, which moves {counts['moved']:,} "
                f"of staff's visits. The data gives the length of {known}."
            )


def _gain(sessions: Sequence[tuple[date, PlayedSession]]) -> RunningMean:
    days, gains = zip(
        *sorted((day.toordinal(), each.agent.ledger - each.staff.ledger) for day, each in sessions),
        strict=True,
    )
    # Most sessions gain much the same and a few lose a lot, so a short trial looks too certain.
    unseen = pstdev(played.staff.ledger for _, played in sessions) * any(gains)
    return RunningMean.of(days, gains, 1, unseen)


def _replay(
    sessions: Sequence[tuple[date, PlayedSession]],
    gain: Estimate | None,
    agent_seen: bool,
    staff_seen: bool,
) -> ReplayedLedgers:
    gains = sorted((day, played.agent.ledger - played.staff.ledger) for day, played in sessions)
    days: dict[date, DayGain] = {}
    for day, amount in gains:
        so_far = days.setdefault(day, DayGain(date=day, sessions=0, gain=0))
        so_far.sessions += 1
        so_far.gain += amount
    return ReplayedLedgers(
        agent=_mean([played.agent for _, played in sessions], agent_seen),
        staff=_mean([played.staff for _, played in sessions], staff_seen),
        gain=gain,
        days=list(days.values()),
    )


def _mean(sides: Sequence[Side], observed: bool) -> MeanSession:
    return MeanSession(
        basis="observed" if observed else "estimate",
        ledger=fsum(side.ledger for side in sides) / len(sides),
        tally={
            item: sum(
                getattr(side.tally, item.replace("overtime_slots", "overtime")) for side in sides
            )
            / len(sides)
            for item in Tally.model_fields
        },
    )


def _summary(verdict: Verdict, replay: ReplayedLedgers, sessions: int) -> str:
    if replay.gain is None:
        return f"Not enough evidence yet, after {sessions:,} sessions."
    if verdict == "same":
        return f"Same as staff: the ledger is equal over {sessions:,} sessions."
    words = {"better": "Better than staff", "worse": "Worse than staff, so do not take its advice"}
    own, staff = (side.tally["turned_away"] for side in (replay.agent, replay.staff))
    how = "as many" if f"{own:.2f}" == f"{staff:.2f}" else "more" if own > staff else "fewer"
    return (
        f"{words.get(verdict, 'Not enough evidence to tell it from staff')}: an estimated gain of "
        f"{replay.gain:+.2f} a session in the site file's prices, over {sessions:,} sessions. "
        f"It turns away {how} walk-ins: {own:.2f} a session, against {staff:.2f}."
    )

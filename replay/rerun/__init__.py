"""Asking a log's questions again, and comparing the answers with those on record."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any, NamedTuple

from agents.models import ModelStore
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.actions import Action, Challenged, Declined, Lapsed, Question, Settled
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.redaction import Redacted
from bus_schemas.site.agents import CHALLENGER, Player
from replay.log import EventLog
from replay.log.backup import intact_since, redactions
from replay.rerun.differences import FieldDifference, differences, in_reasons_only, state_behind
from replay.rerun.options import AgentLineup, Releases, ReplayOptions
from replay.respond import challenge, decide
from replay.scorecard import scorecard
from twin.calendar import ONE_DAY, instant
from twin.state import State
from twin.state.questions import REMEMBERED_LAPSES

STEP_EVENTS = 2000  # of the progress bar


@dataclass
class Count:
    """A player's questions. The `lapsed` had no answer in time, so there is none to compare.

    Of the `changed`, those with `reasons_only` would still have led to the same thing being done.
    Those with `other_release` were first answered by another release of the policy.
    """

    same: int = 0
    changed: int = 0
    reasons_only: int = 0
    lapsed: int = 0
    other_release: int = 0


@dataclass(order=True)
class Stretch:
    first_seq: int
    last_seq: int
    since: date
    through: date


@dataclass
class Change:
    """An answer that is not the one on record. `seq` and `time` are its question's.

    `releases` is set if the policy's release on record is not the one that answered now.
    """

    seq: int
    time: datetime
    question: str
    agent: Player
    differences: list[FieldDifference]
    reasons_only: bool
    releases: Releases | None = None


@dataclass
class Replay:
    """What a replay found. The `skipped` questions lie in an `inexact` stretch of the log,
    or in one that is so for their agent alone: `planner_inexact` or `delay_inexact`.

    `scorecard` has each figure on record and in the replay, if anything changed.
    """

    agents: dict[Player, Count] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    state_at_first_change: dict[str, Any] | None = None
    inexact: list[Stretch] = field(default_factory=list)
    planner_inexact: list[Stretch] = field(default_factory=list)
    delay_inexact: list[Stretch] = field(default_factory=list)
    skipped: int = 0
    scorecard: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)


def span(log: EventLog, since: date | None, until: date | None) -> tuple[int, int]:
    """The `seq` just before the first of some local days, and the last `seq` of the last."""
    head = log.head
    if not head:
        raise BadInput(f"the log {log.path} has no events")
    zone = log.state(1).site.zone
    after = log.seq_at(instant(since, zone) - 1) if since else 0
    through = log.seq_at(instant(until + ONE_DAY, zone) - 1) if until and until < date.max else head
    if after >= through:
        days = _stretch(log, 1, head)
        raise BadInput(f"no event is in that range: the log runs {days.since} to {days.through}")
    return after, min(through, head)


def rerun(
    log: EventLog, models: ModelStore, trial: ReplayOptions, progress: Progress = quietly
) -> Replay:
    """Replay a log. Each question is put to the state that the log gives, whatever was answered."""
    after, through = span(log, trial.since, trial.until)
    state, cast = log.state(after), AgentLineup(models, trial, progress)
    inexact = [_stretch(log, each.inexact_from, each.inexact_through) for each in redactions(log)]
    found = Replay(inexact=_merged(inexact, after, through))

    def learnt_from(until: Callable[[Redacted], int | None]) -> list[Stretch]:
        ends = ((each.inexact_through, until(each) or 0) for each in redactions(log))
        return _merged([_stretch(log, a + 1, b) for a, b in ends if b > a], after, through)

    found.planner_inexact = learnt_from(lambda each: each.planner_through)
    found.delay_inexact = learnt_from(lambda each: each.delay_through)
    rerun = _Rerun(cast, trial.tolerance, found)
    for step in progress(range(after, through, STEP_EVENTS), "Replaying"):
        for event in log.fold(state, min(step + STEP_EVENTS, through)):
            rerun.see(state, event)
    cast.require_all_played()
    if rerun.replaced:
        sides = (
            (log.events(through=through), None),
            (rerun.with_changes(log.events(through=through)), cast.admitter),
        )
        before, now = (
            scorecard(events, models, intact_since(log, trial.since), admitter=admitter).figures()
            for events, admitter in progress(sides, "Scoring")
        )
        rerun.found.scorecard = {name: (before.get(name), now.get(name)) for name in before | now}
    return rerun.found


class _Answered(NamedTuple):
    question: Message
    action: Action
    behind: dict[str, Any] | None
    releases: Releases | None


class _Rerun:
    """Answers each question as it comes, and keeps the answer until the logged one follows."""

    def __init__(self, cast: AgentLineup, tolerance: float, found: Replay) -> None:
        self._cast, self._tolerance, self.found = cast, tolerance, found
        self._actions: dict[str, _Answered] = {}  # by the id of their question
        self._challenges: dict[str, _Answered] = {}
        self._unsettled: Message | None = None
        self.replaced: dict[int | None, Action] = {}  # by the `seq` of the logged action

    def see(self, state: State, event: Message) -> None:
        data = event.data
        if event.id in state.questions.open:
            self._ask(state, event)
        elif isinstance(data, Action):
            self._unsettled = event
        elif isinstance(data, Settled):
            action = self._unsettled if data.outcome in ("applied", "shadowed") else None
            if action and (answered := self._actions.pop(action.cause or "", None)):
                role = data_of(answered.question, Question).ASKS
                if self._differs(role, data_of(action, Action), answered):
                    self.replaced[action.seq] = answered.action
        elif isinstance(data, Lapsed):
            if answered := self._actions.pop(event.cause or "", None):
                self._count(data_of(answered.question, Question).ASKS).lapsed += 1
        elif isinstance(data, Challenged) and event.cause in self._challenges:
            self._differs(CHALLENGER, data.action, self._challenges.pop(event.cause))

    def with_changes(self, events: Iterator[Message]) -> Iterator[Message]:
        for event in events:
            action = self.replaced.get(event.seq)
            yield (
                event.model_copy(update={"type": action.TYPE, "data": action}) if action else event
            )

    def _ask(self, state: State, question: Message) -> None:
        role = data_of(question, Question).ASKS
        inexact = self.found.inexact + self.found.planner_inexact * (role == "planner")
        inexact += self.found.delay_inexact * (role == "delay")
        if any(each.first_seq <= state.seq <= each.last_seq for each in inexact):
            self.found.skipped += 1
            return
        behind = None if self.found.changes else state_behind(state, question)
        played = self._cast.acting(role, state)
        try:
            action = decide(*played, state, question)
        except Exception as error:  # it may have failed on the day too, and the question lapsed
            action = Declined(reason=f"it raised {type(error).__name__}: {error}"[:500])
        releases = self._cast.releases(role, state.agents[role], played[0])
        self._actions[question.id] = _Answered(question, action, behind, releases)
        if setup := state.agents[role].challenger:
            played = self._cast.logged(role, setup)
            action = challenge(*played, state, question)
            releases = self._cast.releases(role, setup, played[0])
            self._challenges[question.id] = _Answered(question, action, behind, releases)
            if len(self._challenges) > len(state.questions.open) + REMEMBERED_LAPSES:
                del self._challenges[next(iter(self._challenges))]

    def _differs(self, player: Player, recorded: Action, answered: _Answered) -> bool:
        question, count = answered.question, self._count(player)
        found = differences(recorded, answered.action, self._tolerance)
        if not found:
            count.same += 1
            return False
        count.changed += 1
        if not self.found.changes:
            self.found.state_at_first_change = answered.behind
        minor = in_reasons_only(recorded, found)
        count.reasons_only += minor
        count.other_release += answered.releases is not None
        asked = question.seq or 0, question.time, question.type
        self.found.changes.append(Change(*asked, player, found, minor, answered.releases))
        return True

    def _count(self, player: Player) -> Count:
        return self.found.agents.setdefault(player, Count())


def _stretch(log: EventLog, first: int, last: int) -> Stretch:
    since, through = (next(log.events(seq - 1)).time.date() for seq in (first, last))
    return Stretch(first, last, since, through)


def _merged(stretches: list[Stretch], after: int, through: int) -> list[Stretch]:
    """Those that touch a span of the log, with overlaps joined."""
    merged: list[Stretch] = []
    for each in sorted(stretches):
        if merged and each.first_seq <= merged[-1].last_seq:
            last = max(merged[-1], each, key=lambda stretch: stretch.last_seq)
            merged[-1] = replace(merged[-1], last_seq=last.last_seq, through=last.through)
        else:
            merged.append(each)
    return [each for each in merged if each.last_seq > after and each.first_seq <= through]

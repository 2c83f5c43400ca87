"""The agents against what happened, from one pass over a log."""

from collections.abc import Iterable
from datetime import date

from pydantic import BaseModel

from agents.models import ModelStore
from bus_schemas.messages.actions import Declined, Lapsed, Question, Settled
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.premises import Mode, Origin
from bus_schemas.site.agents import ROLES, Role
from replay.scorecard.admitter import AdmitterScore, AdmitterScorer
from replay.scorecard.delay import DelayScore, DelayScorer
from replay.scorecard.findings import Answers, Score
from replay.scorecard.planner import PlannerScore, PlannerScorer
from twin.calendar import local_day
from twin.history import History
from twin.state import State

MAX_REASONS = 10


class Scorecard(BaseModel):
    """The advice given from `since` through `through`. An agent that the site lacks is `None`."""

    site: str
    origin: Origin
    mode: Mode
    since: date | None
    through: date | None
    policies: dict[Role, list[str]]
    notes: list[str]
    admitter: AdmitterScore | None
    delay: DelayScore | None
    planner: PlannerScore | None

    def scores(self) -> dict[Role, Score]:
        return {role: score for role in ROLES if (score := getattr(self, role))}

    def figures(self) -> dict[str, float | None]:
        """The main figures by name, for setting two scorecards side by side."""
        figures: dict[str, float | None] = {}
        if self.admitter:
            replay = self.admitter.estimated
            gain = replay.gain if replay else None
            figures["admitter: gain a session"] = gain.value if gain else None
        if self.delay:
            for name in ("auc", "brier", "calibration_error", "wait_error_days", "coverage"):
                figures[f"delay: {name.replace('_', ' ')}"] = getattr(
                    self.delay.predictor, name, None
                )
        if self.planner:
            errors = self.planner.total.errors if self.planner.total else None
            figures["planner: forecast error"] = errors.forecast if errors else None
            figures["planner: coverage"] = errors.coverage if errors else None
            advice = self.planner.advice
            figures["planner: patients to remove"] = advice.patients if advice else 0
        return figures


def scorecard(
    events: Iterable[Message], models: ModelStore, since: date | None = None
) -> Scorecard:
    """Score a log from its first event on, or only the advice from the day `since`."""
    scorer = Scorer(models, since)
    for event in events:
        scorer.see(event)
    return scorer.card()


class Scorer:
    """Takes a log one event at a time, and gives its scorecard at any point.

    It keeps a few numbers for each session, prediction and forecast, and no events. Advice that
    was carried out and advice that was not cannot be pooled, so a change of mode starts afresh.
    """

    def __init__(self, models: ModelStore, since: date | None = None) -> None:
        self._models, self._since = models, since or date.min
        self._state, self._history = State(), History()
        self._mode_changed = False
        self._start()

    def _start(self) -> None:
        self._admitter = AdmitterScorer(self._models)
        self._delay, self._planner = DelayScorer(), PlannerScorer()
        self._answers = {role: Answers() for role in ROLES}
        self._policies: dict[Role, dict[str, None]] = {}
        self._first_day: date | None = None

    def see(self, event: Message) -> None:
        state, data = self._state, event.data
        if isinstance(data, Settled | Lapsed):
            self._conclude(event)
        mode = state.mode
        state.apply(event)
        if state.mode != mode and self._first_day:
            self._mode_changed = True
            self._start()
        self._history.see(event)
        counts = event.time.date() >= self._since
        self._admitter.see(state, event, counts)
        if isinstance(data, Question) and counts and event.id in state.questions.open:
            self._first_day = self._first_day or event.time.date()
            self._answers[data.ASKS].asked += 1
            self._policies.setdefault(data.ASKS, {})[state.agents[data.ASKS].policy] = None

    def _conclude(self, event: Message) -> None:
        """Note how a question ends, before the fold forgets it."""
        state, data = self._state, event.data
        action = state.questions.unsettled if isinstance(data, Settled) else None
        question = state.questions.open.get((action or event).cause or "")
        if question is None or question.time.date() < self._since:
            return
        role = data_of(question, Question).ASKS
        answers = self._answers[role]
        if isinstance(data, Lapsed):
            answers.lapsed += 1
        elif action is None or data_of(event, Settled).outcome not in ("applied", "shadowed"):
            return
        elif isinstance(action.data, Declined):
            reason = action.data.reason
            if reason not in answers.declined and len(answers.declined) >= MAX_REASONS:
                reason = "another reason"
            answers.declined[reason] = answers.declined.get(reason, 0) + 1
        else:
            answers.advised += 1
            if role == "admitter":
                self._admitter.advised(question, action)
            elif role == "delay":
                self._delay.advised(state, question, action)
            else:
                self._planner.advised(state, self._history, action)

    def card(self) -> Scorecard:
        state = self._state
        answers = {role: each.model_copy(deep=True) for role, each in self._answers.items()}
        notes = []
        if state.origin == "simulated":
            notes.append("This hospital is simulated: nothing here is evidence about a real one.")
        if self._mode_changed:
            notes.append(f"Only the advice since the change to {state.mode} mode is scored.")
        return Scorecard(
            site=state.site.name,
            origin=state.origin,
            mode=state.mode,
            since=self._first_day,
            through=local_day(state.clock - 1, state.site.zone) if state.seq else None,
            policies={role: list(names) for role, names in self._policies.items()},
            notes=notes,
            admitter=self._admitter.score(state, answers["admitter"]),
            delay=self._delay.score(state, self._history, answers["delay"]),
            planner=self._planner.score(state, self._history, answers["planner"]),
        )

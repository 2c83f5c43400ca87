"""The agents against what happened, from one pass over a log."""

from collections.abc import Iterable
from datetime import date

from agents.models import ModelStore
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.actions import Action, Challenged, Settled
from bus_schemas.messages.configuration import Mode, Origin
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.intake import ClockSetBack
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.site.agents import CHALLENGER
from replay.respond import parts
from replay.scorecard.findings import AGENT_NAMES
from replay.scorecard.look_back import Agent
from replay.scorecard.panel import AgentScores, Panel
from twin.calendar import instant, local_day
from twin.history import History
from twin.state import State

REMEMBERED_QUESTIONS = 10_000  # a challenger may answer after the question has closed


class Scorecard(AgentScores):
    """The scores of the advice from `since` through `through`."""

    site: str
    origin: Origin
    mode: Mode
    since: date | None
    through: date | None
    notes: list[str]
    challengers: AgentScores

    def figures(self) -> dict[str, float | None]:
        """The main figures by name, for setting two scorecards side by side."""
        figures: dict[str, float | None] = {}
        if self.admitter:
            replay = self.admitter.estimated
            gain = replay.gain if replay else None
            figures["admitter: gain a session"] = gain.value if gain else None
            turned_away = replay.agent.tally["turned_away"] if replay else None
            figures["admitter: walk-ins turned away a session"] = turned_away
        if self.delay:
            for name in ("auc", "brier", "calibration_error", "wait_error_days", "coverage"):
                label = f"delay: {name.replace('_', ' ')}"
                figures[label] = getattr(self.delay.predictor, name, None)
        if self.planner:
            errors = self.planner.total.errors if self.planner.total else None
            figures["planner: forecast error"] = errors.forecast if errors else None
            figures["planner: coverage"] = errors.coverage if errors else None
            advice = self.planner.advice
            figures["planner: patients to remove"] = advice.patients if advice else 0
        return figures


def scorecard(
    events: Iterable[Message],
    models: ModelStore,
    since: date | None = None,
    admitter: Agent | None = None,
) -> Scorecard:
    """Score a log, given from its first event on. `LogScorer` also asks the agents on history.

    With `since`, earlier advice is left out. With `admitter`, the sessions are played under that
    policy and model in place of those that the log names.
    """
    scorer = Scorer(models, since, admitter)
    for event in events:
        scorer.see(event)
    return scorer.card()


class Scorer:
    """Takes a log one event at a time, and gives its scorecard at any point.

    It keeps a few numbers for each session, listing and forecast. Advice that was carried out and
    advice that was not cannot be pooled, so a change of mode starts afresh.
    """

    def __init__(
        self, models: ModelStore, since: date | None = None, admitter: Agent | None = None
    ) -> None:
        self._state, self._history, self._since = State(), History(), since
        self._acting = Panel(lambda state: dict(state.agents), models, admitter=admitter)
        self._rivals = Panel(lambda state: parts(CHALLENGER, state), models, on_trial=True)
        self._challenged: dict[str, Message] = {}
        self._since_at: int | None = None
        self._mode_changed = self._plans_carried_out = False

    def see(self, event: Message) -> None:
        state, data = self._state, event.data
        if isinstance(data, Settled) and data.outcome in ("applied", "shadowed"):
            self._settled(data)
        elif isinstance(data, Challenged) and event.cause in self._challenged:
            question = self._challenged.pop(event.cause)
            self._rivals.answered(state, self._history, question, data.action)
        elif isinstance(data, ClockSetBack):
            for panel in (self._acting, self._rivals):
                panel.set_back(local_day(event.at, state.site.zone))
        mode = state.mode
        state.apply(event)
        if self._since_at is None:
            self._start_at(instant(self._since, state.site.zone) if self._since else -(2**62))
        elif state.mode != mode and state.clock > self._since_at:
            self._mode_changed = self._acting.first_day is not None
            self._start_at(state.clock)
        self._history.see(event)
        self._acting.book.see(state, event)
        if state.site.agents.challengers:
            self._rivals.book.see(state, event)
        if event.id in state.questions.open and self._counts(event):
            self._asked(event)

    @property
    def has_waitlist(self) -> bool:
        return bool(self._history.listings)

    @property
    def has_imports(self) -> bool:
        return bool(self._history.imports)

    def look_back(self, state: State, history: History, progress: Progress = quietly) -> None:
        """Ask the agents about the imported past, once. `state` and `history` are the latest."""
        for panel in (self._acting, self._rivals):
            panel.look_back(state, history, self._since, progress)

    def card(self) -> Scorecard:
        state, intact_since = self._state, self._history.intact_since
        if intact_since > (self._since or date.min):
            raise BadInput(f"this log was pruned: score it since {intact_since}, or a later day")
        acting, rivals = (
            panel.scores(state, self._history, self._plans_carried_out)
            for panel in (self._acting, self._rivals)
        )
        notes = []
        if state.origin == "simulated":
            notes.append("This hospital is simulated: nothing here is evidence about a real one.")
        if self._since == intact_since:
            notes.append(f"The log was pruned before {intact_since}, so no earlier day is scored.")
        if self._mode_changed:
            notes.append(f"Only the advice since the change to {state.mode} mode is scored.")
        through = local_day(state.clock - 1, state.site.zone) if state.seq else None
        kinds = {each.kind for each in self._history.imports}
        asked = [
            AGENT_NAMES[role] for role, its in acting.scores().items() if its.answers.on_history
        ]
        if acting.admitter and acting.admitter.estimated and "appointments" in kinds:
            asked.append(AGENT_NAMES["admitter"])
        elif asked:  # the clock runs on to an extract's last discharge
            through = self._acting.last_day
        if asked:
            notes.append(
                f"Imported history has no advice, so the {' and the '.join(asked).lower()} "
                f"{'were' if len(asked) > 1 else 'was'} asked afterwards, knowing only what came "
                "before each day. Records count as since corrected, and the settings are today's."
            )
        return Scorecard(
            **dict(acting),
            site=state.site.name,
            origin=state.origin,
            mode=state.mode,
            since=self._acting.first_day,
            through=through,
            notes=notes,
            challengers=rivals,
        )

    def _start_at(self, at: int) -> None:
        self._since_at, self._plans_carried_out, self._challenged = at, False, {}
        self._acting.start_at(at)
        self._rivals.start_at(at)

    def _counts(self, question: Message) -> bool:
        return self._since_at is not None and question.at >= self._since_at

    def _asked(self, question: Message) -> None:
        self._acting.asked(self._state, question)
        if self._rivals.asked(self._state, question):
            self._challenged[question.id] = question
            if len(self._challenged) > REMEMBERED_QUESTIONS:
                del self._challenged[next(iter(self._challenged))]

    def _settled(self, verdict: Settled) -> None:
        """Pair an action with its question, before the fold forgets both."""
        questions = self._state.questions
        action = questions.unsettled
        question = questions.open.get(action.cause or "") if action else None
        if action and question and self._counts(question):
            self._acting.answered(self._state, self._history, question, data_of(action, Action))
            if isinstance(action.data, OccupancyPlanned) and verdict.outcome == "applied":
                self._plans_carried_out |= action.data.remove > 0

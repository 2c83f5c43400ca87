"""The three scorers together, for the acting agents or for their challengers."""

from collections.abc import Callable
from datetime import date
from functools import partial

from pydantic import BaseModel

from agents.models import Model, ModelStore
from agents.policy import Progress
from agents.roster import policy
from bus_schemas.messages.actions import Action, Declined, Question
from bus_schemas.messages.clinic import SlotDecided, SlotOpened
from bus_schemas.messages.configuration import Setup
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.waitlist import DelayPredicted
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site.agents import ROLES, Role
from replay.scorecard.admitter import AdmitterScore, admitter_score, decision
from replay.scorecard.clinic_book import ClinicBook
from replay.scorecard.delay import DelayScore, DelayScorer
from replay.scorecard.findings import AgentScore, Answers
from replay.scorecard.look_back import Agent, past_plans, past_predictions
from replay.scorecard.planner import PlannerScore, PlannerScorer
from replay.scorecard.sessions import Decide
from twin.calendar import ONE_DAY
from twin.history import History
from twin.state import State

_Meeting = tuple[date, int | None]  # the day of a plan, and the instant of a huddle


class AgentScores(BaseModel):
    """A score for each agent that the site has. `policies` names those that each has played."""

    policies: dict[Role, list[str]]
    admitter: AdmitterScore | None
    delay: DelayScore | None
    planner: PlannerScore | None

    def scores(self) -> dict[Role, AgentScore]:
        return {role: score for role in ROLES if (score := getattr(self, role))}


class Panel:
    """Collects the advice of one agent for each role, and scores it.

    `setups` gives those agents for a state. Advice that is `on_trial` is never carried out.
    `admitter` replaces the one that the log names.
    """

    def __init__(
        self,
        setups: Callable[[State], dict[Role, Setup]],
        models: ModelStore,
        on_trial: bool = False,
        admitter: Agent | None = None,
    ) -> None:
        self._setups, self._models, self._admitter = setups, models, admitter
        self._challengers, self._on_trial = on_trial, on_trial or admitter is not None
        self.book = ClinicBook(self._admitter_at, self._on_trial)
        self.start_at(-(2**62))

    def start_at(self, at: int) -> None:
        """Forget all advice so far, and score none from before that instant."""
        self.book.start_at(at)
        self._since_at = at
        self._delay, self._planner = DelayScorer(), PlannerScorer()
        self._answers = {role: Answers() for role in ROLES}
        # The planner's are counted last, since a question may be asked again or become void.
        self._plans: dict[_Meeting, Declined | bool] = {}
        self._policies: dict[Role, dict[str, None]] = {}
        self.first_day: date | None = None
        self.last_day: date | None = None

    def asked(self, state: State, question: Message) -> bool:
        """Count a question, if it is for one of the panel's agents."""
        role = data_of(question, Question).ASKS
        if setup := self._setups(state).get(role):
            self._cover(question.time.date())
            if role == "planner":
                self._plans[_meeting(question)] = False
            else:
                self._answers[role].asked += 1
            self._policies.setdefault(role, {})[setup.policy] = None
        return setup is not None

    def answered(self, state: State, history: History, question: Message, action: Action) -> None:
        if (role := data_of(question, Question).ASKS) == "planner":
            self._plans[_meeting(question)] = action if isinstance(action, Declined) else True
        else:
            self._answers[role].count(action)
        if isinstance(action, SlotDecided) and self._admitter is None:
            self.book.advised(data_of(question, SlotOpened), action)
        elif isinstance(action, DelayPredicted):
            self._delay.advised(state, question, action)
        elif isinstance(action, OccupancyPlanned):
            self._planner.advised(history, action, state.site.zone)
            self._planner.offered(action)

    def look_back(
        self, state: State, history: History, since: date | None, progress: Progress
    ) -> None:
        """Ask the agents what they would have said where history was imported, and count that.

        `state` and `history` are the log's latest, and whole.
        """
        setups = self._setups(state)
        if setup := setups.get("planner"):
            planner = policy("planner", setup.policy)
            asked = {day for day, huddle in self._plans if huddle is None}
            for day, action in past_plans(planner, state, history, since, asked, progress):
                self._count_on_history("planner", setup, day, action)
                if isinstance(action, OccupancyPlanned):
                    self._planner.advised(history, action, state.site.zone)
        if (setup := setups.get("delay")) and history.listings:
            agent = policy("delay", setup.policy), self._model(setup)
            for past, question, action in past_predictions(
                agent, state, history, since, self._delay.has_predicted, progress
            ):
                self._count_on_history("delay", setup, question.time.date(), action)
                if isinstance(action, DelayPredicted):
                    self._delay.advised(past, question, action)

    def set_back(self, day: date) -> None:
        """Forget the plans for later days, since the data that they rested on is gone."""
        self._planner.set_back(day)
        self._plans = {each: said for each, said in self._plans.items() if each[0] <= day}
        if self.first_day and self.first_day > day:
            self.first_day = self.last_day = None
        self.last_day = self.last_day and min(self.last_day, day)

    def scores(self, state: State, history: History, plans_carried_out: bool) -> AgentScores:
        answers = {role: each.model_copy(deep=True) for role, each in self._answers.items()}
        answers["planner"].asked += len(self._plans)
        answers["planner"].advised += sum(said is True for said in self._plans.values())
        for said in self._plans.values():
            if isinstance(said, Declined):
                answers["planner"].count(said)
        roles = {*self._policies, *self._setups(state)}
        no_clinic = not (self._challengers or state.site.clinic)  # its score says what is missing
        if self.book.has_clinic_data and (no_clinic or self._admitter):
            roles.add("admitter")
        admitter = delay = planner = None
        if "admitter" in roles:
            admitter = admitter_score(
                self.book, state, history, answers["admitter"], self._on_trial
            )
        if "delay" in roles and (state.site.waitlist or history.listings):
            delay = self._delay.score(state, history, answers["delay"])
        if "planner" in roles:
            every = () if self._challengers else history.responses.values()
            responses = [each for each in every if each.plan.timestamp() >= self._since_at]
            planner = self._planner.score(history, answers["planner"], plans_carried_out, responses)
        for score in filter(None, (delay, planner)):
            if (declined := score.answers.declined) and not score.answers.advised:
                reason = max(declined, key=declined.__getitem__)
                score.summary = f"Not enough evidence: it has given no advice, since {reason}."
        policies = {role: list(names) for role, names in self._policies.items()}
        return AgentScores(policies=policies, admitter=admitter, delay=delay, planner=planner)

    def _count_on_history(self, role: Role, setup: Setup, day: date, action: Action) -> None:
        answers = self._answers[role]
        answers.asked += 1
        answers.on_history += 1
        answers.count(action)
        self._cover(day)
        self._policies.setdefault(role, {})[setup.policy] = None

    def _cover(self, day: date) -> None:
        self.first_day = min(self.first_day or day, day)
        self.last_day = max(self.last_day or day, day)

    def _model(self, setup: Setup) -> Model | None:
        return self._models.load(setup.model) if setup.model else None

    def _admitter_at(self, state: State) -> Decide | None:
        if self._admitter:
            return partial(decision, *self._admitter)
        setup = self._setups(state).get("admitter")
        return partial(self._decide, setup) if setup else None

    def _decide(self, setup: Setup, state: State, question: Message) -> SlotDecided | None:
        return decision(policy("admitter", setup.policy), self._model(setup), state, question)


def _meeting(question: Message) -> _Meeting:
    if isinstance(question.data, CensusTaken):
        return question.data.date + ONE_DAY, None
    return question.time.date(), question.at

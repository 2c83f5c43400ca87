"""Answers, and the verdicts that close a question."""

from bus_schemas.messages.actions import Action, Lapsed, Settled
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.waitlist import DelayPredicted
from twin.state import State, folds


@folds(Action)
def _action(state: State, event: Message, data: Action, at: int) -> None:
    state.questions.unsettled = event


@folds(Settled)
def _settled(state: State, event: Message, data: Settled, at: int) -> None:
    action, state.questions.unsettled = state.questions.unsettled, None
    if action is None or data.outcome not in ("applied", "shadowed"):
        return
    state.questions.advice[action.type] = action
    question = state.questions.open.pop(action.cause or "", None)
    if isinstance(action.data, DelayPredicted) and question and question.subject:
        state.waitlist.predicted(question.subject, action.data)
    elif isinstance(action.data, OccupancyPlanned):
        state.wards.plan, state.wards.plan_applied = action.data, data.outcome == "applied"


@folds(Lapsed)
def _lapsed(state: State, event: Message, data: Lapsed, at: int) -> None:
    state.questions.lapse(event.cause or "")

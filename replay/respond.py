"""Putting a logged question to the agent that the log names."""

from agents.models import ModelStore
from agents.policy import answer
from agents.roster import policy
from bus_schemas.messages.actions import Question
from bus_schemas.messages.envelope import Message
from bus_schemas.site.agents import Role
from twin.state import State


def respond(role: Role, state: State, event: Message, models: ModelStore) -> Message | None:
    """The agent's answer, if `event` is the last that `state` has folded and asks this role."""
    data = event.data
    if not (isinstance(data, Question) and role == data.ASKS and event.id in state.questions.open):
        return None
    setup = state.agents[role]
    model = models.load(setup.model) if setup.model else None
    return answer(role, event, policy(role, setup.policy).decide(state, event, model))

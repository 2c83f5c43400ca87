"""Putting a logged question to the agent that the log names, or to its challenger."""

from agents.models import ModelStore
from agents.policy import answer
from agents.roster import policy
from bus_schemas.errors import Impossible
from bus_schemas.messages.actions import Action, Challenged, Declined, Question
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.premises import Setup
from bus_schemas.site.agents import CHALLENGER, Player, Role
from twin.state import State
from twin.verdict import check_action


def players(state: State) -> list[Player]:
    """Everyone who answers questions at this site."""
    return [*state.agents, CHALLENGER] if parts(CHALLENGER, state) else [*state.agents]


def parts(player: Player, state: State) -> dict[Role, Setup]:
    """What a player plays: an agent its own role, the challenger each role that has one."""
    if player == CHALLENGER:
        return {role: setup.challenger for role, setup in state.agents.items() if setup.challenger}
    return {role: setup for role, setup in state.agents.items() if role == player}


def respond(player: Player, state: State, event: Message, models: ModelStore) -> Message | None:
    """The player's answer, if `event` is the last that `state` has folded and is for it."""
    data = event.data
    if not (isinstance(data, Question) and event.id in state.questions.open):
        return None
    setup = parts(player, state).get(data.ASKS)
    if setup is None:
        return None
    if player != CHALLENGER:
        return answer(player, event, _decide(data.ASKS, setup, state, event, models))
    try:
        action = _decide(data.ASKS, setup, state, event, models)
        check_action(state, event, answer(player, event, action))
    except Impossible as refusal:
        action = Declined(reason=f"its answer was impossible: {refusal}")
    except Exception as error:  # even in lockstep, a policy on trial must not stop the run
        action = Declined(reason=f"it raised {type(error).__name__}")
    return answer(player, event, Challenged.of(data.ASKS, action))


def _decide(role: Role, setup: Setup, state: State, event: Message, models: ModelStore) -> Action:
    model = models.load(setup.model) if setup.model else None
    return policy(role, setup.policy).decide(state, event, model)

"""Putting a logged question to the agent that the log names, or to its challenger."""

from agents.models import Model, ModelStore
from agents.policy import Policy, answer
from agents.roster import policy
from bus_schemas.errors import Impossible
from bus_schemas.messages.actions import Action, Challenged, Declined, Question
from bus_schemas.messages.configuration import Setup
from bus_schemas.messages.envelope import Message
from bus_schemas.site.agents import CHALLENGER, Player, Role
from twin.calendar import local_time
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
    played = policy(data.ASKS, setup.policy), models.load(setup.model) if setup.model else None
    if player == CHALLENGER:
        return answer(player, event, Challenged.of(data.ASKS, challenge(*played, state, event)))
    return answer(player, event, decide(*played, state, event))


def decide(played: Policy, model: Model | None, state: State, question: Message) -> Action:
    """A policy's action, marked as stale while the feed is quiet."""
    action = played.decide(state, question, model)
    if not isinstance(action, Action):
        raise TypeError(f"a policy must return an action, not {type(action).__name__}")
    if (quiet_since := state.feed.quiet_since) is None:
        return action
    return action.model_copy(update={"stale_since": local_time(quiet_since, state.site.zone)})


def challenge(played: Policy, model: Model | None, state: State, question: Message) -> Action:
    """A challenger's action. It declines where it fails, so that it cannot stop even lockstep."""
    try:
        action = decide(played, model, state, question)
        check_action(state, question, answer(CHALLENGER, question, action))
    except Impossible as refusal:
        return Declined(reason=f"its answer was impossible: {refusal}")
    except Exception as error:
        return Declined(reason=f"it raised {type(error).__name__}")
    return action

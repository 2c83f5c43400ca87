"""Staff's responses to the latest plans."""

from bus_schemas.messages.envelope import Message
from bus_schemas.messages.responses import Responded
from twin.history.responses import enter
from twin.state import State, folds

REMEMBERED_RESPONSES = 1000


@folds(Responded)
def _responded(state: State, event: Message, data: Responded, at: int) -> None:
    responses = state.responses
    enter(responses, data)
    if len(responses) > REMEMBERED_RESPONSES:
        del responses[min(responses, key=lambda action: responses[action].plan)]

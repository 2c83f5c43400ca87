"""Events of the clinic."""

from bus_schemas.messages.clinic import InSession, ModelReviewed
from bus_schemas.messages.envelope import Message
from twin.state import State, folds


@folds(InSession)
def _in_session(state: State, event: Message, data: InSession, at: int) -> None:
    state.clinic.apply(event, data, at, state.site.clinic)


@folds(ModelReviewed)
def _reviewed(state: State, event: Message, data: ModelReviewed, at: int) -> None:
    state.clinic.unreviewed_since = None

"""The state that outlives removed rows."""

from dataclasses import fields

from pydantic import ValidationError
from pydantic_core import to_json

from bus_schemas.errors import Refusal
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.redaction import Checkpoint
from twin.state import State, folds


@folds(Checkpoint)
def _checkpoint(state: State, event: Message, data: Checkpoint, at: int) -> None:
    try:
        kept = State.load(to_json(data.state).decode())
    except ValidationError:
        raise Refusal("malformed", "data.state: this is not the state of a hospital") from None
    for field in fields(State):
        setattr(state, field.name, getattr(kept, field.name))

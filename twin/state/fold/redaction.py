"""The state that outlives removed rows."""

from dataclasses import fields

from bus_schemas.messages.envelope import Message
from bus_schemas.messages.redaction import Checkpoint
from twin.state import State, folds


@folds(Checkpoint)
def _checkpoint(state: State, event: Message, data: Checkpoint, at: int) -> None:
    kept = State.load(data.state.model_dump_json())
    for field in fields(State):
        if field.name != "recent":  # the rows that remain have said all of it
            setattr(state, field.name, getattr(kept, field.name))

"""Checkpoints, which restore the state where rows were removed."""

from dataclasses import fields

from bus_schemas.messages.envelope import Message
from bus_schemas.messages.redaction import Checkpoint
from twin.state import State, folds


@folds(Checkpoint)
def _checkpoint(state: State, event: Message, data: Checkpoint, at: int) -> None:
    kept = State.load(data.state.model_dump_json())
    if kept.origin == "real":  # the rows that remain have dated their own outcomes
        for name, own in state.waitlist.outcomes.items():
            undated = kept.waitlist.outcomes.get(name, [])
            kept.waitlist.outcomes[name] = undated[: max(0, len(undated) - len(own))] + own
    for field in fields(State):
        if field.name != "recent":  # the rows that remain have said all of it
            setattr(state, field.name, getattr(kept, field.name))

"""Joining and leaving the waitlist."""

from bus_schemas.errors import Impossible
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.waitlist import Joined, Left
from twin.state import State, folds


@folds(Joined)
def _joined(state: State, event: Message, data: Joined, at: int) -> None:
    if event.subject in state.wards.stays:
        raise Impossible("this patient is in a bed already")
    state.waitlist.join(subject_of(event), data.patient_class, at)


@folds(Left)
def _left(state: State, event: Message, data: Left, at: int) -> None:
    state.waitlist.leave(subject_of(event), at, admitted=False)

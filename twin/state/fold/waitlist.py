"""Joining and leaving the waitlist."""

from bus_schemas.errors import Impossible
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.intake import Corrected, Placed, Step
from bus_schemas.messages.waitlist import Joined, Left
from twin.state import State, folds
from twin.state.waitlist import REAL_OUTCOMES, RECENT_OUTCOMES, ListingEnd


@folds(Joined)
def _joined(state: State, event: Message, data: Joined, at: int) -> None:
    if event.subject in state.wards.stays:
        raise Impossible("this patient is in a bed already")
    state.waitlist.join(subject_of(event), data.patient_class, at)
    kept = REAL_OUTCOMES if state.origin == "real" else RECENT_OUTCOMES
    del state.waitlist.outcomes.get(data.patient_class, [])[:-kept]


@folds(Left)
def _left(state: State, event: Message, data: Left, at: int) -> None:
    state.waitlist.leave(subject_of(event), at, admitted=False)


@folds(Corrected)
def _corrected(state: State, event: Message, data: Corrected, at: int) -> None:
    """Replace or take back the outcome of a listing that had ended."""
    if not (was := _ending(data.was)):
        return
    outcomes, now = state.waitlist.outcomes.get(was[0], []), _ending(data.now)
    if was != now and was[1] in outcomes:
        outcomes.remove(was[1])
        if now:
            state.waitlist.outcomes.setdefault(now[0], []).append(now[1])


def _ending(steps: tuple[Step, ...]) -> tuple[str, ListingEnd] | None:
    """The class and the outcome of the listing in a timeline, if it has ended."""
    joined = None
    for step in steps:
        at = int(step.time.timestamp())
        if isinstance(step.data, Joined):
            joined = at
        elif isinstance(step.data, Placed | Left) and joined is not None:
            admitted = isinstance(step.data, Placed)
            return step.data.patient_class, ListingEnd(max(0, at - joined), admitted, joined)
    return None

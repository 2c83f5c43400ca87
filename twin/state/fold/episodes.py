"""The episodes of the last weeks, from which the forecast learns."""

from bus_schemas.messages.envelope import Message, Payload, subject_of
from bus_schemas.messages.intake import Corrected, Imported
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import DAY
from twin.history.episodes import KINDS, RECENT_DAYS
from twin.state import State, folds

PATIENCE = (
    3  # times as long, while the days are incomplete and the forecast stays at an earlier one
)


@folds(Payload)  # so that it comes last, once every other fold has accepted the event
def _seen(state: State, event: Message, data: Payload, at: int) -> None:
    recent = state.recent
    recent.see(event)
    if type(data) is CensusTaken:
        horizon = at - RECENT_DAYS * DAY * (1 if data.complete else PATIENCE)
        recent.kept_since = min(max(recent.kept_since, horizon), at)  # an undo can turn time back
        recent.forget()
    elif type(data) is Corrected:
        recent.forget([subject_of(event)])
    elif type(data) is Imported:  # which may have brought old episodes after newer ones
        recent.forget({subject for kind in KINDS for subject in getattr(recent, kind)})

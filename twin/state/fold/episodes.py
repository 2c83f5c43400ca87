"""The episodes of the last weeks, from which the forecast learns."""

from bus_schemas.messages.envelope import Message, Payload, subject_of
from bus_schemas.messages.intake import ClockSetBack, Corrected, Imported
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import DAY
from twin.history.episodes import KINDS, NEVER, RECENT_DAYS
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
        recent.kept_since = max(recent.kept_since, horizon)
        recent.forget()
    elif type(data) is ClockSetBack:  # to 0 if nothing is left
        recent.kept_since = min(recent.kept_since, at or -NEVER)
    elif type(data) is Corrected:
        recent.forget([subject_of(event)])
    elif type(data) is Imported:  # which may have brought old episodes after newer ones
        recent.forget({subject for kind in KINDS for subject in getattr(recent, kind)})

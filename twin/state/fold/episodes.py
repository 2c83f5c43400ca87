"""The episodes of the last weeks, from which the forecast learns."""

from bus_schemas.messages.envelope import Message, Payload, subject_of
from bus_schemas.messages.intake import ClockSetBack, Corrected, Imported
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import DAY, instant, local_day
from twin.history.episodes import KINDS, NEVER, kept_days
from twin.state import State, folds

PATIENT_DAYS = 500  # while the days are incomplete, and the forecast stays at an earlier one
FORGET_EVERY = 7 * DAY  # since each time looks at everybody who was in a bed at the horizon


@folds(Payload)  # so that it comes last, once every other fold has accepted the event
def _seen(state: State, event: Message, data: Payload, at: int) -> None:
    recent = state.recent
    recent.see(event)
    if event.subject and type(data) is not Corrected:  # which is nearly every event
        return
    if type(data) is CensusTaken:
        horizon = at - DAY * (kept_days(data.occupied) if data.complete else PATIENT_DAYS)
        if horizon >= recent.kept_since + FORGET_EVERY:
            recent.kept_since = horizon
            recent.forget()
    elif type(data) is ClockSetBack:  # corrections follow, with what the wrong clock aged out
        midnight = instant(local_day(at, state.site.zone), state.site.zone)
        horizon = midnight - DAY * kept_days(len(state.wards.stays))
        recent.kept_since = min(recent.kept_since, horizon if at else -NEVER)
    elif type(data) is Corrected:
        recent.forget([subject_of(event)])
    elif type(data) is Imported:  # which may have brought old episodes after newer ones
        is_recent = data.since and instant(data.since, state.site.zone) >= recent.kept_since
        for kind in () if is_recent else KINDS:
            recent.take_old(kind, list(getattr(recent, kind)))

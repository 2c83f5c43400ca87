"""Who is in the emergency department, and who waits there for a bed."""

from pydantic import BaseModel

from twin.calendar import DAY
from twin.state import State


class EmergencyView(BaseModel):
    """`boarders` wait for a bed. They are null where the data never shows anyone waiting."""

    patients: int
    boarders: int | None
    longest_boarding_seconds: int | None


def emergency(state: State, latest: State) -> EmergencyView | None:
    """The emergency department, or None where the hospital has none or its data is silent.

    Real data is silent if it has nobody there, and has had no arrival for a day. The log's `latest`
    state tells whether the data ever shows anyone waiting.
    """
    since = state.clock - DAY
    is_simulated = state.origin == "simulated" and state.site.emergency is not None
    arrivals = (rows[-1].began for rows in reversed(state.recent.visits.values()))
    if not (is_simulated or state.emergency or any(began > since for began in arrivals)):
        return None
    decided = [visit.decided for visit in state.emergency.values() if visit.decided is not None]
    visits = (rows[-1] for each in (state, latest) for rows in each.recent.visits.values())
    is_known = is_simulated or any(visit.decided < visit.ended for visit in visits)
    return EmergencyView(
        patients=len(state.emergency),
        boarders=len(decided) if decided or is_known else None,
        longest_boarding_seconds=state.clock - min(decided) if decided else None,
    )

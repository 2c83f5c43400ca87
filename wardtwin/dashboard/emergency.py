"""Who is in the emergency department, and who waits there for a bed."""

from pydantic import BaseModel

from twin.calendar import DAY
from twin.state import State


class EmergencyView(BaseModel):
    """`boarders` wait for a bed. They are null where the data never shows anyone waiting."""

    patients: int
    boarders: int | None
    longest_boarding_seconds: int | None


def emergency(state: State) -> EmergencyView | None:
    """The emergency department, or None where the hospital has none or its data is silent.

    Real data is silent if it has nobody there, and has had no arrival for a day.
    """
    since = state.clock - DAY
    is_simulated = state.origin == "simulated" and state.site.emergency is not None
    lately = [rows[-1] for rows in state.recent.visits.values() if rows[-1].ended > since]
    if not (is_simulated or state.emergency or any(visit.began > since for visit in lately)):
        return None
    decided = [visit.decided for visit in state.emergency.values() if visit.decided is not None]
    is_known = is_simulated or any(each.decided < each.ended for each in lately)
    return EmergencyView(
        patients=len(state.emergency),
        boarders=len(decided) if decided or is_known else None,
        longest_boarding_seconds=state.clock - min(decided) if decided else None,
    )

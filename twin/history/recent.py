"""The recent part of the history, which the state holds so that an agent needs no log."""

from bus_schemas.messages.wards import Census
from twin.history import History, HistoryNotes
from twin.state import State


def recent_history(state: State) -> History:
    """The state's episodes and censuses, for reading only."""
    days = {
        date: Census.model_construct(
            date=date,
            occupied=day.occupied,
            units={name: unit.occupied for name, unit in day.units.items()},
            complete=day.complete,
            basis=day.basis,
            missing=day.missing,
        )
        for date, day in state.census.days.items()
    }
    return History(state.recent, HistoryNotes(days, responses=state.responses))

"""The daily census, as the log has it."""

from datetime import date

from bus_schemas.messages.envelope import data_of
from bus_schemas.messages.intake import CensusWithdrawn
from bus_schemas.messages.wards import Census, CensusRestated, CensusTaken
from replay.log import EventLog


def daily_census(log: EventLog) -> list[Census]:
    """Every day of the log in order, each as it was last stated."""
    days: dict[date, Census] = {}
    for event in log.events(types=[CensusTaken.TYPE, CensusRestated.TYPE, CensusWithdrawn.TYPE]):
        if isinstance(event.data, Census):
            days[event.data.date] = event.data
        else:
            days.pop(data_of(event, CensusWithdrawn).date, None)
    return [days[day] for day in sorted(days)]

"""The daily census, as the log has it."""

from bus_schemas.messages.envelope import data_of
from bus_schemas.messages.wards import CensusTaken
from replay.log import EventLog


def daily_census(log: EventLog) -> list[CensusTaken]:
    """Every day of the log, in order."""
    taken = (data_of(event, CensusTaken) for event in log.events(types=[CensusTaken.TYPE]))
    return sorted({day.date: day for day in taken}.values(), key=lambda day: day.date)

"""The imports of a log."""

from bus_schemas.messages.envelope import data_of
from bus_schemas.messages.intake import Imported, Undone
from replay.log import EventLog


def standing_imports(log: EventLog) -> list[Imported]:
    """Those that were not undone, in order. An import of several kinds has one for each."""
    imports: list[Imported] = []
    for event in log.events(types=[Imported.TYPE, Undone.TYPE]):
        if isinstance(event.data, Imported):
            imports.append(event.data)
        else:
            imports = [each for each in imports if each.number != data_of(event, Undone).number]
    return imports

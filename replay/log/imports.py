"""The imports of a log."""

from bus_schemas.messages.envelope import data_of
from bus_schemas.messages.intake import Imported, Undone
from replay.log import EventLog


def standing_imports(log: EventLog) -> list[Imported]:
    """Those that were not undone, in order."""
    imports: dict[int, Imported] = {}
    for event in log.events(types=[Imported.TYPE, Undone.TYPE]):
        if isinstance(event.data, Imported):
            imports[event.data.number] = event.data
        else:
            imports.pop(data_of(event, Undone).number, None)
    return list(imports.values())

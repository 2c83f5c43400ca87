"""The imports that a log holds."""

from datetime import date
from typing import TYPE_CHECKING

from bus_schemas.messages.intake import Imported
from replay.log.history import standing_imports
from wardtwin.api.directory import DataDirectory
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd


def imports(self: DataDirectory) -> "pd.DataFrame":
    """List the imports that have not been undone.

    Returns
    -------
    DataFrame
        A row for each `kind` of each import's `number`, with its count of `facts` and the period
        from `since` to `through` that it covers.

    Examples
    --------
    >>> hospital.imports().kind.tolist()
    ['stays', 'capacity']
    """
    return import_rows(list_imports(self.home)).frame()


def list_imports(home: Home) -> list[Imported]:
    """The imports that have not been undone, in order."""
    with home.log() as log:
        return standing_imports(log)


def import_rows(found: list[Imported]) -> Rows:
    """A row for each import and kind."""
    columns = {"number": int, "kind": str, "facts": int, "since": date, "through": date}
    return Rows(columns, map(dict, found))

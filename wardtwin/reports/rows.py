"""A tidy table, which the Python API returns as a DataFrame and `--csv` writes to a file."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wardtwin.reports.spreadsheet import csv_bytes, write_csv

if TYPE_CHECKING:
    import pandas as pd

_DTYPES: dict[object, str] = {
    str: "str",
    int: "int64",
    int | None: "Int64",
    float: "float64",
    bool: "bool",
    date: "datetime64[s]",
    datetime: "object",  # which pandas then reads with its time zone
}


class Rows:
    """Records under typed columns, so that an empty table has its header and its types.

    `columns` gives each name with its type. A record's other keys are left out, and a key that it
    lacks is an empty cell. `notes` are the sentences that a command prints beside the table.
    """

    def __init__(
        self,
        columns: Mapping[str, object],
        records: Iterable[Mapping[str, Any]],
        notes: Sequence[str] = (),
    ) -> None:
        self.columns, self.notes = columns, list(notes)
        self.cells = [[record.get(name) for name in columns] for record in records]

    def frame(self) -> "pd.DataFrame":
        """The rows as a DataFrame, with the notes in `attrs["notes"]`."""
        import pandas as pd

        frame = pd.DataFrame(self.cells, columns=list(self.columns), dtype=object)
        frame = frame.astype({name: _DTYPES[kind] for name, kind in self.columns.items()})
        frame = frame.infer_objects()
        frame.attrs["notes"] = self.notes
        return frame

    def write(self, path: Path | None) -> None:
        """Write the rows as CSV, if a file is named."""
        if path:
            write_csv(path, self.columns, self._printable())

    def csv(self) -> bytes:
        """The content of the file that `write` makes."""
        return csv_bytes(self.columns, self._printable())

    def _printable(self) -> Iterable[Iterable[object]]:
        return (map(_blank_if_nan, row) for row in self.cells)


def _blank_if_nan(cell: object) -> object:
    return None if isinstance(cell, float) and isnan(cell) else cell

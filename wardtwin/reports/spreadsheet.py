"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from bus_schemas.errors import BadInput

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """UTF-8 with the mark that Excel needs. Text that could be a formula gets an apostrophe."""
    text = io.StringIO()
    # Quoted, or a spreadsheet that expects semicolons would split "a;=1+1" into a formula.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        map(_inert, row) for row in (headers, *rows)
    )
    return text.getvalue().encode("utf-8-sig")


def write_csv(path: Path, headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    try:
        path.write_bytes(csv_bytes(headers, rows))
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None


def _inert(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell

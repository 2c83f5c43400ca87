"""Finding the table in a CSV file, a workbook or a DataFrame: its sheet, separator and header."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from bus_schemas.errors import BadInput
from bus_schemas.site.reading import TableFormat
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.files import is_workbook, lines_of, open_text
from wardtwin.intake.readers.frames import frame_rows
from wardtwin.intake.readers.source import Frame

MAX_LINE_CHARACTERS = 100_000
HEADER_WITHIN_LINES = 100
SEPARATORS = ",;\t|"
Row = tuple[int, list[str]]  # its line in the file, and its cells


@dataclass(frozen=True)
class Layout:
    """A kind of table. Each field has the headers that mean it, the likeliest first.

    Its own name comes before those, unless it is among them. With `keeps_others`, the
    columns that are no field are read too. One that `has_totals` may list them among its units.
    """

    kind: str
    headers: Mapping[str, str]
    required: tuple[str, ...]
    keeps_others: bool = False
    has_totals: bool = False

    def positions(self, cells: list[str], chosen: Mapping[str, str]) -> dict[str, int]:
        """The column of each field in a row of headers. The user's choices come first."""
        keys = {header_key(cell): at for at, cell in enumerate(cells) if cell}
        found = {f: keys[key] for f, name in chosen.items() if (key := header_key(name)) in keys}
        for field, headers in self.headers.items():
            known = (headers if field in headers.split() else f"{field} {headers}").split()
            wanted_keys = (header.replace("_", "") for header in known)
            matches = (keys[key] for key in wanted_keys if key in keys)
            free = [at for at in matches if at not in found.values()]
            if free and field not in chosen:
                found[field] = free[0]
        return found


class Header(NamedTuple):
    line: int
    cells: list[str]
    positions: dict[str, int]
    complete: bool

    @property
    def rank(self) -> tuple[bool, int, int]:
        return self.complete, len(self.positions), sum(map(bool, self.cells))


def dated(field: str, stems: str, day_header: str = "", time_header: str = "") -> dict[str, str]:
    """The headers of a date, and of the time that a second column may hold."""
    words = [field, *stems.split()]
    days = ["{}_datetime", "{}_date", "date_of_{}", "date_{}", "{}_at", "{}_on", "{}_day", "{}"]
    days += ["{}_dttm", "{}_dtm", "{}_dt", "{}_ts", "{}_timestamp"]
    day = " ".join(form.format(word) for word in words for form in days)
    time = " ".join(form.format(word) for word in words for form in ("{}_time", "time_of_{}"))
    return {
        field: f"{day} {day_header} {time}",
        f"{field}_time": f"{time} {time_header}",
    }


def header_key(text: str) -> str:
    """A header without its letter case, spaces and punctuation."""
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", text).casefold())


@contextmanager
def open_sheet(
    path: Path | Frame, layout: Layout, settings: TableFormat
) -> Iterator[tuple[Header, Iterator[Row]]]:
    """The table's header, and the rows below it."""
    if unknown := [field for field in settings.columns if field not in layout.headers]:
        raise BadInput(
            f"--column: '{unknown[0]}' is none of the fields {', '.join(layout.headers)}"
        )
    if isinstance(path, Frame):
        opened = _open_frame(path, layout, settings)
    else:
        opened = (_open_workbook if is_workbook(path) else _open_csv)(path, layout, settings)
    with opened as (header, rows):
        below = (row for row in rows if row[0] > header.line)
        if not header.complete:
            raise BadInput(f"{path} {_lack(header, layout, settings)}. {_shown(header, below)}")
        yield header, below


@contextmanager
def _open_frame(
    frame: Frame, layout: Layout, settings: TableFormat
) -> Iterator[tuple[Header, Iterator[Row]]]:
    top = islice(frame_rows(frame), HEADER_WITHIN_LINES)
    yield _header(top, layout, settings), frame_rows(frame)


@contextmanager
def _open_csv(
    path: Path, layout: Layout, settings: TableFormat
) -> Iterator[tuple[Header, Iterator[Row]]]:
    try:
        with open_text(path, settings.encoding) as text:
            lines = lines_of(text, MAX_LINE_CHARACTERS, path)
            top = list(islice(lines, HEADER_WITHIN_LINES))
            headers = {
                mark: _header(_loose_rows(top, mark), layout, settings) for mark in SEPARATORS
            }
            mark = max(headers, key=lambda mark: headers[mark].rank)
            first = max(headers[mark].line, 1)
            yield headers[mark], _csv_rows(path, chain(top[first - 1 :], lines), mark, first)
    except UnicodeError:
        raise BadInput(
            f"{path} is not {settings.encoding} text: save it as CSV UTF-8 or xlsx, "
            f'or set reading.{layout.kind}.encoding in the site file, to "cp1252" for example'
        ) from None


def _loose_rows(lines: list[str], separator: str) -> Iterator[Row]:
    """A row from each line, so that a stray quote in a title cannot swallow the header."""
    for start in range(len(lines)):
        reader = csv.reader(lines[start : start + 3], delimiter=separator, skipinitialspace=True)
        try:
            yield start + 1, next(reader)
        except csv.Error:
            continue


def _csv_rows(path: Path, lines: Iterable[str], separator: str, first: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise BadInput(
            f"{path}, line {line}: a quotation mark is not closed where its cell ends"
        ) from None


@contextmanager
def _open_workbook(
    path: Path, layout: Layout, settings: TableFormat
) -> Iterator[tuple[Header, Iterator[Row]]]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            wanted = [n for n in names if (settings.sheet or n).casefold() == n.casefold()]
            if not wanted:
                raise BadInput(f"{path} has no such sheet; it has {', '.join(names)}")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted
            }
    except CalamineError as error:
        cause = "is over the limit of cells" if "Cell limit" in str(error) else "is damaged"
        raise BadInput(f"{path} {cause}: save its table as CSV") from None
    headers = {
        name: _header(islice(_sheet_rows(sheet), HEADER_WITHIN_LINES), layout, settings)
        for name, sheet in sheets.items()
    }
    if len(fitting := [name for name in headers if headers[name].complete]) > 1:
        raise BadInput(
            f"{path} has such a table on the sheets {', '.join(fitting)}: choose one with --sheet"
        )
    name = max(headers, key=lambda name: headers[name].rank)
    yield headers[name], _sheet_rows(sheets[name])


def _sheet_rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is not None:
        rows: Iterable[Iterable[object]] = sheet.iter_rows(preserve_errors=True)
        for line, cells in enumerate(rows, 1):
            yield line, [cell if type(cell) is str else _as_text(cell) for cell in cells]


def _as_text(cell: object) -> str:
    match cell:
        case float() if cell.is_integer():
            return str(int(cell))
        case datetime():
            return cell.isoformat(" ")
        case date():  # a workbook cannot tell a day from its midnight
            return f"{cell} 00:00:00"
        case CellError():
            return cell.value
    return str(cell)


def _header(rows: Iterable[Row], layout: Layout, settings: TableFormat) -> Header:
    """The row most like a header. One that holds a date is data, or a note about the export."""
    best = Header(0, [], {}, False)
    needed = {*layout.required, *(field for field, name in settings.columns.items() if name)}
    for line, row in rows:
        cells = [" ".join(cell.split()) for cell in row]
        positions = layout.positions(cells, settings.columns)
        header = Header(line, cells, positions, positions.keys() >= needed)
        if header.rank > best.rank and not any(map(dates.is_spelt_date, cells)):
            best = header
    return best


def _lack(header: Header, layout: Layout, settings: TableFormat) -> str:
    for field, name in settings.columns.items():
        if name and field not in header.positions:
            return f"has no column '{name}', given for {field}"
    missing = [field for field in layout.required if field not in header.positions]
    options = " ".join(f"--column {field}=HEADER" for field in missing)
    return f"has no column for {' or '.join(missing)}: give {options}"


def _shown(header: Header, below: Iterable[Row]) -> str:
    """The headers, unless the row could be a patient's data or a line of some other format."""
    named = [cell for cell in header.cells if cell]
    data = r'[\^{}"]|' + (r"\d{5}" if header.positions else r"\d\d")
    if len(named) > 1 and not re.search(data, " ".join(named)):
        following = next((cells for _, cells in below if any(cells)), header.cells)
        if len(following) == len(header.cells):
            return f"Its headers are {', '.join(named[:60])}"
    return "No row of headers was found"

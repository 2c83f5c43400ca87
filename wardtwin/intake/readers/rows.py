"""A table's rows as columns of text, less its rules, footers and the rows that are not picked."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bus_schemas.errors import BadInput
from bus_schemas.site.reading import TableFormat
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.cells import (
    fold,
    parse_identifier,
)
from wardtwin.intake.readers.sheets import Header, Layout, Row, header_key, open_sheet
from wardtwin.intake.readers.source import Frame, Source

MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000
SAMPLE_ROWS = 200
_RECENT_SERIAL = re.compile(r"4\d{4}\b")  # a spreadsheet's number for a day from 2009 to 2036
_RULE = re.compile(r"[\W_]*")
_FOOTER = re.compile(r"(grand )?totals?\b\D*|\(\d+ rows?\b.*\)", re.IGNORECASE)


class TableCells:
    """The cells of the wanted columns of one file, and the `faults` of its bad rows."""

    def __init__(self, path: Path | Frame, layout: Layout, source: Source) -> None:
        self.path, self._source, self._kind = path, source, layout.kind
        self._unread_ids: list[str] = []  # of rows that are not picked, or cannot be split
        self._visits: list[str | None] = []
        self.settings = settings = source.format_of(layout.kind)
        self.notes: list[str] = []
        self.lines: list[int] = []
        self.faults: dict[int, str] = {}  # by line
        self.left_out: Counter[str] = Counter()
        with open_sheet(path, layout, settings) as (header, rows):
            self._others = _others(header)
            kept = {f":{name}": at for name, at in self._others.items() if layout.keeps_others}
            self.other_fields, positions = list(kept), header.positions | kept
            self.headers = {field: header.cells[at] for field, at in positions.items()}
            _require_distinct(path, header, header.positions.values())
            self._cells: dict[str, list[str]] = {field: [] for field in positions}
            self._sample: list[list[str]] = []
            self._load(header, rows, positions, has_totals=layout.has_totals)
        if not (self.lines or self.faults):
            picked = " that --where picks" if settings.where else ""
            raise BadInput(f"{path} has no rows{picked} below its header")

    def __contains__(self, field: str) -> bool:
        return field in self.headers

    def cells(self, field: str) -> list[str]:
        return self._cells[field] if field in self else [""] * len(self.lines)

    def reject(self, row: int, cause: str) -> None:
        self.faults.setdefault(self.lines[row], cause)

    def unread_dates(self) -> list[str]:
        """The headers of columns that hold dates and are no field."""
        return [
            name
            for name, at in self._others.items()
            if any(dates.is_spelt_date(c[at]) or _RECENT_SERIAL.match(c[at]) for c in self._sample)
        ]

    def passed_over(self) -> set[str]:
        """The visits of the rows that are bad or not picked, and "" if one cannot be told."""
        if "id" not in self or not self._visits:
            return {""} if self.faults else set()
        rows = zip(self.lines, self._visits, strict=True) if self.faults else ()
        visits = {visit or "" for line, visit in rows if line in self.faults}
        for text in set(self._unread_ids):
            with suppress(ValueError):
                if identifier := parse_identifier(text.strip()):
                    visits.add(self._source.pseudonyms.of("visit", identifier))
        return visits

    def _load(
        self, header: Header, rows: Iterable[Row], positions: Mapping[str, int], *, has_totals: bool
    ) -> None:
        width = max(at for at, cell in enumerate(header.cells) if cell) + 1
        limit = min(MAX_ROWS, MAX_CELLS // len(positions))
        picks = _picks(self.path, header, self.settings)
        targets = [(self._cells[field].append, at) for field, at in positions.items()]
        repeated_header = [cell.casefold() for cell in header.cells]
        for line, cells in rows:
            if line - header.line > limit:
                raise BadInput(f"{self.path} has over {limit:,} rows, the limit: split it")
            first = next(filter(None, map(str.strip, cells)), "")
            if not first[:1].isalnum() and _RULE.fullmatch("".join(cells)):
                continue
            if (
                _FOOTER.fullmatch(first)
                and not any(map(dates.is_spelt_date, cells))
                and not (has_totals and _is_unit(first, cells, positions))
            ):
                self.left_out["a total or a footer"] += 1
            elif first.casefold() in repeated_header and (
                [" ".join(cell.split()).casefold() for cell in cells] == repeated_header
            ):
                self.left_out["the header again"] += 1
            elif len(cells) < width or (len(cells) > len(header.cells) and any(cells[width:])):
                self.faults[line] = f"has {len(cells)} cells, and the header {width}"
                self._unread_ids += cells
            elif picks and not all(fold(cells[at]) in wanted for at, wanted in picks):
                self.left_out["not picked by --where"] += 1
                if "id" in positions:
                    self._unread_ids.append(cells[positions["id"]])
            else:
                self.lines.append(line)
                if len(self._sample) < SAMPLE_ROWS:
                    self._sample.append(cells)
                for append, at in targets:
                    append(cells[at].strip())


def _is_unit(text: str, cells: list[str], positions: Mapping[str, int]) -> bool:
    """Whether a row is a unit's, though its name begins with "total"."""
    is_unit = "date" not in positions and text in map(
        str.strip, cells[positions.get("unit", 0) :][:1]
    )
    return is_unit and len(text.split()) > 1 and not text.startswith("(")


def _others(header: Header) -> dict[str, int]:
    taken = set(header.positions.values())
    return {cell: at for at, cell in enumerate(header.cells) if cell and at not in taken}


def _require_distinct(path: Path | Frame, header: Header, positions: Iterable[int]) -> None:
    keys = Counter(map(header_key, header.cells))
    for at in positions:
        if keys[header_key(header.cells[at])] > 1:
            raise BadInput(f"{path} has two columns called {header.cells[at]}: rename one")


def _picks(path: Path | Frame, header: Header, settings: TableFormat) -> list[tuple[int, set[str]]]:
    keys, picks = [header_key(cell) for cell in header.cells], []
    for name, values in settings.where.items():
        if header_key(name) not in keys:
            known = ", ".join(filter(None, header.cells[:60]))
            raise BadInput(f"{path} has no column '{name}' for --where. Its headers are {known}")
        wanted = {fold(value) for value in ([values] if isinstance(values, str) else values)}
        picks.append((keys.index(header_key(name)), wanted))
    return picks

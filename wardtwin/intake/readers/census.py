"""Tables of daily counts: the census, long or wide, and capacity."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import MAX_WORD_CHARACTERS, Capacity, Headcount
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.cells import BLANKS, fold, parse_number, tidy
from wardtwin.intake.readers.dates import FIRST_YEAR
from wardtwin.intake.readers.extract import Keyed, read_tables
from wardtwin.intake.readers.sheets import Layout, header_key
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.stays import UNIT
from wardtwin.intake.readers.table import Table
from wardtwin.intake.readers.totals import COMPARED_DAYS, UNNAMED, may_repeat, totals_in

MAX_BEDS = 100_000  # of a unit
MAX_COUNT = 1_000_000  # which may be a nation's total
MAX_COMPARED_UNITS = 3000  # more than a site may have, so intake refuses such a table
MAX_PERCENT = 300
_BEDS = "capacity beds available_beds beds_available open_beds staffed_beds total_beds bed_count"
CENSUS = Layout(
    "census",
    {
        "date": "census_date report_date reporting_date night day",
        "unit": f"{UNIT} hospital site",
        "occupied": "census occupied_beds beds_occupied midnight_census inpatients patients "
        "occupancy bed_occupancy occupancy% %occupancy %occupied occupied% occupancy_rate "
        "bed_occupancy_rate occupancy_pct occupancy_percent percent_occupied percent count value",
    },
    required=("date",),
    keeps_others=True,
    has_totals=True,
)
CAPACITY = Layout(
    "capacity",
    {
        "date": "since from from_date effective_date effective_from valid_from start_date day",
        "unit": f"{UNIT} hospital site",
        "beds": _BEDS,
    },
    required=("beds",),
    keeps_others=True,
    has_totals=True,
)
_NO_UNIT = re.compile(
    r"(year|quarter|month|week|epiweek|weekday|day|dayofweek|admission|discharge|death|note)s?"
    r"|(total)?(beds?)?(available|free|vacant|empty|unoccupied|closed|blocked)(beds?)?"
    rf"|id|no|sno|index|row|{'|'.join(map(header_key, _BEDS.split()))}"
)


def read_census(source: Source) -> Batch[Headcount]:
    return read_tables(source, CENSUS, _headcounts)


def read_capacity(source: Source) -> Batch[Capacity]:
    return read_tables(source, CAPACITY, _capacities)


def _headcounts(table: Table) -> Iterator[Keyed[Headcount]]:
    days = table.days("date")
    units = _units(table, days)
    if "occupied" not in table:
        yield from _wide_headcounts(table, days, units)
        return
    values, percent = _occupancy(table, "occupied")
    totals = _total_rows(table, days, units, values, percent=percent)
    for row, day, unit, value in table.sound(days, units, values):
        if unit in totals:
            table.left_out["a total of other units"] += 1
        else:
            yield row, (day, unit), Headcount(day, unit, value, percent)


def _wide_headcounts(
    table: Table, days: list[date | None], units: list[str | None]
) -> Iterator[Keyed[Headcount]]:
    fields = [
        field
        for field in table.other_fields
        if not _NO_UNIT.fullmatch(header_key(field)) and _holds_numbers(table, field)
    ]
    if "unit" in table or not fields:
        raise BadInput(
            f"{table.path} has no column for occupied: give --column occupied=HEADER. "
            f"Its headers are {', '.join(table.headers.values())}"
        )
    _require_told_apart(table, days, units, fields)
    names = [tidy(table.headers[field])[:MAX_WORD_CHARACTERS] for field in fields]
    columns, percents = zip(*(_occupancy(table, field) for field in fields), strict=True)
    totals = totals_in(table, names, np.array(columns, float).T, percent=any(percents))
    unread = [table.headers[field] for field in table.other_fields if field not in fields]
    table.notes.append(
        f"Each of these columns is a unit: {', '.join(n for n in names if n not in totals)}."
        + (f" Not read: {', '.join(unread)}." if unread else "")
    )
    for row, day, *values in table.sound(days, *columns):
        for name, value, percent in zip(names, values, percents, strict=True):
            if name not in totals:
                yield row, (day, name), Headcount(day, name, value, percent)


def _capacities(table: Table) -> Iterator[Keyed[Capacity]]:
    if "date" not in table and (unread := table.unread_dates()):
        raise BadInput(f"{table.path} has no column for date: give --column date={unread[0]}")
    always = [date(FIRST_YEAR, 1, 1)] * len(table.lines)
    days = table.days("date") if "date" in table else always
    units, counts = _units(table, days), table.parsed("beds", _count)
    totals = _total_rows(table, days, units, counts)
    for row, day, unit, beds in table.sound(days, units, counts):
        if beds is None or unit in totals:
            table.left_out["no number of beds" if beds is None else "a total of other units"] += 1
        elif beds > MAX_BEDS:
            table.reject(row, f"{table.headers['beds']} is over {MAX_BEDS:,}")
        else:
            yield row, (day, unit), Capacity(day, unit, int(beds))


def _units(table: Table, days: Sequence[date | None]) -> list[str | None]:
    """Each row's unit. Where several rows of a day name none, each is named after its group."""
    units = table.labels("unit")
    blank = [row for row, unit in enumerate(units) if unit == ""]
    if len({days[row] for row in blank}) == len(blank) or not any(units):
        return units
    groups = [table.cells(f) for f in table.other_fields if not _holds_numbers(table, f)]
    named = [row for row, unit in enumerate(units) if unit]
    count = len({units[row] for row in named})
    groups = [c for c in groups if len({(units[row], fold(c[row])) for row in named}) == count]
    groups.sort(key=lambda cells: -len(set(cells)))  # the smallest group first
    for row in blank:
        if group := next(filter(None, (tidy(cells[row]) for cells in groups)), ""):
            units[row] = group[: MAX_WORD_CHARACTERS - len(UNNAMED)] + UNNAMED
    return units


def _total_rows(
    table: Table,
    days: Sequence[date | None],
    units: Sequence[str | None],
    values: Sequence[float | None],
    *,
    percent: bool = False,
) -> set[str]:
    """The units of a table with a row for each day and unit that are totals of the others."""
    repeated = _require_told_apart(table, days, units)
    rows = list(table.sound(days, units, values))
    latest = sorted({day for _, day, _, _ in rows})[-COMPARED_DAYS:]
    places = {day: at for at, day in enumerate(latest)}
    firsts = {unit: row for row, _, unit, _ in reversed(rows)}
    names = {unit: at for at, unit in enumerate(sorted(firsts, key=firsts.__getitem__))}
    if not 1 < len(names) <= MAX_COMPARED_UNITS:
        return set()
    figures = np.full((len(places), len(names)), np.nan)
    for _, day, unit, value in rows:
        if day in places and value is not None:  # of several rows called Total, the largest
            figures[places[day], names[unit]] = np.fmax(figures[places[day], names[unit]], value)
    groups = [
        {unit: fold(table.cells(field)[row]) for unit, row in firsts.items()}
        for field in table.other_fields
        if not _holds_numbers(table, field)
    ]
    return totals_in(table, list(names), figures, groups, percent=percent, repeated=repeated)


def _require_told_apart(
    table: Table,
    days: Sequence[date | None],
    units: Sequence[str | None],
    figures: Sequence[str] = (),
) -> set[str]:
    """The units that have several rows a day. If many do, name any column that tells them apart."""
    keys = list(zip(days, units, strict=True))
    repeated = {unit or "" for (_, unit), count in Counter(keys).items() if count > 1}
    if len(set(keys)) > 0.95 * len(keys) or all(map(may_repeat, repeated)):
        return repeated
    for field in table.other_fields:
        cells, header = table.cells(field), table.headers[field]
        is_label = field not in figures and not _holds_numbers(table, field)
        is_code = len(set(cells)) * len(set(days)) == len(keys) > len(set(cells))
        if (is_label or is_code) and len(set(zip(keys, cells, strict=True))) > 0.95 * len(keys):
            pairs = zip(days, cells, strict=True)
            own = [(day, cell) for day, cell in pairs if tidy(cell) and not may_repeat(cell)]
            is_unit = "unit" not in table or len(set(own)) > 0.95 * len(own)
            raise BadInput(
                f"{table.path} has several rows for each {'unit and ' * ('unit' in table)}date, "
                f"which differ in {header}: {f'give --column unit={header}, or ' * is_unit}"
                f"pick some with --where {header}=VALUE"
            )
    return repeated


def _holds_numbers(table: Table, field: str) -> bool:
    return any(re.fullmatch(r"[\d.,e+ ]+%?", fold(cell)) for cell in set(table.cells(field)))


def _occupancy(table: Table, field: str) -> tuple[list[float | None], bool]:
    """A column's values, and whether they are percentages."""
    cells, header = {fold(cell) for cell in set(table.cells(field))} - BLANKS, table.headers[field]
    signed = any(cell.endswith("%") for cell in cells)
    # A workbook holds 81.3% as 0.813.
    shares = not signed and any(re.fullmatch(r"0[.,]\d*[1-9]\d*|.+e-\d+", c) for c in cells)
    named = bool(re.search(r"%|percent|pct|\brate\b", header.replace("_", " "), re.IGNORECASE))
    named = named or table.settings.percent
    if not (signed or shares or named):
        return table.parsed(field, _count), False
    shares = shares and not any(re.match(r"[3-9]([.,]\d+)?$|[1-9]\d", cell) for cell in cells)

    def percentage(text: str) -> float | None:
        value = parse_number(tidy(text).removesuffix("%"))
        if value is None:
            return None
        if signed != tidy(text).endswith("%") and not named:
            raise ValueError("mixes counts and percentages")
        if not (signed or shares or named):
            raise ValueError("mixes counts and shares")
        if (value := round(100 * value, 9) if shares else value) > MAX_PERCENT:
            raise ValueError(f"is over {MAX_PERCENT}%")
        return value

    return table.parsed(field, percentage), True


def _count(text: str) -> float | None:
    grouped = re.fullmatch(r"[1-9]\d{0,2}[,.' ]\d{3}", text := tidy(text))
    if grouped and text.endswith(".000"):
        raise ValueError("could have a decimal point or a thousands separator")
    count = parse_number(re.sub(r"\D", "", text) if grouped else text)
    if count is not None and not (count.is_integer() and count <= MAX_COUNT):
        raise ValueError(
            f"is not a whole number up to {MAX_COUNT:,}; for percentages, give --percent"
        )
    return count

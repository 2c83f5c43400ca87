"""Tables of daily counts: the census, long or wide, and capacity."""

import re
from collections.abc import Iterator
from datetime import date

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

MAX_BEDS = 100_000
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
)
CAPACITY = Layout(
    "capacity",
    {
        "date": "since from from_date effective_date effective_from valid_from start_date day",
        "unit": f"{UNIT} hospital site",
        "beds": _BEDS,
    },
    required=("beds",),
)
_TOTAL = re.compile(r"(grand|hospital)?totals?|all(units|wards|hospitals)?|overall|average|mean")
_NO_UNIT = re.compile(
    r"(year|quarter|month|week|epiweek|weekday|day|dayofweek|admission|discharge|death|note)s?"
    rf"|id|no|sno|index|row|{'|'.join(map(header_key, _BEDS.split()))}"
)


def read_census(source: Source) -> Batch[Headcount]:
    return read_tables(source, CENSUS, _headcounts)


def read_capacity(source: Source) -> Batch[Capacity]:
    return read_tables(source, CAPACITY, _capacities)


def _headcounts(table: Table) -> Iterator[Keyed[Headcount]]:
    days, units = table.days("date"), table.labels("unit")
    fields = ["occupied"] if "occupied" in table else _unit_columns(table)
    columns = [_occupancy(table, field) for field in fields]
    names = [tidy(table.headers[field])[:MAX_WORD_CHARACTERS] for field in fields]
    totals = _totals(units)
    for row, day, unit, *values in table.sound(days, units, *(values for values, _ in columns)):
        if unit in totals:
            table.left_out["a total of other units"] += 1
            continue
        for name, value, (_, percent) in zip(names, values, columns, strict=True):
            location = unit if "occupied" in table else name
            yield row, (day, location), Headcount(day, location, value, percent)


def _capacities(table: Table) -> Iterator[Keyed[Capacity]]:
    if "date" not in table and (unread := table.unread_dates()):
        raise BadInput(f"{table.path} has no column for date: give --column date={unread[0]}")
    always = [date(FIRST_YEAR, 1, 1)] * len(table.lines)
    days, units = table.days("date") if "date" in table else always, table.labels("unit")
    totals = _totals(units)
    for row, day, unit, beds in table.sound(days, units, table.parsed("beds", _count)):
        if beds is None or unit in totals:
            table.left_out["no number of beds" if beds is None else "a total of other units"] += 1
        else:
            yield row, (day, unit), Capacity(day, unit, int(beds))


def _totals(units: list[str | None]) -> set[str | None]:
    names = set(units)
    totals = {name for name in names if _TOTAL.fullmatch(header_key(name or ""))}
    return totals if totals != names else set()


def _unit_columns(table: Table) -> list[str]:
    """The columns of a wide table that hold a unit's census."""
    numeric = [
        field
        for field in table.other_fields
        if not _NO_UNIT.fullmatch(header_key(field))
        and any(re.fullmatch(r"[\d.,e+ ]+%?", fold(cell)) for cell in set(table.cells(field)))
    ]
    fields = [field for field in numeric if not _TOTAL.fullmatch(header_key(field))] or numeric
    if "unit" in table or not fields:
        raise BadInput(
            f"{table.path} has no column for occupied: give --column occupied=HEADER. "
            f"Its headers are {', '.join(table.headers.values())}"
        )
    unread = [table.headers[field] for field in table.other_fields if field not in fields]
    table.notes.append(
        f"Each of these columns is a unit: {', '.join(table.headers[f] for f in fields)}."
        + (f" Not read: {', '.join(unread)}." if unread else "")
    )
    return fields


def _occupancy(table: Table, field: str) -> tuple[list[float | None], bool]:
    """A column's values, and whether they are percentages."""
    cells, header = {fold(cell) for cell in set(table.cells(field))} - BLANKS, table.headers[field]
    signed = any(cell.endswith("%") for cell in cells)
    # A workbook holds 81.3% as 0.813.
    shares = not signed and any(re.fullmatch(r"0[.,]\d*[1-9]\d*|.+e-\d+", c) for c in cells)
    named = re.search(r"%|percent|pct|\brate\b", header.replace("_", " "), re.IGNORECASE)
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
    grouped = re.fullmatch(r"[1-9]\d?[,.' ]\d{3}", text := tidy(text))
    if grouped and text.endswith(".000"):
        raise ValueError("could have a decimal point or a thousands separator")
    count = parse_number(re.sub(r"\D", "", text) if grouped else text)
    if count is not None and not (count.is_integer() and count <= MAX_BEDS):
        raise ValueError(
            f"is not a whole number up to {MAX_BEDS:,}; for percentages, put % in the header"
        )
    return count

"""Whether a table writes the day or the month first. It is never guessed."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bus_schemas.errors import BadInput
from bus_schemas.site.reading import DateOrder
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.source import Frame
from wardtwin.reports.spreadsheet import write_csv

STRAY_SHARE = 0.01  # of the dates that prove an order: up to here the others are slips of the pen


class DateColumn:
    def __init__(self, header: str, stamps: list[dates.Stamp | None]) -> None:
        self.header, self.stamps = header, stamps
        self.days = Counter(stamp.day for stamp in stamps if stamp)
        self.proofs: Counter[DateOrder] = Counter()
        for text, count in self.days.items():
            if order := dates.proves(text):
                self.proofs[order] += count

    def is_mixed(self, stated: DateOrder | None) -> bool:
        if stated == "ymd":
            return False
        if stated and 0 < self.proofs.total() - self.proofs[stated] <= self._strays_allowed:
            return False
        return len(self.proofs) > 1 or (not stated and dates.half_converted(self.days))

    @property
    def _strays_allowed(self) -> float:
        return STRAY_SHARE * self.proofs.total()


def settle_orders(
    path: Path | Frame,
    columns: Sequence[DateColumn],
    lines: Sequence[int],
    stated: DateOrder | None,
    doubtful_file: Path | None,
) -> list[DateOrder]:
    """The order of each column: the stated one, its own, or the one its neighbours prove."""
    if mixed := [column for column in columns if column.is_mixed(stated)]:
        causes = "; ".join(f"column {column.header} {_cause(column, lines)}" for column in mixed)
        written = _write_doubts(doubtful_file, mixed, lines) if doubtful_file else ""
        raise BadInput(
            f"{path} has mixed dates: {causes}. No --date-order can read them all: "
            f"export the dates as 2024-03-05, or correct them.{written}"
        )
    if stated:
        return [stated] * len(columns)
    proven = {order for column in columns for order in column.proofs}
    orders: list[DateOrder] = []
    for column in columns:
        if dates.may_be_year_first(column.days):
            raise BadInput(
                f"{path}: the dates of column {column.header} have short years, which could be "
                "first or last: give --date-order ymd, dmy or mdy"
            )
        fitting = set(column.proofs) or proven
        doubtful = next(filter(dates.is_doubtful, column.days), None)
        if doubtful and len(fitting) != 1:
            raise BadInput(
                f"{path}: in column {column.header}, a date like {doubtful} could have the day or "
                "the month first: give --date-order dmy or --date-order mdy"
            )
        orders.append(min(fitting, default="dmy"))
    return orders


def _cause(column: DateColumn, lines: Sequence[int]) -> str:
    if len(column.proofs) == 1:
        return "was partly converted by a spreadsheet, which may have swapped day and month"
    rows = zip(reversed(lines), reversed(column.stamps), strict=True)
    first = {dates.proves(stamp.day): line for line, stamp in rows if stamp}
    return f"has the day first on line {first['dmy']} and the month first on line {first['mdy']}"


def _write_doubts(path: Path, columns: Sequence[DateColumn], lines: Sequence[int]) -> str:
    """Write both readings of each doubtful date, by line and without any other cell."""
    doubts = []
    for column in columns:
        for line, stamp in zip(lines, column.stamps, strict=True):
            found = dates.readings(stamp.day) if stamp else {}
            if len(column.proofs) == 1 and (converted := found.get("plain")):
                found = dates.readings(f"{converted:%m/%d/%Y}")
            if "dmy" in found and "mdy" in found and found["dmy"] != found["mdy"]:
                doubts.append((line, column.header, found["dmy"], found["mdy"]))
    try:
        write_csv(path, ("line", "column", "day_first", "month_first"), sorted(doubts))
    except BadInput as error:
        return f" The doubtful dates are not listed: {error}"
    return f" {len(doubts):,} doubtful dates are in {path}, with both readings."

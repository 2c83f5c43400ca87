"""The midnight census of every day."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from bus_schemas.messages.wards import Census
from replay.log.history import daily_census
from wardtwin.api.directory import DataDirectory
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd


def census(self: DataDirectory) -> "pd.DataFrame":
    """Return the midnight census, with a row for each day and unit and none for the total.

    Returns
    -------
    DataFrame
        `date` is the day that the midnight ends. `occupied` counts patients, or is a percentage
        if the hospital reported percentages. `complete` is false if the data covers the day only
        in part, or lacks a unit's figure.

    Examples
    --------
    >>> census = hospital.census()
    >>> list(census.columns)
    ['date', 'unit', 'occupied', 'complete']
    >>> total = census[census.complete].groupby("date").occupied.sum()
    >>> int(total["2025-03-31"])
    24
    """
    return census_rows(census_days(self.home)).frame()


def census_days(home: Home) -> list[Census]:
    """Every day's census, as it was last stated."""
    with home.log() as log:
        return daily_census(log)


def is_complete(day: Census) -> bool:
    """Whether the data covers the whole day and every unit."""
    return day.complete and not day.missing


def unit_counts(days: Sequence[Census]) -> list[dict[str, float]]:
    """Each day's count by unit. Where stays are counted, a unit with nobody in it has 0."""
    empty = dict.fromkeys(sorted({u for day in days if day.basis == "stays" for u in day.units}), 0)
    return [{**empty, **day.units} if day.basis == "stays" else day.units for day in days]


def census_rows(days: Sequence[Census]) -> Rows:
    """A row for each day and unit."""
    records = [
        {"date": day.date, "unit": unit, "occupied": count, "complete": is_complete(day)}
        for day, counts in zip(days, unit_counts(days), strict=True)
        for unit, count in counts.items()
    ]
    whole = all(isinstance(count, int) for day in days for count in day.units.values())
    return Rows(
        {"date": date, "unit": str, "occupied": int if whole else float, "complete": bool}, records
    )

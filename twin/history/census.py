"""The midnight censuses as a table of days and units."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from bus_schemas.messages.wards import Census


@dataclass(frozen=True)
class Censuses:
    """`occupied` has a row for each day from `first`, and a column for each of `units`.

    It is NaN where the data does not cover that day and unit in full. `basis` is each day's, or
    empty for such a day. `named` says whether a day's census names a unit, if only as missing.
    """

    first: date
    units: list[str]
    occupied: NDArray[np.float64]
    basis: NDArray[np.str_]
    named: NDArray[np.bool_]

    @staticmethod
    def of(censuses: Iterable[Census]) -> "Censuses":
        days = sorted((each for each in censuses if each.complete), key=lambda each: each.date)
        units = list(dict.fromkeys(u for day in days for u in (*day.units, *(day.missing or ()))))
        column = {unit: n for n, unit in enumerate(units)}
        first = days[0].date if days else date.max
        length = (days[-1].date - first).days + 1 if days else 0
        occupied, basis = np.full((length, len(units)), np.nan), np.full(length, "", "U7")
        named = np.zeros(occupied.shape, bool)
        for day in days:
            row, columns = (day.date - first).days, [column[unit] for unit in day.units]
            if day.basis == "stays":
                occupied[row] = 0
            occupied[row, columns], basis[row] = list(day.units.values()), day.basis
            named[row, columns + [column[unit] for unit in day.missing or ()]] = True
        return Censuses(first, units, occupied, basis, named)

    @property
    def last(self) -> date | None:
        """The last complete day."""
        return self.first + timedelta(len(self.basis) - 1) if len(self.basis) else None

    def through(self, day: date) -> "Censuses":
        """Those of that day and earlier."""
        known = np.flatnonzero(self.basis[: max(0, (day - self.first).days + 1)] != "")
        rows = slice(known[-1] + 1 if len(known) else 0)
        return replace(
            self, occupied=self.occupied[rows], basis=self.basis[rows], named=self.named[rows]
        )

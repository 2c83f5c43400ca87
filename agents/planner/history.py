"""A unit's past as a table, with a row for each day and NaN for what is not known."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from operator import attrgetter
from typing import Literal

import numpy as np

from agents.planner.series import WEEK, Floats
from bus_schemas.errors import BadInput
from twin.model.capacity import bed_changes
from twin.state import State
from twin.state.census import UnitDay
from twin.state.wards import LONG_STAY_NIGHTS

COLUMNS = (
    *("occupied", "admissions", "electives", "returned", "discharges", "day_cases"),
    *("elective_day_cases", "early", "sent_away", "postponed", "at_huddle"),
)
WIDTH = len(COLUMNS) + LONG_STAY_NIGHTS
WINDOW_DAYS = 260 * WEEK
MIN_DAYS = 6 * WEEK  # among the last `RECENT_DAYS`
RECENT_DAYS = 52 * WEEK

_NOBODY = UnitDay(at_huddle=0, by_nights=[0] * LONG_STAY_NIGHTS)
_row = attrgetter(*COLUMNS)


class NoForecast(BadInput):
    """The log holds too little to forecast or advise from. The text says what it needs."""


@dataclass(frozen=True)
class CensusTable:
    """`table` ends on `last`. Its columns are `COLUMNS` of a `UnitDay`, then its `by_nights`."""

    last: date
    table: Floats
    measure: Literal["beds", "percent"] = "beds"

    def __getitem__(self, column: str) -> Floats:
        return self.table[:, COLUMNS.index(column)]

    @property
    def by_nights(self) -> Floats:
        return self.table[:, len(COLUMNS) :]

    @property
    def known_days(self) -> int:
        return int(np.count_nonzero(~np.isnan(self["occupied"][-RECENT_DAYS:])))

    @property
    def lack(self) -> str | None:
        """Why no forecast can start here, if none can."""
        if np.isnan(self["occupied"][-1]):
            return f"there is no census of {self.last}"
        return _too_few(self.known_days) if self.known_days < MIN_DAYS else None

    def through(self, day: date) -> "CensusTable":
        """What was known on that day, as far back as a forecast looks, in whole weeks."""
        table = self.table[: len(self.table) - (self.last - day).days][-WINDOW_DAYS:]
        if odd := -len(table) % WEEK:
            table = np.vstack([unknown_days(odd), table])
        return replace(self, last=day, table=table)


def unknown_days(days: int) -> Floats:
    return np.full((days, WIDTH), np.nan)


def last_complete_day(state: State) -> date:
    for day, census in reversed(state.census.days.items()):
        if census.complete:
            return day
    raise NoForecast(_too_few(0))


def unit_histories(
    state: State, last: date, days: int | None = WINDOW_DAYS
) -> dict[str, CensusTable]:
    """The history of each unit that the census of `last` names, over at most that many days."""
    census = state.census.days[last]
    first = next(iter(state.census.days))
    if days:
        first = max(first, last - timedelta(days - 1))
    return {unit: _read(state, unit, first, last) for unit in [*census.units, *census.missing]}


def total_of(histories: list[CensusTable]) -> CensusTable | None:
    """The units together. Percentages of unknown beds do not add up."""
    if len(histories) == 1:
        return histories[0]
    if not histories or any(history.measure == "percent" for history in histories):
        return None
    return replace(histories[0], table=np.sum([history.table for history in histories], axis=0))


def _too_few(days: int) -> str:
    return (
        f"too little history: it takes {MIN_DAYS} complete days of census within a year, and "
        f"there are {days}, so {MIN_DAYS - days} more are needed"
    )


def _read(state: State, unit: str, first: date, last: date) -> CensusTable:
    rows, figures, nights, reported, percent = [], [], {}, [], []
    for day, census in state.census.days.items():
        if not (census.complete and first <= day <= last):
            continue
        found = census.units.get(unit, _NOBODY if census.basis == "stays" else None)
        if found is None:
            continue
        row = (day - first).days
        rows.append(row)
        figures.append(_row(found))
        if census.basis != "stays":
            reported.append(row)
        elif found.by_nights:
            nights[row] = found.by_nights
        if census.basis == "percent":
            percent.append(row)

    table = unknown_days((last - first).days + 1)
    table[rows, : len(COLUMNS)] = np.array(figures, float).reshape(-1, len(COLUMNS))
    table[list(nights), len(COLUMNS) :] = np.reshape(list(nights.values()), (-1, LONG_STAY_NIGHTS))
    table[reported, 1:] = np.nan
    if percent and (changes := bed_changes(state, unit)):
        since = [(day - first).days for day in changes]
        in_force = np.maximum(np.searchsorted(since, percent, side="right") - 1, 0)
        table[percent, 0] *= np.array(list(changes.values()))[in_force] / 100
    elif state.census.days[last].basis == "percent":
        table[np.setdiff1d(rows, percent).astype(int)] = np.nan
        return CensusTable(last, table, "percent")
    else:
        table[percent] = np.nan
    return CensusTable(last, table)

"""Each unit's past census, in the measure that it is forecast in, and what levers did to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress

import numpy as np

from bus_schemas.errors import BadInput
from twin.forecast.averages import WEEK, Flags, Floats, Ints, by_weekday, padded, ratio, tally
from twin.forecast.days import ForecastClock
from twin.history import Past
from twin.history.census import Censuses
from twin.history.columns import codes
from twin.model.capacity import bed_changes
from twin.state import State

YEAR = 52 * WEEK
WINDOW_DAYS = 5 * YEAR
MIN_DAYS = 2 * WEEK  # within the last year


class NoForecast(BadInput):
    """The log holds too little to forecast or advise from. The text says what it needs."""


def too_few(days: int) -> str:
    found = f"the log has {days}, so {MIN_DAYS - days} more will do"
    return (
        f"too little history: it takes {MIN_DAYS} complete days of census within a year, and "
        + (found if days else "the log has none: import a table of stays, or a census")
    )


@dataclass(frozen=True)
class Levels:
    """`census` has a row for each day through `last`, and a column for each of `units`.

    It is in beds, except for the units that are `percent`. `counted` marks the days on which the
    twin counted it from stays. `empty_units` are left out, as they have held nobody for a year.
    """

    last: date
    units: list[str]
    census: Floats
    percent: Flags
    counted: Flags
    empty_units: tuple[str, ...] = ()

    @staticmethod
    def of(state: State, censuses: Censuses, days: int | None = WINDOW_DAYS) -> "Levels":
        """Of the units that the last complete census names, over at most that many days."""
        if censuses.last is None:
            raise NoForecast(too_few(0))
        rows = slice(-days if days else None, None)
        census, basis = censuses.occupied[rows].copy(), censuses.basis[rows]
        named = censuses.named[-1]
        empty: tuple[str, ...] = ()
        if basis[-1] == "stays" and state.origin == "real":
            named = (census[-YEAR:] > 0).any(0)
            empty = tuple(compress(censuses.units, np.logical_not(named).tolist()))
        units = [unit for unit, is_named in zip(censuses.units, named, strict=True) if is_named]
        census, percent, shares = census[:, named], np.zeros(len(units), bool), basis == "percent"
        for column, unit in enumerate(units if shares.any() else ()):
            if changes := bed_changes(state, unit):
                beds = beds_by_day(changes, censuses.last, len(census))
                census[shares, column] *= beds[shares] / 100
            else:
                percent[column] = shares[-1]
                census[shares != shares[-1], column] = np.nan
        return Levels(censuses.last, units, census, percent, basis == "stays", empty)

    def with_units(self, units: list[str]) -> "Levels":
        """Just these, in this order. One that no count of stays has named was empty."""
        columns = codes(np.array(units, object), self.units)
        empty = np.where(self.counted, 0.0, np.nan)[:, None]
        census = np.hstack([self.census, empty])[:, columns]
        percent = np.append(self.percent, False)[columns]
        left_out = tuple(unit for unit in self.empty_units if unit not in units)
        return Levels(self.last, units, census, percent, self.counted, left_out)

    @property
    def total(self) -> Floats | None:
        """The units together. Percentages of unknown beds do not add up."""
        if not self.units or (self.percent.any() and len(self.units) > 1):
            return None
        return np.asarray(self.census.sum(1))

    @property
    def known_days(self) -> Ints:
        return np.asarray(np.count_nonzero(~np.isnan(self.census[-YEAR:]), axis=0))

    def lacks(self) -> dict[str, str]:
        """The units from which no forecast can start, each with the reason."""
        found = zip(self.units, np.isnan(self.census[-1]), self.known_days.tolist(), strict=True)
        return {
            unit: f"there is no census of {self.last}" if is_missing else too_few(days)
            for unit, is_missing, days in found
            if is_missing or days < MIN_DAYS
        }


def beds_by_day(changes: Mapping[date, int], last: date, days: int) -> Floats:
    """The beds on each of so many days through `last`. The first known stand for earlier days."""
    since = [(day - last + timedelta(days - 1)).days for day in changes]
    in_force = np.maximum(np.searchsorted(since, np.arange(days), side="right") - 1, 0)
    return np.array(list(changes.values()), float)[in_force]


def retention_of(census: Floats, past: Past, units: list[str], clock: ForecastClock) -> Floats:
    """For each unit, the share of one night's patients who are still there the next.

    It comes from the spells that have passed a midnight, or else from how long a swing lasts.
    """
    recent = padded(census, YEAR)
    swings = (recent.reshape(-1, WEEK, len(units)) - by_weekday(recent, np.inf)).reshape(YEAR, -1)
    lasting = np.nansum(swings[1:] * swings[:-1], 0) / (np.nansum(swings**2, 0) + 1e-9)
    spells, unit = past.spells, codes(past.spells.unit, units)
    began, ended = (clock.day_of(at).clip(0, clock.today) for at in (spells.began, spells.ended))
    seen = (unit >= 0) & (ended > began)
    nights = np.bincount(unit[seen], (ended - began)[seen], len(units))
    left = np.bincount(unit[seen], (ended < clock.today)[seen], len(units))
    counted = np.clip(1 - ratio(left, nights, 0), 0.1, 0.99)
    return np.where(left >= MIN_DAYS, counted, np.clip(lasting, 0.5, 0.9))


@dataclass(frozen=True)
class Displaced:
    """By how many beds the plans' levers have lowered the census of each unit.

    `past` is by day of the clock, through yesterday. `lasting` is by day of origin and night ahead:
    the part of it that comes from levers pulled before that origin. `today` counts those sent out
    or put off since midnight.
    """

    past: Floats
    lasting: Floats
    today: Floats

    @staticmethod
    def of(past: Past, units: list[str], clock: ForecastClock, retention: Floats) -> "Displaced":
        spells, put_off, today = past.spells, past.postponements, clock.today
        shape = today + 1 + WEEK, len(units)

        def daily(at: Ints, names: Ints) -> Floats:
            day, unit = clock.day_of(at), codes(names, units)
            seen = (day >= 0) & (day < shape[0]) & (unit >= 0)
            return tally(shape, day[seen], unit[seen])

        pulled = spells[np.flatnonzero(spells.lever != "")]
        is_early = pulled.lever == "early_discharge"
        early = daily(pulled.ended[is_early], pulled.unit[is_early])
        removed = daily(pulled.ended[~is_early], pulled.unit[~is_early])
        removed += daily(put_off.began, put_off.unit)
        since_midnight = removed[today] + early[today]
        removed -= daily(put_off.until, put_off.unit)
        out = removed.copy()
        for day in range(1, len(out)) if removed.any() else ():
            out[day] += retention * out[day - 1]
        before = np.vstack([np.zeros(len(units)), out[:today]])
        lasting = before[:, None] * retention ** np.arange(1, WEEK + 1)[:, None]
        lasting[today] = (out + early)[today : today + WEEK]
        return Displaced((out + early)[:today], lasting, since_midnight)

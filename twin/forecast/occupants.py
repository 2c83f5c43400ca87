"""Those in a bed: who stays, moves or leaves by each midnight.

Patients are counted by unit and by age, which is the time from their admission to the end of the
day: in quarters of a day at first, and then in days. No patient is told from another of their kind.
"""

from dataclasses import dataclass

import numpy as np

from twin.calendar import DAY
from twin.forecast.averages import WEEK, Flags, Floats, Ints, ratio, tally
from twin.forecast.chances import fit_chances
from twin.forecast.days import ForecastClock, LikeDays, present
from twin.history.columns import Columns, codes
from twin.history.episodes import Spell

QUARTERS = 4
FINE_AGES = 3 * QUARTERS
AGES = FINE_AGES + 12  # the last is for all who have spent two weeks
GONE = -1
_AGE = np.arange(AGES)
_DAYS = np.where(_AGE < FINE_AGES, _AGE // QUARTERS, _AGE - FINE_AGES + 3)
_STAGE = np.searchsorted([1, 2, 3, 5, 8, 14], _DAYS, "right")
_OLDER = np.eye(AGES)[
    np.where(
        _AGE < FINE_AGES, np.minimum(_AGE + QUARTERS, FINE_AGES), np.minimum(_AGE + 1, AGES - 1)
    )
]


@dataclass(frozen=True)
class NumberedSpells:
    """Spells with their units as numbers, and as they would have been without early discharges."""

    columns: Columns[Spell]
    unit: Ints
    ended: Ints
    planned: Flags

    @staticmethod
    def of(spells: Columns[Spell], units: list[str], now: int) -> "NumberedSpells":
        ended, early = spells.ended.copy(), spells.lever == "early_discharge"
        ended[early] = np.minimum(ended[early] + DAY, now - 1)
        planned = (spells.route == "elective") | (spells.route == "waitlist")
        return NumberedSpells(spells, codes(spells.unit, units), ended, planned)

    def last_before(self, rows: Ints, instants: Ints) -> Ints:
        """The spell that each of these had led to by an instant, or that had ended its stay."""
        rows, moved = rows.copy(), self.columns.moved
        (going,) = np.nonzero(moved[rows] & (self.ended[rows] < instants))
        while len(going):
            rows[going] += 1
            going = going[moved[rows[going]] & (self.ended[rows[going]] < instants[going])]
        return rows

    def unit_at(self, rows: Ints, instants: Ints) -> Ints:
        """Where the patients of these spells lay at later instants, or `GONE`."""
        last = self.last_before(rows, instants)
        return np.where(self.ended[last] < instants, GONE, self.unit[last])


def age_of(admitted: Ints, day_ends: Ints) -> Ints:
    quarters = (day_ends - admitted - 1) // (DAY // QUARTERS)
    days = np.minimum(FINE_AGES - 3 + quarters // QUARTERS, AGES - 1)
    return np.where(quarters < FINE_AGES, quarters, days)


@dataclass(frozen=True)
class UntilMidnight:
    """What becomes of those in a bed between one time of day and the midnight that follows.

    `occupants` counts them by day, unit and age. `stays` and `moves` are their chances by kind of
    day, unit and age, and `routes` shares out the moves from each unit.
    """

    occupants: Floats
    stays: Floats
    moves: Floats
    routes: Floats

    @staticmethod
    def fit(
        spells: NumberedSpells, starts: Ints, clock: ForecastClock, days: LikeDays
    ) -> "UntilMidnight":
        """From the past days, on each of which it begins at one of `starts`."""
        units, columns = days.covered.shape[1], spells.columns
        rows, day = present(columns.began, spells.ended, starts)
        unit, ends = spells.unit[rows], clock.midnights[day + 1]
        age = age_of(columns.admitted[rows], ends)
        occupants = tally((len(starts), units, AGES), day, unit, age)

        weight, last = np.append(days.recency, 0)[day], spells.last_before(rows, ends)
        gone, then = spells.ended[last] < ends, spells.unit[last]
        weight[gone & (columns.lever == "transfer_out")[last]] = 0  # nobody knows their own end
        moved = ~gone & (then != unit)
        fates = tally(
            (3, WEEK, units, AGES), gone + 2 * moved, days.kinds[day], unit, age, weights=weight
        )
        leaving = _chances(fates.sum(0), fates[1])
        moving = _chances(fates[0] + fates[2], fates[2])
        routes = tally((units, units), unit[moved], then[moved], weights=weight[moved])
        moving *= routes.sum(1, keepdims=True) > 0
        routes = ratio(routes, routes.sum(1, keepdims=True), 0)
        return UntilMidnight(
            occupants, (1 - leaving) * (1 - moving), (1 - leaving) * moving, routes
        )

    def carry(self, patients: Floats, kinds: Ints | int) -> Floats:
        """Where they lie at midnight. Their first axis runs beside that of `kinds`."""
        staying = patients * self.stays[kinds]
        if self.routes.any():
            staying += self.routes.T @ (patients * self.moves[kinds])
        return np.asarray(staying)


def a_day_older(patients: Floats) -> Floats:
    return patients @ _OLDER


def _chances(trials: Floats, successes: Floats) -> Floats:
    kind, unit, age = np.indices(trials.shape).reshape(3, -1)
    stage, stages = _STAGE[age], _STAGE[-1] + 1
    factors = [
        (age, 1.5),
        (unit, 1.0),
        (kind, 1.0),
        (unit * stages + stage, 0.5),
        (unit * WEEK + kind, 0.3),
        (kind * stages + stage, 0.2),
        (unit * AGES + age, 0.3),
    ]
    return fit_chances(trials.ravel(), successes.ravel(), factors).reshape(trials.shape)

"""What a fit sees of the general wards: spells, stays, visits, bookings, censuses and beds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from twin.calendar import DAY
from twin.fit.period import FitPeriod, Floats, Ints
from twin.fit.stays import MIN_ENDED, NightCounts
from twin.history import History
from twin.history.columns import Columns
from twin.history.episodes import NEVER, Spell

ROUTES = ("emergency", "elective")
NAMED_SHARE = 0.5  # of stays must have a specialty, for specialties to count
PASSING_SHARES = 0.1, 1 / 3  # a ward from which fewer move on is no stop, and with more it is one
STEPPED_DOWN = 0.8  # the share of a step-down ward's patients who come from other general wards


@dataclass(frozen=True)
class SeenWards:
    """Tables as they stood at the period's end. An instant that had not come is `NEVER`.

    `spells` has stay, unit, began, ended, first, last, route, specialty, lever, doubted and due,
    in the order of stay and time. `due` is when a postponed elective was first to come. Only a
    planned admission has the route "elective", because only it can be postponed.
    `visits` has arrived, decided, left and admitted. `bookings` has booked, planned, unit,
    specialty, cancelled and no_bed. `census` has a row for each day and a column for each unit,
    and holds on the covered days. `beds` gives each unit's beds by the day from which they hold.
    """

    period: FitPeriod
    spells: pd.DataFrame
    visits: pd.DataFrame
    bookings: pd.DataFrame
    census: pd.DataFrame
    beds: Mapping[str, Mapping[date, int]]

    @staticmethod
    def of(
        history: History,
        period: FitPeriod,
        beds: Mapping[str, Mapping[date, int]],
        without: str | None = None,
    ) -> "SeenWards":
        """From a history, leaving out the unit `without`. A move to or from it ends a stay."""
        spells = _spells(history.spells.at(period.ends_at), without)
        visits = history.visits.at(period.ends_at)
        bookings = history.bookings.at(period.ends_at)
        bookings = bookings[bookings.outcome != "changed"]
        days = [period.first + timedelta(day) for day in range(period.length)]
        units = sorted(set(spells.unit))
        levels = [history.days[d].units if d in history.days else {} for d in days]
        census = pd.DataFrame(levels, columns=units, dtype=float).fillna(0)
        return SeenWards(
            period,
            spells,
            pd.DataFrame(
                {
                    "arrived": visits.began,
                    "decided": visits.decided,
                    "left": visits.ended,
                    "admitted": visits.outcome == "admitted",
                }
            ),
            pd.DataFrame(
                {
                    "booked": bookings.booked,
                    "planned": bookings.planned,
                    "unit": _known(bookings.unit),
                    "specialty": _known(bookings.specialty),
                    "cancelled": np.where(bookings.outcome == "admitted", NEVER, bookings.ended),
                    "no_bed": bookings.outcome == "no_bed",
                }
            ),
            census,
            beds,
        )

    @cached_property
    def covered(self) -> pd.DataFrame:
        """The spells that began on a covered day. Those met in a bed at the start are longer."""
        return self.spells[self.period.covers(self.spells.began)]

    @cached_property
    def stays(self) -> pd.DataFrame:
        """The first spells of those, each with the end and the specialty of its whole stay.

        Where most stays have a specialty, the others get the usual one of their last ward, or else
        its name. Where few have, none keeps it.
        """
        stays = whole_stays(self.spells).loc[self.covered.stay[self.covered["first"]]]
        if not stays.specialty.notna().mean() >= NAMED_SHARE:
            return stays.assign(specialty=None)
        ward = self.spells[self.spells["last"]].set_index("stay").unit[stays.index]
        counts = stays.assign(ward=ward).value_counts(["ward", "specialty"]).reset_index()
        usual = ward.map(counts.groupby("ward").specialty.first()).fillna(ward)
        return stays.assign(specialty=stays.specialty.fillna(usual))

    @cached_property
    def total(self) -> Floats:
        """The midnight census of all wards on each day, or NaN."""
        return np.where(self.period.covered, self.census.sum(axis=1), np.nan)

    @cached_property
    def passing(self) -> list[str]:
        """The wards, such as assessment units and intensive care, from which many move on."""
        over = self.covered[self.covered.ended < NEVER]
        moving = 1 - over.groupby("unit")["last"].mean()
        enough = np.clip(4 * moving.median(), *PASSING_SHARES)  # few can move in a full hospital
        found = [str(unit) for unit in moving.index[moving > enough]]
        return found if len(found) < len(moving) else []

    @cached_property
    def step_down(self) -> list[str]:
        """The wards, such as rehabilitation, where patients end a stay that they began on others.

        One that has the name of an admitting specialty is that specialty's own. Wards that hold
        most of the hospital's patients are its general ones, however those came.
        """
        spells = self.covered
        has_stepped = ~spells["first"] & ~spells.unit.shift().isin(self.passing)
        wards = has_stepped.groupby(spells.unit).agg(["mean", "sum"])
        found = wards.index[(wards["mean"] >= STEPPED_DOWN) & (wards["sum"] >= MIN_ENDED)]
        units = sorted({*found} - {*self.passing, *spells.specialty[spells["first"]]})
        return units if self.census[units].sum().sum() < self.census.sum().sum() / 2 else []

    @cached_property
    def stepped_down(self) -> pd.DataFrame:
        """Each stay's spells from its first on a step-down ward."""
        return self.spells[self.spells.unit.isin(self.step_down).groupby(self.spells.stay).cummax()]

    @cached_property
    def acute(self) -> "SeenWards":
        """The same, with each stay ending where it steps down."""
        if not self.step_down:
            return self
        spells = self.spells.drop(self.stepped_down.index)
        return replace(self, spells=spells.assign(last=spells.stay != spells.stay.shift(-1)))

    def beds_at(self, unit: str, at: ArrayLike) -> Floats:
        """A unit's beds at some instants, or infinity where they are unknown."""
        changes = sorted(self.beds.get(unit, {}).items())
        days = [(day - self.period.first).days for day, _ in changes]
        places = np.searchsorted(days, self.period.day_of(at), side="right")
        return np.array([np.inf, *(beds for _, beds in changes)])[places]

    def has_room(self, unit: str, at: ArrayLike) -> NDArray[np.bool_]:
        """Whether a unit had a free bed for somebody who came at each instant."""
        began, ended = self._moves.get(unit, (np.zeros(0, int),) * 2)
        occupied = np.searchsorted(began, at) - np.searchsorted(ended, at, side="right")
        return np.asarray(occupied < self.beds_at(unit, at))

    @cached_property
    def _moves(self) -> dict[object, tuple[Ints, Ints]]:
        units = self.spells[~self.spells.doubted].groupby("unit")
        return {unit: (np.sort(own.began), np.sort(own.ended)) for unit, own in units}


def _spells(spells: Columns[Spell], without: str | None) -> pd.DataFrame:
    first = spells.first | np.append(False, spells.unit[:-1] == without)[: len(spells)]
    kept = spells.unit != without
    spells, first = spells[kept], first[kept]
    same = {name: spells.arrays[name] for name in ("unit", "began", "ended", "lever", "doubted")}
    return pd.DataFrame(same).assign(
        stay=np.cumsum(first),
        first=first,
        last=np.append(first[1:], True)[: len(first)],
        route=np.where(np.isin(spells.route, ["elective", "waitlist"]), "elective", "emergency"),
        specialty=_known(spells.specialty),
        due=np.where(spells.first, spells.due, spells.began),
    )


def _known(texts: NDArray[Any]) -> "pd.Series[Any]":
    return pd.Series(texts, dtype=object).mask(texts == "")


def whole_stays(spells: pd.DataFrame) -> pd.DataFrame:
    """A row for each stay: its first spell, with what its last spell says of the whole."""
    firsts, lasts = (spells[spells[end]].set_index("stay") for end in ("first", "last"))
    ends = {name: lasts[name] for name in ("ended", "lever", "doubted")}
    return firsts.assign(**ends, specialty=spells.groupby("stay").specialty.last())


def within(period: FitPeriod, spells: Columns[Spell]) -> Columns[Spell]:
    """Those that began on a covered day. Those met in a bed at the start are the longer ones."""
    return spells[period.covers(spells.began)]


def nights_of(period: FitPeriod, spells: pd.DataFrame | Columns[Spell]) -> NightCounts | None:
    """The stays as they would have been without a plan, if enough of them have ended.

    A plan sends home only those due the next day, so their stay is known. It transfers out
    anybody who would have stayed the night.
    """
    known = ~np.asarray(spells.doubted, bool)
    if known.sum() < MIN_ENDED:
        return None
    began, ended, lever = (np.asarray(c)[known] for c in (spells.began, spells.ended, spells.lever))
    ends = ended + DAY * (lever == "early_discharge")
    nights = NightCounts(period, began, ends, lever == "transfer_out")
    return nights if nights.ended >= MIN_ENDED else None

"""The figures by which a fit is checked, taken alike from the real hospital and from its twin."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.calendar import DAY
from twin.fit.calibration import swing
from twin.fit.period import FitPeriod, Floats, Ints
from twin.fit.stays import MIN_ENDED
from twin.history import History
from twin.history.columns import codes
from twin.kernel.hospital_run import HospitalResult
from twin.survival import survival

SHOWN_NIGHTS = 30
ALL_UNITS = "all units"
MEAN_CENSUS, SWING = "mean census", "swing of the census about its weekday means"
ADMISSIONS = "admissions a day"

Figures = dict[tuple[str, str], float]
Curves = dict[str, tuple[Sequence[date] | Sequence[int], Floats]]


class Sample(NamedTuple):
    """What happened on some covered days.

    `census` is by day and unit. `spells` and `stays` have a column for each that began on those
    days, with the rows unit, weekday, nights, whether it ended, and whether its length is known.
    """

    census: Floats
    spells: Ints
    stays: Ints

    @staticmethod
    def of_history(history: History, units: Sequence[str], period: FitPeriod) -> "Sample":
        spells = history.spells.at(period.ends_at)
        census = [[history.level(day, unit) or 0 for unit in units] for day in period.days]
        moves = codes(spells.unit, units), spells.began, spells.ended, ~spells.doubted
        return _sample(np.array(census, float), period, spells.first, *moves)

    @staticmethod
    def of_run(run: HospitalResult, units: Sequence[str], period: FitPeriod) -> "Sample":
        places = codes(np.array(run.units, object), units)
        census = np.zeros((len(period.days), len(units)))
        census[:, places] = run.census[period.covered]
        spells = run.spells[np.argsort(run.spells.stay, kind="stable")]
        first = np.diff(spells["stay"], prepend=-1) > 0
        new = first | (np.diff(spells["unit"], prepend=-1) != 0)  # a spell can follow in one bed
        ended, first, spells = spells["ended"][np.roll(new, -1)], first[new], spells[new]
        known = np.ones(len(first), bool)
        return _sample(census, period, first, places[spells["unit"]], spells["began"], ended, known)

    @staticmethod
    def in_turn(samples: Iterable["Sample"]) -> "Sample":
        """Those of consecutive periods as one."""
        census, spells, stays = zip(*samples, strict=True)
        return Sample(np.vstack(census), np.hstack(spells), np.hstack(stays))

    def beside(self, other: "Sample") -> "Sample":
        """With the patients of other units, on the same days."""
        spells, stays = np.hstack([self.spells, other.spells]), np.hstack([self.stays, other.stays])
        return Sample(self.census + other.census, spells, stays)

    def figures(self, units: Sequence[str], period: FitPeriod) -> tuple[Figures, Curves]:
        """The whole hospital's figures count stays, and a unit's count every patient who enters."""
        total, weekdays = self.census.sum(axis=1), period.weekdays[period.covered]
        whole, lasting = _figures(total, self.stays, ADMISSIONS)
        whole = {MEAN_CENSUS: total.mean(), SWING: swing(total, weekdays)} | whole
        figures = {(ALL_UNITS, measure): value for measure, value in whole.items()}
        for index, unit in enumerate(units) if len(units) > 1 else ():
            own = self.spells[:, self.spells[0] == index]
            found, _ = _figures(self.census[:, index], own, "patients in a day, with transfers")
            figures |= {(f"unit {unit}", measure): value for measure, value in found.items()}
        days = np.bincount(weekdays)
        curves: Curves = {
            "census": (period.days, total),
            "census_by_weekday": (range(7), np.bincount(weekdays, total) / days),
            "admissions_by_weekday": (range(7), np.bincount(self.stays[1], minlength=7) / days),
        }
        if lasting is not None:
            curves["still_in_a_bed"] = range(1, SHOWN_NIGHTS + 1), lasting[:SHOWN_NIGHTS]
        return figures, curves


def listing_figures(history: History, classes: Iterable[str], period: FitPeriod) -> Figures:
    """Each class's listings, and what became of those who left the list."""
    figures: Figures = {}
    for name in classes:
        own = [each for each in history.listings.values() if each.patient_class == name]
        joined = period.covers([each.joined for each in own])
        ended = period.covers([each.ended or 0 for each in own])
        waits = [
            ((each.ended or 0) - each.joined) / DAY
            for each, is_over in zip(own, ended, strict=True)
            if is_over and each.admitted
        ]
        part = f"class {name}"
        figures[part, "listings a day"] = joined.sum() / len(period.days)
        if waits:
            figures[part, "share admitted, of those who left the list"] = len(waits) / ended.sum()
            figures[part, "mean wait of the admitted, in days"] = sum(waits) / len(waits)
    return figures


def _sample(
    census: Floats,
    period: FitPeriod,
    first: NDArray[np.bool_],
    unit: Ints,
    began: Ints,
    ended: Ints,
    known: NDArray[np.bool_],
) -> Sample:
    """From spells in the order of stay and time. A unit of -1 is left out."""

    def columns(starts: NDArray[np.bool_], ends: NDArray[np.bool_]) -> Ints:
        day, last = period.day_of(began[starts]), period.day_of(ended[ends])
        weekday = period.weekdays[day % period.length]
        rows = [unit[starts], weekday, np.maximum(last - day, 0), last < period.length, known[ends]]
        return np.array(rows, np.int64)[:, period.covers(began[starts]) & (unit[starts] >= 0)]

    every = np.ones(len(first), bool)
    return Sample(census, columns(every, every), columns(first, np.roll(first, -1)))


def _figures(census: Floats, stays: Ints, entries: str) -> tuple[dict[str, float], Floats | None]:
    """Some figures by measure, and the share of the stays that last each night."""
    figures = {
        MEAN_CENSUS: census.mean(),
        "deviation of the census": census.std(),
        "census passed on 1 night in 20": np.quantile(census, 0.95),
        entries: stays.shape[1] / len(census),
    }
    nights, over = stays[2:4, stays[4] > 0]
    if over.sum() < MIN_ENDED:
        return figures, None
    curve = survival(nights - 0.5 * (1 - over), over)
    lasting = curve.beyond(np.arange(max(SHOWN_NIGHTS, nights.max())))
    return figures | {
        "mean nights in a bed": lasting[: nights.max()].sum(),
        "share who stay no night": 1 - lasting[0],
        "share who stay 7 nights or more": lasting[6],
    }, lasting

"""The methods against the waits that followed: how to weigh them, and how far to trust them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from agents.delay.backtest import Told
from agents.delay.methods import METHODS, Floats, Method, percentiles
from twin.calendar import DAY
from twin.fit.list_record import OPEN, Bools, ClassRecord

MIN_ENDED = 8
HALF_LIFE_DAYS = 180
# The site file gives way to a method whose error is lower by more than luck would explain.
LEAD_IN_ERRORS = 1.5
MIN_SPELLS = 4
PLAINLY_BETTER = 0.5  # of the error: this much needs no more spells
USUAL_MARGIN = 0.05  # of a wait, before there is evidence: no model knows all that can change
USUAL_MARGIN_SPELLS = 3  # the evidence that it is worth
NARROWEST = 0.75
LEAST_WEIGHT = 0.02
ORDERED: dict[Method, float] = {
    "shared_pace": 1,
    "own_pace": 0.05,
    "class_average": 0.03,
    "queue_length": 0.03,
    "last_to_enter": 0.01,
    "head_of_line": 0.01,
}
UNORDERED: dict[Method, float] = {"class_average": 1, "shared_pace": 0.03, "own_pace": 0.03}


class Evidence(NamedTuple):
    """Every method's mean error in days, over so many `waits` that have ended.

    Patients who wait together share their luck, so those are worth only so many `spells`.
    """

    errors: dict[Method, float]
    waits: int
    spells: float
    keeps_site: bool


class Correction(NamedTuple):
    """An interval's halves are multiplied by `narrowing`, and given a further error.

    The 80% range of that error is `margin` times the wait, either way.
    """

    margin: float = USUAL_MARGIN
    narrowing: float = 1.0

    def applied(self, days: Floats) -> Floats:
        """Possible waits, in order. Errors add in squares, so a wide interval hardly widens."""
        days, median = np.sort(days), percentiles(days)[1]
        ranks = np.linspace(-1.25, 1.25, len(days)) * (len(days) > 1)  # p10 and p90 are at 1
        gaps = np.maximum(self.narrowing * abs(days - median), _least(median) * abs(ranks))
        gaps = np.hypot(gaps, self.margin * median * ranks)
        return np.asarray(median + np.sign(ranks) * gaps).clip(0)


def weighed(before: Mapping[Method, float], evidence: Evidence | None) -> dict[Method, float]:
    """The methods' weights, heaviest first, from those that they have `before` any evidence.

    Each spell multiplies a weight by the inverse of the method's error, as Bayes's rule does for
    errors of Laplace's distribution.
    """
    logs = {method: float(np.log(weight)) for method, weight in before.items()}
    if evidence and (checked := [method for method in before if method in evidence.errors]):
        logs = {m: logs[m] - evidence.spells * np.log(evidence.errors[m] + 0.01) for m in checked}
    odds = {m: float(np.exp(log - max(logs.values()))) for m, log in logs.items()}
    kept = [m for m in sorted(odds, key=lambda m: -odds[m]) if odds[m] >= LEAST_WEIGHT]
    return {method: odds[method] / sum(odds[m] for m in kept) for method in kept}


@dataclass(frozen=True, eq=False)
class ClassCheck:
    """A class's past patients who were not removed, with what each method told them.

    For one who `still_waits`, `waited` is the wait so far. `weights` favour the recent.
    """

    told: Floats
    waited: Floats
    still_waits: Bools
    ages: Floats
    weights: Floats

    @staticmethod
    def of(told: Told, listings: ClassRecord, now: int) -> "ClassCheck":
        kept = np.isin(listings.joined, told.joined) & (
            listings.admitted | (listings.ended == OPEN)
        )
        joined, ended = listings.joined[kept], listings.ended[kept]
        known = ended.clip(max=now)
        return ClassCheck(
            told.waits[np.searchsorted(told.joined, joined)],
            (known - joined) / DAY,
            ended == OPEN,
            (now - joined) / DAY,
            0.5 ** ((now - known) / DAY / HALF_LIFE_DAYS),
        )

    def evidence(self, methods: Sequence[Method]) -> Evidence | None:
        """How these methods have done, or none if too few waits have ended to tell.

        `site`, if it is among them, is kept unless the best is plainly better by over half a day.
        """
        misses, rows = self._misses(methods)
        if not misses:
            return None
        weights = self.weights[rows]
        errors = {m: float(np.average(each, weights=weights)) for m, each in misses.items()}
        best, keeps_site = min(errors, key=errors.__getitem__), "site" in errors
        if keeps_site and (lead := errors["site"] - errors[best]) > 0.5:
            spells = (self.ages[rows] // max(14, np.median(self.waited[rows]) / 2)).astype(int)
            count = len(np.unique(spells))
            gaps = np.bincount(spells, weights * (misses["site"] - misses[best] - lead))
            luck = LEAD_IN_ERRORS * np.sqrt(gaps @ gaps * count / max(1, count - 1)) / weights.sum()
            is_plain = lead > max(1, PLAINLY_BETTER * errors["site"])
            keeps_site = not (is_plain or (count >= MIN_SPELLS and lead > luck))
        ended = int((rows & ~self.still_waits).sum())
        return Evidence(errors, ended, self._spells(rows), keeps_site)

    def correction(self, weights: Mapping[Method, float]) -> Correction:
        """The correction with which four past waits in five would have been held.

        It is that of the methods with these weights, in the interval of the first. With little
        evidence it stays near the usual one.
        """
        told = self.told[:, [METHODS.index(method) for method in weights]]
        median = told[..., 1] @ list(weights.values())
        halves = np.diff(told[:, 0]) * (median / told[:, 0, 1].clip(0.01))[:, None]
        below, above = np.maximum(halves, _least(median[:, None])).T
        ripe = self.ages > median + 2 * above
        if ripe.sum() < MIN_ENDED:
            return Correction()
        miss, spells = self.waited - median, self._spells(ripe)
        half = np.where(miss < 0, below, above)
        margin, narrowing = (
            np.quantile(each[ripe], 0.8, weights=self.weights[ripe], method="inverted_cdf")
            for each in (
                np.sqrt((miss**2 - half**2).clip(0)) / median.clip(1),
                (abs(miss) / half).clip(NARROWEST, 1),
            )
        )
        trust = spells / (spells + USUAL_MARGIN_SPELLS)
        return Correction(
            float(USUAL_MARGIN + trust * (margin - USUAL_MARGIN)),
            float(1 + trust * (narrowing - 1)),
        )

    def _spells(self, rows: Bools) -> float:
        """How many independent waits these are worth: one for each half of a usual wait."""
        span = min(float(np.ptp(self.ages[rows])), 3 * HALF_LIFE_DAYS)
        return float(min(rows.sum() / 2, 1 + 2 * span / max(14, self.waited[rows].mean())))

    def _misses(self, methods: Sequence[Method]) -> tuple[dict[Method, Floats], Bools]:
        """Each method's misses in days, and the patients that they are of.

        Patients count by their time since joining, and not by whether their wait has ended, which
        would favour the quick. One who still waits is a miss by as much as is certain already.
        """
        told = self.told[:, [METHODS.index(method) for method in methods]]
        known = np.isfinite(told[..., 1])
        usable = known.sum(axis=0) > len(told) / 2
        if not usable.any():
            return {}, self.still_waits
        told = told[:, usable]
        rows = known[:, usable].all(axis=1) & (self.ages > np.median(told[..., 2], axis=1))
        if (rows & ~self.still_waits).sum() < MIN_ENDED:
            return {}, rows
        over = self.waited[rows, None] - told[rows, :, 1]
        misses = np.where(self.still_waits[rows, None], over.clip(0), abs(over))
        return dict(zip(compress(methods, usable), misses.T, strict=True)), rows


def _least(median: Floats) -> Floats:
    """No half of an interval is nothing: a wait that is known to the day is not to the hour."""
    return 0.1 + 0.01 * median

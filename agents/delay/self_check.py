"""The methods against the waits that followed: which to use, and how far to trust it."""

from collections.abc import Sequence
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
# A method gives way to one whose error is lower by more than luck would explain.
LEAD_IN_ERRORS = 1.5
MIN_SPELLS = 4
PLAINLY_BETTER = 0.5  # of the error: this much needs no more spells
USUAL_STRETCH = 1.3  # before there is evidence: no model knows all that can change


class Choice(NamedTuple):
    """A method, and every method's mean error in days over so many waits that have ended."""

    method: Method
    errors: dict[Method, float]
    waits: int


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

    def choice(self, methods: Sequence[Method]) -> Choice | None:
        """The method to use, or none if too few waits have ended to tell.

        The first is the one to beat. `site`, if it is there, is tried last against the winner, and
        is kept unless it is beaten by over half a day.
        """
        misses, rows = self._misses(methods)
        if not misses:
            return None
        weights = self.weights[rows]
        errors = {m: float(np.average(each, weights=weights)) for m, each in misses.items()}
        spells = (self.ages[rows] // max(14, np.median(self.waited[rows]) / 2)).astype(int)
        count = len(np.unique(spells))

        def beats(rival: Method, holder: Method) -> bool:
            lead = errors[holder] - errors[rival]
            gaps = np.bincount(spells, weights * (misses[holder] - misses[rival] - lead))
            luck = LEAD_IN_ERRORS * np.sqrt(gaps @ gaps * count / max(1, count - 1)) / weights.sum()
            is_plain = lead > max(1, PLAINLY_BETTER * errors[holder])
            return bool(is_plain or (count >= MIN_SPELLS and lead > luck))

        holder, *rivals = sorted(errors, key=lambda method: method == "site")
        better = [rival for rival in rivals if rival != "site" and beats(rival, holder)]
        best = min(better, key=errors.__getitem__, default=holder)
        if "site" in errors and not (beats(best, "site") and errors["site"] > errors[best] + 0.5):
            best = "site"
        return Choice(best, errors, int((rows & ~self.still_waits).sum()))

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

    def stretch(self, method: Method) -> float:
        """The factor that would have put four waits in five within the method's intervals.

        Patients who wait at the same time share their luck, so a long queue has told us little.
        The factor is then on the wide side, and is slow to fall below the usual one.
        """
        told = self.told[:, METHODS.index(method)]
        below, above = _halves(told)
        ripe = self.ages > told[:, 1] + 2 * above
        if ripe.sum() < MIN_ENDED:
            return USUAL_STRETCH
        miss = (self.waited - told[:, 1])[ripe]
        span = min(np.ptp(self.ages[ripe]), 3 * HALF_LIFE_DAYS)
        spells = min(ripe.sum() / 2, 1 + 2 * span / max(7, np.median(told[ripe, 1])))
        needed = np.quantile(
            np.maximum(-miss / below[ripe], miss / above[ripe]),
            min(0.99, 0.8 + 0.25 / np.sqrt(spells)),
            weights=self.weights[ripe],
            method="inverted_cdf",
        )
        trust = spells / (spells + (4 if needed < USUAL_STRETCH else 1))
        return float(USUAL_STRETCH + trust * (needed - USUAL_STRETCH))


def stretched(days: Floats, factor: float) -> Floats:
    """Possible waits, in order, moved so that both halves of their interval grow by a factor."""
    days, usual = np.sort(days), percentiles(days)
    ranks = np.linspace(-1.25, 1.25, len(days)) * (len(days) > 1)  # p10 and p90 are at 1
    gaps = np.maximum(abs(days - usual[1]), _least(usual[1]) * abs(ranks))
    return np.asarray(usual[1] + factor * np.sign(ranks) * gaps).clip(0)


def _halves(waits: Floats) -> tuple[Floats, Floats]:
    """The two halves of the interval that three percentiles give."""
    halves = np.maximum(np.diff(waits), _least(waits[..., 1:2]))
    return halves[..., 0], halves[..., 1]


def _least(median: Floats) -> Floats:
    """No half of an interval is nothing, or no factor could widen it."""
    return 0.1 + 0.01 * median

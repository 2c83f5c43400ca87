"""Fitting lengths of stay by maximum likelihood, on the nights that patients spent.

The likelihood is the simulator's own mechanism. A stay is drawn; from the day on which it ends,
the patient leaves with that weekday's discharge chance; and nobody leaves on the day of admission
at an hour before it. So the drawn stay is shorter than the one seen, and a date is enough to fit
it. A stay that is still open counts for the nights that it has lasted.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import exp, log, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import gammaincc, ndtr, stdtrit

from bus_schemas.site.base import Duration
from twin.estimates import TAIL, Estimate
from twin.fit.period import FitPeriod, Floats

MIN_ENDED = 10  # stays, to fit their length
MAX_NIGHTS = 3650
SLOW_DAY_SCORE = 2.5  # standard errors, before a weekday gets a discharge chance below 1
_LOG_MEAN = (log(0.01), log(7000))
_LOG_SPREAD = (log(0.02), log(5))  # the deviation over the mean
_CHANCE = (0.001, 1.0)
_STEP = 1e-4
_Z = 1.96
_MID_HOURS = (np.arange(24) + 0.5) / 24

Shape = Literal["gamma", "lognormal"]


class NightCounts:
    """Stays counted by the weekday and hour of admission, their nights, and whether they ended.

    They began on covered days of the period, and are seen up to its end. One that is `cut_short`
    would have lasted another night at least. An unknown hour is taken to be any, evenly.
    """

    def __init__(
        self, period: FitPeriod, began: ArrayLike, ended: ArrayLike, cut_short: ArrayLike = False
    ) -> None:
        first, last = period.day_of(began), period.day_of(ended)
        inside = last < period.length
        nights = np.maximum(0, last - first + (inside & np.asarray(cut_short, bool)))
        over = inside & ~np.asarray(cut_short, bool) & (nights < MAX_NIGHTS)
        rows = [period.weekdays[first], period.hour_of(began), np.minimum(nights, MAX_NIGHTS), over]
        cells, self.counts = np.unique(np.array(rows, int), axis=1, return_counts=True)
        self.weekday, self.hour, self.nights, self.over = cells
        self.ended = int(self.counts @ self.over)
        self.open = int(self.counts.sum()) - self.ended

    def log_chances(
        self, shape: Shape, mean: float, spread: float, chances: Floats, in_time: Floats
    ) -> Floats:
        """Of each cell. `in_time` is the chance, by hour, that a discharge hour is still ahead."""
        nights = np.arange(self.nights.max() + 2)
        unready = _surviving(shape, mean, spread, np.maximum(nights - _MID_HOURS[:, None], 0))
        ready = np.broadcast_to(-np.diff(unready), (7, 24, len(nights) - 1))
        leaving = chances[(np.arange(7)[:, None, None] + nights[:-1]) % 7] * np.ones((24, 1))
        leaving[:, :, 0] *= in_time
        held = np.zeros(ready.shape)  # ready earlier, and still in a bed as the day begins
        for _ in range(1 + int((chances != 1).sum())):  # nobody is held past a chance of 1
            held[:, :, 1:] = ((ready + held) * (1 - leaving))[:, :, :-1]
        table = np.stack([unready[:, :-1] + held, (ready + held) * leaving])
        table = np.concatenate([table, table.mean(axis=2, keepdims=True)], axis=2)  # hour -1
        return np.log(np.maximum(table[self.over, self.weekday, self.hour, self.nights], 1e-300))


class FittedLength(NamedTuple):
    duration: Duration
    mean_days: Estimate


class FittedStays(NamedTuple):
    """A length for each group of stays, and each weekday's discharge chance."""

    lengths: list[FittedLength]
    chances: list[Estimate]


def fit_length(group: NightCounts) -> FittedLength:
    """For what ends at the moment drawn, on any weekday."""
    return _Likelihood([group], np.ones(24)).lengths()[0]


def fit_stays(groups: Sequence[NightCounts], discharge_hours: Floats | None) -> FittedStays:
    """For the routes of one ward, which share its discharge chances and hours.

    Every weekday starts at a chance of 1, and one at a time is let go where the data demands it.
    Left free all at once, low chances and short stays could not be told from the reverse.
    """
    likelihood = _Likelihood(groups, still_ahead(discharge_hours))
    while True:
        delays = likelihood.delays()
        day = max(delays, key=lambda day: delays[day].score)
        if len(delays) == 1 or delays[day].score <= SLOW_DAY_SCORE:
            break
        likelihood.free(day)
    chances = likelihood.free_chances() | {
        day: Estimate(value=1, low=max(0, 1 - (max(score, 0) + _Z) * error), high=1)
        for day, (score, error) in delays.items()
    }
    return FittedStays(likelihood.lengths(), [chances[day] for day in range(7)])


def still_ahead(discharge_hours: Floats | None) -> Floats:
    """For each hour of admission, the chance that a patient's discharge hour comes later."""
    if discharge_hours is None:
        return np.ones(24)
    weights = discharge_hours / discharge_hours.sum()
    return np.asarray(1 - np.cumsum(weights) + weights / 2)


class _Delay(NamedTuple):
    """How far below 1 the data would put a chance, in standard errors, and that error."""

    score: float
    error: float


class _Likelihood:
    """Its parameters are each group's log mean and log spread, then the free weekdays' chances."""

    def __init__(self, groups: Sequence[NightCounts], in_time: Floats) -> None:
        self._groups, self._in_time = groups, in_time
        self._counts = np.concatenate([group.counts for group in groups])
        self._free: list[int] = []
        means = [max(0.2, each.counts @ each.nights / each.ended) for each in groups]
        self._maximise(np.ravel([(log(mean), 0.0) for mean in means]))

    def free(self, weekday: int) -> None:
        self._free.append(weekday)
        self._maximise(np.append(self._best, 0.8))

    def delays(self) -> dict[int, _Delay]:
        """For each weekday whose chance is held at 1, the score test of a lower one."""
        root = np.sqrt(self._counts)
        known, now = _slopes(self._cells, self._best) * root[:, None], self._cells(self._best)
        delays = {}
        for day in sorted(set(range(7)) - set(self._free)):
            slope = root * (self._cells(self._best, nudged=day) - now) / _STEP
            unexplained = slope - known @ np.linalg.lstsq(known, slope)[0]
            error = 1 / (float(np.linalg.norm(unexplained)) + 1e-9)
            delays[day] = _Delay(root @ slope * error, error)
        return delays

    def lengths(self) -> list[FittedLength]:
        errors, lengths = self._standard_errors, []
        for index, group in enumerate(self._groups):
            mean, spread = np.exp(self._best[2 * index : 2 * index + 2])
            reach = exp(min(stdtrit(group.ended - 1, 1 - TAIL) * errors[2 * index], 10))
            interval = Estimate(value=mean, low=mean / reach, high=mean * reach)
            lengths.append(FittedLength(self._better_shape(group, mean, spread), interval))
        return lengths

    def free_chances(self) -> dict[int, Estimate]:
        first = 2 * len(self._groups)
        fitted = zip(self._free, self._best[first:], self._standard_errors[first:], strict=True)
        return {
            day: Estimate(value=c, low=max(0, c - _Z * error), high=min(1, c + _Z * error))
            for day, c, error in fitted
        }

    def _better_shape(self, group: NightCounts, mean: float, spread: float) -> Duration:
        """A lognormal if that fits better, but always with the gamma's mean.

        The mean sets the census, and a gamma fit keeps the data's mean whatever their true shape.
        """
        chances = self._chances(self._best)

        def loss(shape: Shape, spread: float) -> float:
            cells = group.log_chances(shape, mean, spread, chances, self._in_time)
            return float(-group.counts @ cells)

        other = minimize(
            lambda x: loss("lognormal", exp(x[0])), [log(spread)], bounds=[_LOG_SPREAD]
        )
        if other.fun < loss("gamma", spread):
            return Duration(shape="lognormal", mean_days=mean, sd_days=mean * exp(other.x[0]))
        return Duration(mean_days=mean, sd_days=mean * spread)

    def _chances(self, parameters: Floats) -> Floats:
        chances = np.ones(7)
        chances[self._free] = parameters[2 * len(self._groups) :]
        return chances

    def _cells(self, parameters: Floats, nudged: int | None = None) -> Floats:
        chances = self._chances(parameters) - _STEP * (np.arange(7) == nudged)
        pairs = np.exp(parameters[: 2 * len(self._groups)]).reshape(-1, 2)
        return np.concatenate(
            [
                group.log_chances("gamma", mean, spread, chances, self._in_time)
                for group, (mean, spread) in zip(self._groups, pairs, strict=True)
            ]
        )

    def _maximise(self, start: Floats) -> None:
        weights = self._counts / self._counts.sum()
        self._best: Floats = minimize(
            lambda parameters: -weights @ self._cells(parameters),
            start,
            bounds=[_LOG_MEAN, _LOG_SPREAD] * len(self._groups) + [_CHANCE] * len(self._free),
            tol=1e-9,
        ).x

    @cached_property
    def _standard_errors(self) -> list[float]:
        """Of the final fit. The sandwich estimate holds even if stays do not follow a gamma."""
        slopes = _slopes(self._cells, self._best)
        curvature = _slopes(lambda at: self._counts @ _slopes(self._cells, at), self._best)
        bread = np.linalg.pinv(curvature)
        variances = np.diag(bread @ (slopes.T * self._counts) @ slopes @ bread.T)
        return [sqrt(variance) for variance in variances]


def _slopes(function: Callable[[Floats], Floats], at: Floats) -> Floats:
    """A column of derivatives for each parameter."""
    steps = _STEP * np.eye(len(at))
    return np.array([function(at + step) - function(at - step) for step in steps]).T / (2 * _STEP)


def _surviving(shape: Shape, mean: float, spread: float, days: Floats) -> Floats:
    if shape == "gamma":
        return np.asarray(gammaincc(spread**-2, days / (mean * spread**2)))
    variance = np.log1p(spread**2)
    with np.errstate(divide="ignore"):
        return np.asarray(ndtr((np.log(mean / days) - variance / 2) / sqrt(variance)))

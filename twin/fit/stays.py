"""Fitting lengths of stay by maximum likelihood, on the nights that patients spent.

The likelihood is the rule of discharge. A stay is drawn; from the day on which it ends,
the patient leaves with that weekday's discharge chance; and nobody leaves on the day of admission
at an hour before it. So the drawn stay is shorter than the one seen, and a date is enough to fit
it. A stay that is still open counts for the nights that it has lasted.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from math import exp, log, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq, minimize
from scipy.special import gammainc, gammaincc, ndtr, stdtrit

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
_WEEKS_COUNTED = 4
_LAGS = np.arange(9)
_LIKE_USUAL = np.array([1.0, 0.4])  # the prior deviations of a ward's log mean and log spread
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
        hours = period.hour_of(began)
        hours = np.where((nights > 1) & (hours >= 0), hours // 3 * 3 + 1, hours)  # fewer cells
        rows = [period.weekdays[first], hours, np.minimum(nights, MAX_NIGHTS), over]
        cells, self.counts = np.unique(np.array(rows, int), axis=1, return_counts=True)
        self.weekday, self.hour, self.nights, self.over = cells
        self.ended = int(self.counts @ self.over)
        self.open = int(self.counts.sum()) - self.ended
        # Nobody is held for over a week, so a cell needs only the nine nights up to its next.
        needed = np.maximum(self.nights + 1 - _LAGS[:, None], 0)
        self._ages, places = np.unique(np.append(needed, [0, 1]), return_inverse=True)
        self._places = places[:-2].reshape(needed.shape)
        self._weekdays = (self.weekday + needed[1:]) % 7
        self._unready = lru_cache(8)(self._unready_as_days_begin)

    def discharges_by_weekday(self) -> Floats:
        """A row of those seen, and one of those that the nights spent would lead one to expect."""
        ages = np.arange(min(self.nights.max(), _WEEKS_COUNTED * 7) + 1)
        exposed = (ages < (self.nights + self.over)[:, None]) * self.counts[:, None]
        leaving = exposed * (ages == self.nights[:, None])
        expected = exposed * leaving.sum(axis=0) / np.maximum(exposed.sum(axis=0), 1)
        weekdays = ((self.weekday[:, None] + ages) % 7).ravel()
        return np.array([np.bincount(weekdays, each.ravel(), 7) for each in (leaving, expected)])

    def log_chances(
        self, shape: Shape, mean: float, spread: float, chances: Floats, in_time: Floats
    ) -> Floats:
        """Of each cell. `in_time` is the chance, by hour, that a discharge hour is still ahead."""
        unready = self._unready(shape, mean, spread, tuple(in_time))
        ready, leaving = np.diff(unready, axis=0), chances[self._weekdays]
        held = (ready[1:] * np.cumprod(1 - leaving[1:], axis=0)).sum(axis=0)
        chance = np.where(self.over, (ready[0] + held) * leaving[0], unready[1] + held)
        return np.asarray(np.log(np.maximum(chance, 1e-300)))

    def _unready_as_days_begin(
        self, shape: Shape, mean: float, spread: float, in_time: tuple[float, ...]
    ) -> Floats:
        """A column for each cell, and a row for each day back from the one after its last."""
        table = _surviving(shape, mean, spread, np.maximum(self._ages - _MID_HOURS[:, None], 0))
        table[:, 1] = 1 - (1 - table[:, 1]) * in_time
        return np.asarray(np.vstack([table, table.mean(axis=0)])[self.hour, self._places])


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


def fit_stay_like(
    group: NightCounts, discharge_hours: Floats | None, usual: Duration, chances: Floats
) -> FittedLength:
    """For a ward with the hospital's discharge `chances`, whose `usual` stay lends it strength."""
    return _Likelihood([group], still_ahead(discharge_hours), chances, usual).lengths()[0]


def fit_timed(days: Floats, over: NDArray[np.bool_]) -> FittedLength:
    """A gamma for lengths that no rule of discharge shapes. Those not `over` lasted longer."""
    is_whole = np.mean(np.abs(days - np.round(days)) < 1e-6) > 0.5 and days.any()
    width = 1.0 if is_whole and days.std() > 0.1 else max(float(days.mean()) / 30, 0.001)
    (steps, ended), counts = np.unique([np.round(days / width), over], axis=1, return_counts=True)
    edges = np.maximum(steps + np.array([[-0.5], [0.5]]), 0) * width

    def loss(point: Floats) -> float:
        longer = _surviving("gamma", exp(point[0]), exp(point[1]), edges)
        return float(-counts @ np.log(np.maximum(longer[0] - ended * longer[1], 1e-300)))

    start = [log(max(days.sum() / max(over.sum(), 1), 0.01)), 0.0]
    best = minimize(lambda point: loss(point) / len(days), start, bounds=[_LOG_MEAN, _LOG_SPREAD])
    mean, spread = np.exp(best.x)
    curvature = np.linalg.pinv(_slopes(lambda at: _slopes(lambda x: np.array(loss(x)), at), best.x))
    reach = exp(min(_Z * sqrt(abs(curvature[0, 0])), 10))
    interval = Estimate(value=mean, low=mean / reach, high=mean * reach)
    return FittedLength(Duration(mean_days=mean, sd_days=mean * spread), interval)


def cut_to_fit(length: FittedLength, most_days: Floats, mean_days: float) -> FittedLength:
    """A gamma scaled so that its draws, each cut off at one of `most_days`, have that mean."""
    mean, deviation = length.duration.mean_days or 1, length.duration.sd_days or 1
    limits, shape = np.quantile(most_days, np.arange(0.5, 200) / 200), (mean / deviation) ** 2

    def excess(factor: float) -> float:
        ends = limits * shape / (mean * factor)
        cut = mean * factor * gammainc(shape + 1, ends) + limits * gammaincc(shape, ends)
        return float(cut.mean()) - mean_days

    factor = brentq(excess, 0.5, 2) if excess(0.5) < 0 < excess(2) else 1.0
    interval = Estimate(**{end: factor * days for end, days in length.mean_days})
    return FittedLength(Duration(mean_days=factor * mean, sd_days=factor * deviation), interval)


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
    """Its parameters are each group's log mean and log spread, then the free weekdays' chances.

    The others have `chances`, by default 1. A single group can be drawn towards a `usual` stay.
    """

    def __init__(
        self,
        groups: Sequence[NightCounts],
        in_time: Floats,
        chances: Floats | None = None,
        usual: Duration | None = None,
    ) -> None:
        self._groups, self._in_time = groups, in_time
        self._fixed = np.ones(7) if chances is None else chances
        mean, deviation = (usual.mean_days, usual.sd_days) if usual else (None, None)
        self._usual = np.log([mean, deviation / mean]) if mean and deviation else None
        self._counts = np.concatenate([group.counts for group in groups])
        self._free: list[int] = []
        means = [max(0.2, each.counts @ each.nights / each.ended) for each in groups]
        self._maximise(np.ravel([(log(mean), 0.0) for mean in means]))

    def free(self, weekday: int) -> None:
        self._free.append(weekday)
        self._maximise(np.append(self._best, 0.8))

    def delays(self) -> dict[int, _Delay]:
        """For each weekday whose chance is held at 1, the score test of a lower one."""
        days = sorted(set(range(7)) - set(self._free))
        scores, unexplained = self._scores(days)
        errors = 1 / (np.linalg.norm(unexplained, axis=0) + 1e-9)
        return {day: _Delay(s * e, e) for day, s, e in zip(days, scores, errors, strict=True)}

    def _scores(self, days: Sequence[int]) -> tuple[Floats, Floats]:
        """The gain from lowering each day's chance, and each cell's part that is that day's own."""
        root, now = np.sqrt(self._counts), self._cells(self._best)
        known = _slopes(self._cells, self._best) * root[:, None]
        slopes = np.array([root * (self._cells(self._best, day) - now) / _STEP for day in days]).T
        return root @ slopes, slopes - known @ np.linalg.lstsq(known, slopes)[0]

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
        chances = self._fixed.copy()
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
        def loss(parameters: Floats) -> float:
            gaps = np.zeros(2) if self._usual is None else (parameters - self._usual) / _LIKE_USUAL
            return float(gaps @ gaps / 2 - self._counts @ self._cells(parameters))

        self._best: Floats = minimize(
            lambda parameters: loss(parameters) / self._counts.sum(),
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

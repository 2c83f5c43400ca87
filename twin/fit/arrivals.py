"""The demand model: counts of arrivals by weekday, hour, season, trend, holiday and level.

It is a Poisson regression with a log link, whose errors are a wandering level. The fit and the
forecast both use it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import nbdtrik, xlogy

from twin.fit.level import Floats, LevelRegression, WanderingLevel

YEAR = 365.25
MIN_TREND_DAYS = 365
MIN_SEASON_DAYS = 540  # half of the year must be seen twice, or a trend could pass for a season
TREND_RUNS_ON_DAYS = 365  # past the data, and then it is flat
HARMONICS = 12
HOURS_HALF_LIFE_DAYS = 730
HOLIDAY, EVE, DAY_AFTER, TREND = range(7, 11)  # the columns that follow the weekdays'

Ints = NDArray[np.int64]


class ExpectedCounts(NamedTuple):
    """Negative binomial counts, whose variance is `mean + relative_variance * mean ** 2`."""

    mean: Floats
    relative_variance: Floats

    @property
    def variance(self) -> Floats:
        return self.mean + self.relative_variance * self.mean**2

    def quantile(self, share: ArrayLike) -> Floats:
        size = 1 / np.maximum(self.relative_variance, 1e-6)
        counts = np.ceil(nbdtrik(share, size, size / (size + np.maximum(self.mean, 1e-9))) - 1e-9)
        return np.asarray(np.maximum(counts, 0))


@dataclass(frozen=True)
class DemandTerms:
    """The terms of the regression, for data from `first` through `last`. Days are ordinals.

    A holiday counts as the weekly `rest_day`, times a factor for all holidays and one for its name.
    With `eves_rest` its eve counts as the day before the rest day.
    """

    first: int
    last: int
    holidays: Mapping[int, str]
    names: tuple[str, ...]
    rest_day: int
    eves_rest: bool
    has_trend: bool
    harmonics: int

    def weekdays(self, days: Ints) -> Ints:
        """The weekday that each day counts as."""
        own = (days - 1) % 7
        is_eve = self.eves_rest & self._is_holiday(days + 1) & (own != self.rest_day)
        eves = np.where(is_eve, (self.rest_day - 1) % 7, own)
        return np.where(self._is_holiday(days), self.rest_day, eves)

    def design(self, days: Ints) -> Floats:
        today, tomorrow, yesterday = (self._is_holiday(days + step) for step in (0, 1, -1))
        names = np.array([self.holidays.get(day, "") for day in days.tolist()])
        years = (days.clip(self.first, self.last + TREND_RUNS_ON_DAYS) - self.last) / YEAR
        return np.column_stack(
            [
                np.eye(7)[self.weekdays(days)],
                today,
                tomorrow & ~today,
                yesterday & ~today,
                years * self.has_trend,
                *(names == name for name in self.names),
                self.waves((days - 0.5) / 365.2425),
            ]
        )

    def waves(self, years: Floats) -> Floats:
        """The sines and cosines from which the season is made. A year begins at a whole number."""
        angles = np.outer(years, 2 * np.pi * np.arange(1, self.harmonics + 1))
        return np.hstack([np.sin(angles), np.cos(angles)])

    def priors(self) -> tuple[Floats, Ints]:
        """Each term's prior deviation, and the family with which the data scales it."""
        terms = [(3.0, 0)] * 7 + [(0.2, 0), (0.1, 0), (0.1, 0), (0.05, int(self.has_trend))]
        terms += [(0.05, 2)] * len(self.names)
        terms += [(0.05 / k, 3) for k in range(1, self.harmonics + 1)] * 2
        deviations, families = zip(*terms, strict=True)
        return np.array(deviations), np.array(families)

    def _is_holiday(self, days: Ints) -> NDArray[np.bool_]:
        return np.isin(days, list(self.holidays))


@dataclass(frozen=True)
class ArrivalModel:
    """A fitted demand model, and what is known of its level at the end of the day `known_through`.

    `hours` has a row of shares for each weekday. `hourly_variance` is the relative variance that
    an hour has beyond its day's.
    """

    terms: DemandTerms
    coefficients: Floats
    covariance: Floats
    level: WanderingLevel
    hours: Floats
    hourly_variance: float
    known_through: int
    level_mean: float
    level_variance: float

    def usual(self, first: date, days: int) -> Floats:
        """The mean count of each day from `first`, by the calendar alone."""
        design = self.terms.design(first.toordinal() + np.arange(days))
        return np.asarray(np.exp(design @ self.coefficients))

    def season(self, parts: int) -> Floats:
        """The season's factor on each of so many equal parts of the year. Their mean is 1."""
        factors = self._season(parts)
        return np.asarray(factors / factors.mean())

    @property
    def weekday_means(self) -> Floats:
        """Each weekday's count over a year with no holiday, at the trend of the last day fitted."""
        return np.asarray(np.exp(self.coefficients[:7]) * self._season(365).mean())

    def seen(self, first: date, counts: ArrayLike) -> "ArrivalModel":
        """The same fit with the level that these recent counts show. It takes a millisecond.

        `counts` is as for `fit_arrivals`, so its last day may hold only the hours so far.
        """
        counts = np.asarray(counts, float)
        expected = self.usual(first, len(counts))
        if counts.ndim == 2:
            expected *= (self._shares(first, len(counts)) * ~np.isnan(counts)).sum(axis=1)
            counts = np.nansum(counts, axis=1)
        means, variances = self.level.followed(counts, expected * ~np.isnan(counts))
        last = first.toordinal() + len(counts) - 1
        return replace(self, known_through=last, level_mean=means[-1], level_variance=variances[-1])

    def daily(self, first: date, days: int) -> ExpectedCounts:
        """The count of each day from `first`, given the level last seen."""
        ahead = np.abs(first.toordinal() + np.arange(days, dtype=float) - self.known_through)
        factor, variance = self.level.ahead(self.level_mean, self.level_variance, ahead)
        return ExpectedCounts(self.usual(first, days) * factor, variance)

    def hourly(self, first: date, days: int) -> ExpectedCounts:
        """The same with a row for each day and a column for each hour."""
        mean, variance = self.daily(first, days)
        shares = self._shares(first, days)
        spread = (variance + self.hourly_variance)[:, None] + np.zeros(24)
        return ExpectedCounts(mean[:, None] * shares, spread)

    def _season(self, parts: int) -> Floats:
        waves = self.terms.waves((np.arange(parts) + 0.5) / parts)
        return np.exp(waves @ self.coefficients[len(self.coefficients) - waves.shape[1] :])

    def _shares(self, first: date, days: int) -> Floats:
        return self.hours[self.terms.weekdays(first.toordinal() + np.arange(days))]


def fit_arrivals(
    first: date,
    counts: ArrayLike,
    holidays: Mapping[date, str] | None = None,
    rest_day: int | None = None,
    eves_rest: bool | None = None,
    exposure: Floats | None = None,
    harmonics: int = HARMONICS,
) -> ArrivalModel:
    """Fit the demand model.

    Args:
        first: The day of the first count.
        counts: A count for each day, or a row of 24 for each day. NaN is a count that is unknown.
            At least two days must be given, and one must be known in full.
        holidays: The names of public holidays by date, for the days to come as well.
        rest_day: The weekday that a holiday resembles, Monday being 0. By default the quietest.
        eves_rest: Whether a holiday's eve resembles the rest day's. By default it does, unless the
            counts say otherwise.
        exposure: A factor that is known to have acted on each day's count.
        harmonics: The season's shortest wave, in cycles a year.
    """
    table = np.asarray(counts, float)
    totals = table.sum(axis=1) if table.ndim == 2 else table
    days, known = first.toordinal() + np.arange(len(totals)), ~np.isnan(totals)
    named = {day.toordinal(): name for day, name in (holidays or {}).items()}
    terms = DemandTerms(
        first=int(days[known][0]),
        last=int(days[known][-1]),
        holidays=named,
        names=tuple(sorted({named[day] for day in days[known].tolist() if named.get(day)})),
        rest_day=quietest_weekday(days[known], totals[known]) if rest_day is None else rest_day,
        eves_rest=eves_rest is not False,
        has_trend=bool(known.sum() >= MIN_TREND_DAYS),
        harmonics=harmonics if known.sum() >= MIN_SEASON_DAYS else 0,
    )
    if eves_rest is None:
        options = (terms, replace(terms, eves_rest=False))
        terms = max(
            options, key=lambda each: week_likelihood(each.weekdays(days[known]), totals[known])
        )
    design, seen = terms.design(days), np.nan_to_num(totals)
    exposed = known * (1.0 if exposure is None else exposure)
    week = weekday_rates(terms.weekdays(days), seen, exposed)
    solved = LevelRegression(design, *terms.priors()).solve_counts(
        seen, exposed * (design[:, :7] @ week)
    )
    coefficients = solved.coefficients.copy()
    coefficients[:7] += np.log(week)
    usual = np.exp(design @ coefficients) @ exposed
    coefficients[:7] += np.log((seen.sum() + 1e-9) / usual)  # the data's mean is kept
    hours, spread = np.full((7, 24), 1 / 24), 0.0
    if table.ndim == 2:
        hours, spread = _hours(table[known], terms.weekdays(days[known]), terms.last - days[known])
    model = ArrivalModel(
        terms, coefficients, solved.covariance, solved.level, hours, spread, 0, 0.0, 0.0
    )
    return model.seen(first, table if exposure is None else (table.T / exposure).T)


def quietest_weekday(days: Ints, counts: Floats) -> int:
    """The weekly day of rest. Of two quiet days in a row that are much alike, it is the second."""
    weekdays = (days - 1) % 7
    means = (np.bincount(weekdays, counts, 7) + counts.mean()) / (
        np.bincount(weekdays, None, 7) + 1
    )
    day = int(np.argmin(means))
    after = (day + 1) % 7
    return after if means[after] - means[day] < (np.median(means) - means[day]) / 3 else day


def weekday_rates(weekdays: Ints, counts: Floats, exposure: Floats) -> Floats:
    """The count for each unit of exposure on each weekday, never quite zero."""
    typical = (counts.sum() + 0.5) / exposure.sum()
    exposed = np.bincount(weekdays, exposure, 7) + 0.5 / typical
    return np.asarray((np.bincount(weekdays, counts, 7) + 0.5) / exposed)


def week_likelihood(weekdays: Ints, counts: Floats) -> float:
    """The Poisson log likelihood, less a constant, of a rate for each weekday."""
    totals = np.bincount(weekdays, counts, 7)
    return float(xlogy(totals, totals / np.maximum(np.bincount(weekdays, None, 7), 1)).sum())


def _hours(table: Floats, weekdays: Ints, age_days: Ints) -> tuple[Floats, float]:
    """Each weekday's shares by hour, drawn towards all days', and the hours' own variance."""
    weighted = np.eye(7)[weekdays].T @ (table * 0.5 ** (age_days[:, None] / HOURS_HALF_LIFE_DAYS))
    pooled = (weighted.sum(axis=0) + 0.1) / (weighted.sum() + 2.4)
    alike = weighted.sum(axis=1, keepdims=True) * pooled + 1e-9
    differences = max(((weighted - alike) ** 2 - alike).sum() / (alike**2).sum(), 1e-6)
    shares = pooled * (weighted + 1 / differences) / (alike + 1 / differences)
    shares /= shares.sum(axis=1, keepdims=True)
    due = table.sum(axis=1, keepdims=True) * shares[weekdays]
    excess = ((table - due) ** 2 - due * (1 - shares[weekdays])).sum() / ((due**2).sum() + 1e-9)
    return shares, max(0.0, float(excess))

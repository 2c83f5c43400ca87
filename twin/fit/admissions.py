"""Fitting each ward's or group's admissions: its rates by weekday, its hours and its season."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from twin.estimates import Estimate, rate
from twin.fit.patterns import SEASON_PARTS, DemandFit
from twin.fit.period import FitPeriod, Floats, dispersion, sums
from twin.fit.settings import Key, Settings
from twin.fit.shrinking import shrunk_counts

OWN_SEASON = 0.01  # the p-value below which a ward's season is its own
SEASON_BLOCK = 4  # weeks


class AdmissionFitter:
    """For one route. `asked` has the instant of every request for a bed, in all wards."""

    def __init__(
        self, period: FitPeriod, demand: DemandFit, route: str, asked: "pd.Series[int]"
    ) -> None:
        self._period, self._demand, self._route = period, demand, route
        self._exposure, self._weekdays = demand.exposure[route], demand.weekdays
        self._week = sums(self._weekdays, np.nan_to_num(period.by_day(asked)), 7)
        self._hours = period.by_hour(asked)

    def write(
        self, settings: Settings, key: Key, asked: "pd.Series[int]", note: str, returns: float
    ) -> None:
        """Write one home's settings. `returns` a day are not demand, but the result of a plan."""
        counts = np.nan_to_num(self._period.by_day(asked))
        exposure = self._exposure * self._own_season(settings, key, counts)
        totals, days = (sums(self._weekdays, each, 7) for each in (counts, exposure))
        days = np.maximum(days, 1e-9)
        spread = dispersion(counts, (totals / days)[self._weekdays] * exposure, 7)
        shrunk = np.maximum(shrunk_counts(totals, self._week) / days - returns, 0)
        rates = [
            Estimate(value=value, low=min(own.low, value), high=max(own.high, value))
            for value, total, among in zip(shrunk, totals, days, strict=True)
            if (own := rate(max(0, total - returns * among), among, spread))
        ]
        settings.fitted((*key, "per_weekday"), [each.value for each in rates], rates, note)
        own_hours = self._period.by_hour(asked, 0)
        if self._hours is None or own_hours is None:
            note = "too few admissions have a time of day, so every hour is alike"
            return settings.assumed((*key, "hours"), [1] * 24, note)
        hours = shrunk_counts(own_hours, self._hours) if own_hours.any() else self._hours
        return settings.hours((*key, "hours"), hours, "admissions")

    def _own_season(self, settings: Settings, key: Key, counts: Floats) -> Floats:
        """Write a season if this home's clearly differs, and return the factor on each day."""
        plain = np.ones(len(counts))
        if not (self._demand.models[self._route].terms.harmonics and counts.any()):
            return plain
        years = (self._period.first.toordinal() + np.arange(len(counts)) - 0.5) / 365.2425
        weeks = (years % 1 * SEASON_PARTS).astype(int)
        everyone = np.nan_to_num(self._demand.counts[self._route])
        blocks = SEASON_PARTS // SEASON_BLOCK
        own, alike = (sums(weeks // SEASON_BLOCK, c, blocks) for c in (counts, everyone))
        alike = np.maximum(alike * own.sum() / alike.sum(), 1e-9)
        if chdtrc(blocks - 1, ((own - alike) ** 2 / alike).sum()) > OWN_SEASON:
            return plain
        middles = (np.arange(blocks) + 0.5) * SEASON_BLOCK - 0.5
        ratios = shrunk_counts(own, alike) / alike
        factors = np.interp(np.arange(SEASON_PARTS), middles, ratios, period=SEASON_PARTS)
        season = self._demand.season(self._route) * factors
        note = "by week of the year; it clearly differs from the hospital's"
        settings.fitted((*key, "season"), (season / season.mean()).round(3).tolist(), [], note)
        return np.asarray(factors[weeks] / season.mean())

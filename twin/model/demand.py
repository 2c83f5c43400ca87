"""Expected admissions by day: the week, season, trend, holidays, a wandering level and a change."""

from calendar import isleap
from collections.abc import Sequence
from datetime import date, timedelta
from math import ceil, log, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bus_schemas.site import Site
from bus_schemas.site.demand import DemandPattern
from twin.calendar import ONE_DAY
from twin.draws import Stream
from twin.model.holidays import country_of, is_holiday, weekday_played
from twin.model.network import ELECTIVE, EMERGENCY, WardNetwork

Floats = NDArray[np.float64]

YEAR_DAYS = 365.25
FORGOTTEN = 1e-3  # the weight at which an old shock drops out of the level


class DemandCalendar:
    """Rates over some days, at the usual level.

    `rates` is by day and way. It counts the bookings that will be withdrawn too. `home_visits` are
    the day's visits to the emergency department that end without an admission.
    """

    def __init__(self, network: WardNetwork, first: date, days: int) -> None:
        self._site = site = network.site
        self._days = [first + timedelta(day) for day in range(days)]
        self._seasons: dict[tuple[float, ...], Floats] = {}
        self.weekdays = np.array([weekday_played(site, day) for day in self._days], np.int64)
        holds = np.array([site.change.holds_on(day) for day in self._days], bool)
        kept = 1 - (site.bookings.withdrawn_share if site.bookings else 0)
        self._patterns = (site.demand.emergency, site.demand.elective)
        self._factors = (
            self._shared(self._patterns[0]) * np.where(holds, site.change.emergency_demand, 1),
            self._shared(self._patterns[1])
            * np.where(holds, site.change.elective_demand, 1)
            / kept,
        )
        self.rates = np.zeros((days, len(network.ways)))
        for column, way in zip(self.rates.T, network.ways, strict=True):
            if way.route:
                column[:] = self._rates(way.kind, way.route.per_weekday, way.route.season)
        visits = site.emergency and site.emergency.not_admitted
        self.home_visits = self._rates(EMERGENCY, visits.per_weekday if visits else [0] * 7, None)

    def _rates(
        self, kind: int, per_weekday: Sequence[float], season: tuple[float, ...] | None
    ) -> Floats:
        season = season or self._patterns[kind].season or (1.0,)
        if season not in self._seasons:
            self._seasons[season] = np.array([season_on(season, day) for day in self._days])
        rates: Floats = np.array(per_weekday)[self.weekdays] * self._factors[kind]
        return rates * self._seasons[season]

    def _shared(self, pattern: DemandPattern) -> Floats:
        return np.array([calendar_factor(self._site, pattern, day) for day in self._days])


def season_on(season: Sequence[float], day: date) -> float:
    """A day's factor: its month's if there are twelve, and else that of its part of the year."""
    if len(season) in (1, 12):
        return season[(day.month - 1) % len(season)]
    return season[(day - date(day.year, 1, 1)).days * len(season) // (365 + isleap(day.year))]


def calendar_factor(site: Site, pattern: DemandPattern, day: date) -> float:
    """A day's factor from the trend and from public holidays."""
    factor = 1.0
    if trend := pattern.trend:
        years = (min(max(day, trend.since), trend.through) - trend.through).days / YEAR_DAYS
        factor = (1 + trend.per_year) ** years
    near = {0: pattern.holiday, 1: pattern.holiday_eve, -1: pattern.after_holiday}
    if set(near.values()) == {1}:
        return factor
    country = country_of(site)
    found = (near[ahead] for ahead in near if is_holiday(country, day + ahead * ONE_DAY))
    return factor * next(found, 1.0)


def level_factors(site: Site, seed: int, first: date, days: int) -> Floats:
    """The random factors on demand, by day and kind of way. Each depends only on seed and date."""
    factors, demand = np.ones((days, 3)), site.demand
    patterns = {EMERGENCY: demand.emergency, ELECTIVE: demand.elective}
    ordinals = first.toordinal() + np.arange(days)
    level = np.zeros(days)
    if any(pattern.level_sd for pattern in patterns.values()):
        level = _level(demand.level_memory, seed, first.toordinal(), days)
        if known := demand.level_known:
            on = known.day.toordinal()
            surprise = known.z - _level(demand.level_memory, seed, on, 1)[0]
            level = level + surprise * demand.level_memory ** np.abs(ordinals - on)
    for kind, pattern in patterns.items():
        if pattern.level_sd or pattern.daily_sd:
            daily = _normals(Stream(seed, "daily demand", kind), ordinals)
            variance = pattern.level_sd**2 + pattern.daily_sd**2
            exponent = pattern.level_sd * level + pattern.daily_sd * daily - variance / 2
            factors[:, kind] = np.exp(exponent)
    return factors.round(6)  # so that the order of a sum's terms cannot show


def _level(memory: float, seed: int, first: int, days: int) -> Floats:
    """A first-order autoregression with variance 1, as a weighted sum of the days' keyed shocks."""
    lags = ceil(log(FORGOTTEN) / log(memory)) if memory > FORGOTTEN else 1
    shocks = _normals(Stream(seed, "demand level"), np.arange(first - lags + 1, first + days))
    level: Floats = np.convolve(shocks, memory ** np.arange(lags), "valid") * sqrt(1 - memory**2)
    return level


def _normals(stream: Stream, counters: NDArray[np.int64]) -> Floats:
    return np.asarray(ndtri(np.maximum(stream.uniforms(counters), 2.0**-53)))

"""Fitting `[demand]` and `[push_back]`: what all wards' admissions and discharges share."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from math import exp, expm1, log

import numpy as np

from bus_schemas.site import Site
from twin.estimates import Estimate
from twin.fit import arrivals, push_back
from twin.fit.arrivals import ArrivalModel, DemandTerms, fit_arrivals
from twin.fit.level import LevelRegression, WanderingLevel
from twin.fit.period import Floats
from twin.fit.seen import SeenWards
from twin.fit.settings import Settings
from twin.model.holidays import WEEKDAYS, country_of, public_holidays

SEASON_PARTS = 52
HARMONICS = {"emergency": 12, "elective": 26}  # theatres can close for a single week
NEGLIGIBLE = 0.01  # a factor this near to 1 is not written
SHARED_LEVEL = 0.3  # the correlation above which electives follow the emergencies' level
_Z = 1.96


class DemandFit:
    """The demand model of each route, from its `counts` on each day of the period.

    `weekdays` has the weekday that each day counts as, and `exposure` each route's factor on each
    day's rate.
    """

    def __init__(self, seen: SeenWards, site: Site, counts: Mapping[str, Floats]) -> None:
        self._seen, self.counts, period = seen, counts, seen.period
        self._days = period.first.toordinal() + np.arange(period.length)
        self._choose_holidays(site)
        self.models = {route: self._model(route) for route in counts}
        self.push_back = {"discharges": push_back.on_discharges(seen, self.weekdays)}
        self._pushed = np.ones(period.length)
        if model := self.models.get("emergency"):
            fewer = push_back.on_admissions(seen, counts["emergency"], model.terms)
            self.push_back["admissions"] = fewer
            if held_back := fewer.if_clear:
                self._pushed = np.exp(-held_back * np.nan_to_num(push_back.excess_census(seen)))
                self.models["emergency"] = self._model("emergency", self._pushed)
        self.exposure = {route: self._exposure(route) for route in counts}

    def season(self, route: str) -> Floats:
        return self.models[route].season(SEASON_PARTS)

    def is_haphazard(self, route: str) -> bool:
        """Whether a route's counts vary about as much as chance would make them, or more."""
        if route not in self.models:
            return False
        usual = self._usual(route)
        return bool(np.nansum((self.counts[route] - usual) ** 2) > usual.sum() / 2)

    def write(self, settings: Settings) -> None:
        settings.drop(("demand",), ("push_back",))
        if self._holidays:
            note = "the quietest weekday, whose rates and discharges a public holiday takes"
            settings.fitted(("demand", "holidays_like"), WEEKDAYS[self._rest_day], [], note)
            if self._eves_rest:
                eve = WEEKDAYS[self._rest_day - 1]
                settings.fitted(("demand", "holiday_eves_like"), eve, [], "the day before it")
        self._write_level(settings)
        for route in self.models:
            self._write_calendar(settings, route)
        for name, each in self.push_back.items():
            if each.if_clear:
                self.write_usual_census(settings)
                note = "from each day's count, against the census as the day began"
                settings.figure(("push_back", name), _around(min(each.value, 20), each.error), note)

    def write_usual_census(self, settings: Settings) -> None:
        usual = float(np.nanmean(self._seen.total))
        settings.fitted(("push_back", "usual_census"), usual, [], "the mean census")

    def _choose_holidays(self, site: Site) -> None:
        """Holidays count as the day of rest, and their eves as its eve, unless flows deny it."""
        period = self._seen.period
        years = range(period.first.year, period.last.year + 2)
        named = {d: n for y in years for d, n in public_holidays(country_of(site), y).items()}
        flows = [*self.counts.values(), period.by_day(self._seen.stays.ended)]
        flows, days = [flow[period.covered] for flow in flows], self._days[period.covered]
        self._rest_day = arrivals.quietest_weekday(days, np.sum(flows, axis=0))
        ordinals = {day.toordinal(): name for day, name in named.items()}
        both = DemandTerms(0, 0, ordinals, (), self._rest_day, True, False, 0)
        best = max(
            (both, replace(both, eves_rest=False), replace(both, holidays={})),
            key=lambda terms: sum(arrivals.week_likelihood(terms.weekdays(days), f) for f in flows),
        )
        self._holidays, self._eves_rest = named if best.holidays else {}, best.eves_rest
        self.weekdays = best.weekdays(self._days)

    def _model(self, route: str, exposure: Floats | None = None) -> ArrivalModel:
        unnamed = dict.fromkeys(self._holidays, "")  # a site has one factor for all holidays
        return fit_arrivals(
            self._seen.period.first,
            self.counts[route],
            unnamed,
            self._rest_day,
            self._eves_rest,
            exposure,
            HARMONICS[route],
        )

    def _exposure(self, route: str) -> Floats:
        model, period = self.models[route], self._seen.period
        factors = model.usual(period.first, period.length) / model.weekday_means[self.weekdays]
        return factors * period.covered * (self._pushed if route == "emergency" else 1)

    def _write_calendar(self, settings: Settings, route: str) -> None:
        model, key, period = self.models[route], ("demand", route), self._seen.period
        errors = np.sqrt(np.diag(model.covariance))
        if abs(self.season(route) - 1).max() > NEGLIGIBLE:
            note = f"by week of the year, from {period.covered.sum() / 365.25:.1f} years"
            settings.fitted((*key, "season"), self.season(route).round(3).tolist(), [], note)
        for name, term in (
            ("holiday", arrivals.HOLIDAY),
            ("holiday_eve", arrivals.EVE),
            ("after_holiday", arrivals.DAY_AFTER),
        ):
            if abs(model.coefficients[term]) > NEGLIGIBLE:
                logs = _around(model.coefficients[term], errors[term])
                factor = Estimate(**{end: exp(value) for end, value in logs})
                settings.figure((*key, name), factor, "on top of the weekday that it counts as")
        growth = _around(model.coefficients[arrivals.TREND], errors[arrivals.TREND])
        if abs(growth.value) * period.length / 365 > NEGLIGIBLE / 2:
            yearly = Estimate(**{end: min(max(expm1(each), -0.9), 10) for end, each in growth})
            settings.figure((*key, "trend", "per_year"), yearly, "it is not run on past the data")
            settings.fitted((*key, "trend", "since"), period.first, [], "")
            settings.fitted((*key, "trend", "through"), period.last, [], "")

    def _write_level(self, settings: Settings) -> None:
        """All routes share one level, so it is that of their sum if more than one wanders.

        A route that does not move with the busiest leaves its part of the level to that one.
        """
        totals = {route: float(np.nansum(counts)) for route, counts in self.counts.items()}
        wandering = [route for route, model in self.models.items() if model.level.sd]
        if wandering:
            lead = max(wandering, key=lambda route: totals[route])
            model = self.models[lead]
            level, now = model.level, (model.level_mean, model.level_variance)
            sharing, scale = [r for r in wandering if r == lead or self._move_together()], 1.0
            if len(wandering) > 1:
                level, now = self._level_of_all()
                scale = sum(totals.values()) / sum(totals[route] for route in sharing)
            if level.sd:
                note = "how much of the wandering level lasts to the next day"
                settings.fitted(("demand", "level_memory"), level.persistence, [], note)
                self._write_known_level(settings, level, *now)
                for route in sharing:
                    deviation = min(level.sd * scale, 1.0)
                    settings.fitted(("demand", route, "level_sd"), deviation, [], "by likelihood")
        for route, model in self.models.items():
            if (daily := min(model.level.daily_sd, 1.0)) > NEGLIGIBLE:
                settings.fitted(("demand", route, "daily_sd"), daily, [], "by likelihood")

    def _write_known_level(
        self, settings: Settings, level: WanderingLevel, mean: float, variance: float
    ) -> None:
        """A site takes its known level as exact, so it is dated back as far as it is in doubt."""
        sure = max(1 - variance / level.sd**2, 0.05)
        days = round(log(sure) / (2 * log(level.persistence)))
        z = float(np.clip(mean / level.sd / level.persistence**days, -10, 10))
        key, note = ("demand", "level_known"), "before the last day, by as much as it is in doubt"
        settings.fitted((*key, "day"), self._seen.period.last - timedelta(days), [], note)
        settings.fitted((*key, "z"), z, [], "")

    def _usual(self, route: str) -> Floats:
        return self.models[route].weekday_means[self.weekdays] * self.exposure[route]

    def _level_of_all(self) -> tuple[WanderingLevel, tuple[float, float]]:
        """The level of all admissions together, and its mean and variance on the last day."""
        counts = np.nansum(list(self.counts.values()), axis=0)
        usual = np.sum([self._usual(route) for route in self.models], axis=0)
        constant = LevelRegression(np.ones((len(counts), 1)), np.ones(1), np.zeros(1, int))
        level = constant.solve_counts(counts, usual).level
        means, variances = level.followed(counts, usual)
        return level, (float(means[-1]), float(variances[-1]))

    def _move_together(self) -> bool:
        """Whether the routes are busy in the same fortnights."""
        gaps = [np.nan_to_num(counts - self._usual(r)) for r, counts in self.counts.items()]
        sums = [np.convolve(gap, np.ones(14), "valid") for gap in gaps]
        return bool(np.asarray(np.corrcoef(sums))[0, 1] > SHARED_LEVEL)


def _around(value: float, error: float) -> Estimate:
    return Estimate(value=value, low=value - _Z * error, high=value + _Z * error)

"""Fitting the general wards: admissions by weekday and hour, stays and discharges."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy.special import chdtrc

from bus_schemas.site.wards import Planning
from twin.calendar import DAY
from twin.estimates import rate
from twin.fit.period import FitPeriod, Floats, dispersion
from twin.fit.settings import Key, Settings, rounded
from twin.fit.stays import MIN_ENDED, FittedLength, NightCounts, fit_length, fit_stays, still_ahead
from twin.history.episodes import Spell

MIN_TIMED = 50  # admissions or discharges, to fit their hours
UNEVEN_HOURS = 0.1  # the share of discharges that would have to move to make their hours even


def route_of(spell: Spell) -> str:
    """Only a planned admission is elective, because only it can be postponed."""
    return "elective" if spell.first and spell.route in ("elective", "waitlist") else "emergency"


def nights_of(period: FitPeriod, spells: Sequence[Spell]) -> NightCounts | None:
    """The stays as they would have been without a plan, if enough of them have ended.

    A plan sends home only those due the next day, so their stay is known. It transfers out
    anybody who would have stayed the night.
    """
    known = [spell for spell in spells if not spell.doubted]
    ends = [spell.ended + DAY * (spell.lever == "early_discharge") for spell in known]
    cut_short = [spell.lever == "transfer_out" for spell in known]
    nights = (
        NightCounts(period, [spell.began for spell in known], ends, cut_short) if known else None
    )
    return nights if nights and nights.ended >= MIN_ENDED else None


def within(period: FitPeriod, spells: Sequence[Spell]) -> list[Spell]:
    """Those that began on a covered day. Those met in a bed at the start are the longer ones."""
    covered = period.covers([spell.began for spell in spells])
    return [spell for spell, is_covered in zip(spells, covered, strict=True) if is_covered]


class WardFitter:
    """Fits each unit on its own: a transfer ends a stay in one, and begins a stay in another."""

    def __init__(
        self,
        settings: Settings,
        period: FitPeriod,
        units: Mapping[str, list[Spell]],
        planning: Planning,
    ) -> None:
        self._settings, self._period, self._units = settings, period, units
        self._readmitted_share = planning.readmitted_share
        self._usual_stay = cache(self._stay_of_all)

    def fit(self, unit: str) -> None:
        settings, period, key = self._settings, self._period, ("wards", unit)
        spells = self._units[unit]
        routes: dict[str, list[Spell]] = {}
        for spell in within(period, spells):
            routes.setdefault(route_of(spell), []).append(spell)
        if not routes:
            return
        settings.drop((*key, "emergency"), (*key, "elective"), (*key, "discharge_hours"))
        for route in sorted(routes, reverse=True):
            self._arrivals((*key, route), routes[route])
        groups = {route: group for route in routes if (group := nights_of(period, routes[route]))}
        if groups:
            self._stays(key, groups, [spell for each in routes.values() for spell in each])
        for route in sorted(routes.keys() - groups):
            if usual := self._usual_stay():
                note = "too few have ended, so this is the stay of all units together"
                settings.assumed((*key, route, "stay"), rounded(usual.duration), note)
            else:
                settings.missing((*key, route, "stay"), f"fewer than {MIN_ENDED} have ended", key)

    def _arrivals(self, key: Key, spells: Sequence[Spell]) -> None:
        period, (_, unit, route) = self._period, key
        everyone = self._units[unit]
        counts = period.daily(
            [
                spell.due if spell.first else spell.began
                for spell in everyone
                if route_of(spell) == route
            ]
        )
        weekdays = period.weekdays[period.covered]
        days, totals = np.bincount(weekdays), np.bincount(weekdays, counts)
        spread = dispersion(counts, (totals / days)[weekdays], 7)
        if route == "emergency":  # less those whom a plan's early discharges brought back
            early = period.daily([s.ended for s in everyone if s.lever == "early_discharge"])
            totals = np.maximum(0, totals - self._readmitted_share * early.mean() * days)
        rates = [rate(total, among, spread) for total, among in zip(totals, days, strict=True)]
        note = f"{int(counts.sum()):,} admissions"
        if others := sum(not (spell.first and spell.route == route) for spell in spells):
            note += f", of which {others:,} were transfers or had another or no route"
        self._settings.fitted((*key, "per_weekday"), [each.value for each in rates], rates, note)
        hours = _by_hour(period, [spell.began for spell in spells])
        if hours is None:
            note = "too few admissions have a time of day, so every hour is alike"
            self._settings.assumed((*key, "hours"), [1] * 24, note)
        else:
            self._hours((*key, "hours"), hours, "admissions")

    def _stays(self, key: Key, groups: Mapping[str, NightCounts], spells: Sequence[Spell]) -> None:
        period, settings = self._period, self._settings
        ends = [s.ended for s in spells if not (s.lever or s.doubted)]
        hours = _by_hour(period, [at for at in ends if at < period.ends_at])
        if hours is not None and _shapes_discharges(hours, list(groups.values())):
            self._hours((*key, "discharge_hours"), hours, "discharges")
        else:
            hours = None
        stays = fit_stays(list(groups.values()), hours)
        for (route, group), length in zip(groups.items(), stays.lengths, strict=True):
            settings.length((*key, route, "stay"), length, group, "stays")
        chances = stays.chances
        note = "1 unless a weekday's discharges are clearly held back"
        settings.fitted((*key, "discharge_chance"), [c.value for c in chances], chances, note)

    def _hours(self, key: Key, counts: Floats, what: str) -> None:
        self._settings.fitted(key, counts.astype(int).tolist(), [], f"{what} counted by hour")

    def _stay_of_all(self) -> FittedLength | None:
        spells = [spell for unit in self._units.values() for spell in unit]
        nights = nights_of(self._period, within(self._period, spells))
        return fit_length(nights) if nights else None


def _by_hour(period: FitPeriod, instants: Sequence[int]) -> Floats | None:
    hours = period.hour_of(instants)
    counts = np.bincount(hours[hours >= 0], minlength=24).astype(float)
    return counts if counts.sum() >= MIN_TIMED else None


def _shapes_discharges(hours: Floats, groups: Sequence[NightCounts]) -> bool:
    """Whether discharges keep to certain hours, and those still allow the same-day stays seen.

    In a day unit the hour of discharge follows that of admission, and a fixed pattern of hours
    would keep its patients overnight.
    """
    even = hours.mean()
    uneven = np.abs(hours - even).sum() / 2 > UNEVEN_HOURS * hours.sum()
    clearly = chdtrc(23, ((hours - even) ** 2).sum() / even) < 0.001
    ahead = still_ahead(hours)
    possible = sum(group.counts @ np.append(ahead, ahead.mean())[group.hour] for group in groups)
    seen = sum(group.counts @ (group.over * (group.nights == 0)) for group in groups)
    return bool(uneven and clearly and seen < possible * 0.8)

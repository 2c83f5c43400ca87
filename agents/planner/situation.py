"""All that the planner knows when it plans, and how it is read from a forecast."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from math import hypot

import numpy as np

from bus_schemas.site import Site
from bus_schemas.site.wards import Ward
from twin.calendar import ONE_DAY, instant, local_time
from twin.forecast.averages import WEEK, Floats, by_weekday, or_zero
from twin.forecast.outlook import UnitForecast
from twin.forecast.site import SiteForecast
from twin.history import Past
from twin.history.episodes import NEVER
from twin.model.capacity import safe_levels
from twin.model.pools import WardPool, Wards

ORDINARY_DAYS = 26 * WEEK
FEW_STAYS = 10
SURE_SDS = 1.28  # a census passes its mean less so many deviations on 9 nights in 10

BY_THE_LIST = "admissions there come from the waitlist, which the planner does not steer"
ON_THE_WAY = "most patients there move on to other wards, and leave only as those take them"
IN_PERCENT = "the census is in percent and the beds are not known, so no advice can count patients"


@dataclass(frozen=True)
class BedDemand:
    """The seven coming nights of a ward or a set of wards, if no lever is pulled.

    `mean` includes the `elsewhere` who would find no bed.
    Where `beds_known` is false, `safe` and `full` are
    the tops of the usual levels. `ordinary` is a sample of recent nights. `electives` are those of
    each day who are still to come, if that is known, and `due` those who would go home the day
    after it.
    """

    now: float
    mean: Floats
    sd: Floats
    retention: float
    safe: Floats
    full: Floats
    beds_known: bool
    ordinary: Floats
    electives: Floats | None
    due: Floats
    elsewhere: Floats | float = 0.0


@dataclass(frozen=True)
class Situation:
    """The general wards at an `hour` of a `day`.

    `demand` has each ward, each pool and each of its groups. `unsteered` gives the units without
    levers, with the reason. `outliers` counts by ward and the group where they belong, `boarders`
    by group, and `done` what was done earlier today by ward and lever.
    """

    site: Site
    day: date
    hour: float
    pools: list[WardPool]
    demand: dict[Wards, BedDemand]
    last_census: dict[str, float]
    unsteered: dict[str, str] = field(default_factory=dict)
    outliers: Counter[tuple[str, str]] = field(default_factory=Counter)
    boarders: Counter[str] = field(default_factory=Counter)
    done: Counter[tuple[str, str]] = field(default_factory=Counter)

    def ward(self, unit: str) -> BedDemand:
        return self.demand[unit,]

    @cached_property
    def general(self) -> list[str]:
        """The wards whose beds count as the hospital's: those that are known, if any are."""
        steered = [unit for pool in self.pools for unit in pool.units if unit not in self.unsteered]
        return [unit for unit in steered if self.ward(unit).beds_known] or steered

    @cached_property
    def expected(self) -> Floats:
        """Their census by night. Those whom one ward cannot take are in another's already."""
        wards = map(self.ward, self.general)
        return sum((ward.mean - ward.elsewhere for ward in wards), np.zeros(WEEK))

    @cached_property
    def lacking(self) -> Floats:
        """By night, how many more will want a bed than the general wards have in all."""
        beds = sum((self.ward(unit).full for unit in self.general), np.zeros(WEEK))
        return (self.expected + self.boarders.total() - beds).round().clip(0)

    @cached_property
    def is_crowded(self) -> list[bool]:
        """For each night, whether the general wards together are expected above the safe level."""
        return self._above_safe(self.expected)

    @cached_property
    def may_transfer(self) -> list[bool]:
        """For each day, whether the hospital is above its safe level both before and after it.

        A transfer cannot be undone, and does as much for tonight at the day's last meeting, which
        knows more. So before that meeting, tonight has to be nearly sure.
        """
        last_night = self._above_safe(np.full(WEEK, sum(self.last_census[u] for u in self.general)))
        times = self.site.planning.huddle_time
        can_wait = any(time.hour + time.minute / 60 > self.hour for time in times)
        pools = (pool.units for pool in self.pools if set(pool.units) & set(self.general))
        sd = hypot(*(self.demand[units].sd[0] for units in pools))
        tonight = self._above_safe(self.expected - can_wait * SURE_SDS * sd)[0]
        before, after = [last_night[0], *self.is_crowded], [tonight, *self.is_crowded[1:]]
        return [was and will for was, will in zip(before, after, strict=False)]

    def _above_safe(self, census: Floats) -> list[bool]:
        wards = [self.ward(unit) for unit in self.general]
        levels = sum((ward.safe for ward in wards), np.zeros(WEEK))
        if all(ward.beds_known for ward in wards):
            beds = sum((ward.full for ward in wards), np.zeros(WEEK))
            levels = safe_levels(beds, self.site.planning)
        return list((census > levels).tolist())


def situation_of(site: Site, ahead: SiteForecast, recorded: Counter[tuple[str, str]]) -> Situation:
    """What a forecast tells the planner. `recorded` is what staff say that they did today."""
    made_at, past = ahead.forecast.made_at, ahead.past
    assert made_at is not None, "a forecast that is made now says when"
    demand = {wards: _demand(each) for wards, each in ahead.sets.items()}
    demand |= {(unit,): _demand(each, site.wards.get(unit)) for unit, each in ahead.units.items()}
    unsteered = dict.fromkeys(stops_of(site), ON_THE_WAY)
    ended, moved = past.spells.ended != NEVER, past.spells.moved
    moved_on, went_home = (
        Counter(past.spells.unit[ended & way].tolist()) for way in (moved, ~moved)
    )
    for unit, each in ahead.units.items():
        if site.waitlist and unit == site.waitlist.unit:
            unsteered[unit] = BY_THE_LIST
        elif each.measure != "beds":
            unsteered[unit] = IN_PERCENT
        elif moved_on[unit] > max(went_home[unit], FEW_STAYS):
            unsteered[unit] = ON_THE_WAY
    layout, lying = site.layout, past.spells[np.flatnonzero(past.spells.ended == NEVER)]
    places = Counter(zip(lying.unit.tolist(), lying.specialty.tolist(), strict=True))
    waits = (past.visits.ended == NEVER) & (past.visits.decided != NEVER)
    start = local_time(past.time, site.zone)
    return Situation(
        site=site,
        day=made_at.date(),
        hour=start.hour + start.minute / 60,
        pools=ahead.pools,
        demand=demand,
        last_census={
            unit: float(or_zero(each.census[-1:])[0]) for unit, each in ahead.units.items()
        },
        unsteered={unit: why for unit, why in unsteered.items() if unit in ahead.units},
        outliers=Counter({key: count for key, count in places.items() if layout.is_outlier(*key)}),
        boarders=Counter(past.visits.specialty[waits].tolist()),
        done=_logged_levers(past, instant(made_at.date(), site.zone)) | recorded,
    )


def stops_of(site: Site) -> list[str]:
    """The wards where, by the site file, patients only stop on their way to another."""
    layout = site.layout
    routes = [route for home in layout.homes.values() for route in (home.emergency, home.elective)]
    stops = layout.wards_of(stop.unit for route in routes if route for stop in route.via)
    ends = {unit for home in layout.homes for step in layout.choices(home)[0] for unit in step}
    return [unit for unit in stops if unit not in ends]


def _demand(ahead: UnitForecast, ward: Ward | None = None) -> BedDemand:
    """The flows come from the stays, or else the site file's rates, or else the census alone."""
    electives = None
    routes = [route for route in (ward.emergency, ward.elective) if route] if ward else []
    if ahead.flows:
        electives, due = ahead.flows.electives, ahead.flows.due
    elif ward and routes:
        rates = ward.elective.per_weekday if ward.elective else (0.0,) * WEEK
        electives = np.array([rates[day.weekday()] for day in ahead.dates])
        admissions = np.sum([route.per_weekday for route in routes], axis=0)
        tomorrow = [(day + ONE_DAY).weekday() for day in ahead.dates]
        due = np.maximum(admissions[tomorrow] - np.diff(ahead.mean, append=ahead.mean[0]), 0)
    else:  # at least as many are discharged as the census falls by
        falls = np.maximum(-np.diff(ahead.census, prepend=np.nan), 0)
        due = np.roll(or_zero(by_weekday(falls, ORDINARY_DAYS / WEEK)), -1)
    ordinary = ahead.usual[~np.isnan(ahead.usual)][-ORDINARY_DAYS:]
    return BedDemand(
        now=ahead.now,
        mean=ahead.mean + ahead.elsewhere,
        sd=ahead.sd,
        retention=ahead.retention,
        safe=ahead.safe,
        full=ahead.full,
        beds_known=None not in ahead.capacity,
        ordinary=ordinary if len(ordinary) else ahead.mean,
        electives=electives,
        due=due,
        elsewhere=ahead.elsewhere,
    )


def _logged_levers(past: Past, midnight: int) -> Counter[tuple[str, str]]:
    """What a simulated hospital has carried out since a midnight."""
    spells, put_off, done = past.spells, past.postponements, Counter[tuple[str, str]]()
    for lever, logged in (("early_discharges", "early_discharge"), ("transfers", "transfer_out")):
        pulled = (spells.ended >= midnight) & (spells.lever == logged)
        done.update((unit, lever) for unit in spells.unit[pulled])
    done.update((unit, "postponements") for unit in put_off.unit[put_off.began >= midnight])
    return done

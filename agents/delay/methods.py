"""The ways of predicting a real list's waits, each from the list as it stood at some instant.

`site` plays the site file's pool. `shared_pace` and `own_pace` play what the log shows, with the
classes sharing their operations or each keeping its own. The rest are the simple rules.
"""

from collections.abc import Callable, Hashable, Iterable
from datetime import date
from functools import cached_property
from typing import Literal, TypeVar, cast, get_args

import numpy as np
from numpy.typing import NDArray

from agents.delay.simple_rules import SIMPLE_RULES, RecentClass, SimpleRule
from bus_schemas.messages.waitlist import LEVELS
from bus_schemas.site import Site
from twin.calendar import DAY, instant, local_day
from twin.fit.list_pace import ARRIVAL_WEEKS, LearntList, ListPast
from twin.fit.list_record import Ints, ListRecord
from twin.kernel.compiled import PatientArrays
from twin.kernel.pools import bounds_of
from twin.kernel.rollouts import PoolStart, with_any_turn
from twin.model.lengths import lengths
from twin.model.theatre import theatre_days

Floats = NDArray[np.float64]
T = TypeVar("T")
Played = Literal["site", "shared_pace", "own_pace"]
Method = Played | SimpleRule
PLAYED: tuple[Played, ...] = get_args(Played)
LEARNT = PLAYED[1:]
METHODS: tuple[Method, ...] = (*PLAYED, *SIMPLE_RULES)
IN_WORDS: dict[Method, str] = {
    "site": "the site file's beds, operations and rule",
    "shared_pace": "the pace and order that the log shows",
    "own_pace": "the class's own pace in the log",
    "class_average": "the class's recent waits",
    "last_to_enter": "the wait of the last patient admitted",
    "head_of_line": "the longest wait so far",
    "queue_length": "the queue's length over its pace",
}

YOUNG_WEEKS = 8  # a pace learnt from so many is trusted as much as the simple rules
MAX_REMEMBERED = 1000
_ODD = np.uint64(0x9E3779B97F4A7C15)  # spreads places over all numbers, so ties favour no class
_remembered: dict[Hashable, object] = {}


def remembered(key: Hashable, compute: Callable[[], T]) -> T:
    """The result for a key that says all that it depends on, so that it is worked out once."""
    found = _remembered.pop(key) if key in _remembered else compute()
    _remembered[key] = found
    for old in list(_remembered)[:-MAX_REMEMBERED]:
        _remembered.pop(old, None)
    return cast(T, found)


def settings_key(site: Site) -> str:
    """All of a site that a prediction depends on."""
    return site.model_dump_json(include={"timezone", "country", "waitlist"})


class ListModels:
    """A list's models as they stand during one week. They have learnt from the weeks before."""

    def __init__(self, record: ListRecord, site: Site, monday: date) -> None:
        self.site, self._monday = site, monday
        self._record = record.at(instant(monday, site.zone), 7 * ARRIVAL_WEEKS)

    @cached_property
    def learnt(self) -> dict[Played, LearntList]:
        """The two learnt models, or none if there is too little to learn from."""
        key = "learnt", self._record.digest, settings_key(self.site), self._monday
        return remembered(key, self._learn)

    def tempered(self, median: float, recent: RecentClass) -> float:
        """A learnt method's wait, moved towards the simple rules' while the log is young.

        A few weeks' rates are far out, and a queue magnifies that.
        """
        rules, first = [recent.wait(rule) for rule in SIMPLE_RULES], self._record.first_admission
        if first is None or np.isnan(rules).any() or median == np.inf:
            return median
        weeks = (instant(self._monday, self.site.zone) - first) / DAY / 7
        return float(median + (np.median(rules) - median) / (1 + (weeks / YOUNG_WEEKS) ** 2))

    def site_of(self, method: Played) -> Site | None:
        """The site that a method plays."""
        if method == "site":
            return self.site if self.site.waitlist else None
        return self.learnt[method].site if self.learnt else None

    def pool_of(self, method: Played, patient_class: str) -> str | None:
        site = self.site_of(method)
        classes = site.waitlist.classes if site and site.waitlist else {}
        return classes[patient_class].pool if patient_class in classes else None

    def start(
        self, method: Played, pool: str, record: ListRecord, now: int, days: int
    ) -> PoolStart:
        """A pool as a method sees it in a record that ends at `now`, to be played for some days.

        Those who have been passed over are left out.
        """
        site = self.site_of(method)
        assert site and site.waitlist
        names = site.waitlist.classes_in(pool)
        classes = [record.classes[name] for name in names]
        listings = _patients([each.waiting[each.passed_over :] for each in classes])
        nobody = _patients([np.empty(0, np.int64)] * len(names))
        start = PoolStart(site, pool, now, listings, nobody, np.zeros(1, np.int64), True)
        if method == "site":
            start = with_any_turn(start._replace(occupants=_likely_occupants(start, record)))
        return self.with_days(method, start, record, days)

    def with_days(
        self, method: Played, start: PoolStart, record: ListRecord, days: int
    ) -> PoolStart:
        """A pool with its theatre days. They begin at the log's usual time, and not twice today."""
        learnt, zone = self.site_of("own_pace"), start.site.zone
        if not (learnt and learnt.waitlist and start.ward.admits_daily(start.pool)):
            return start
        today = local_day(start.now, zone)
        if method == "site":
            usual = {"admit_time": next(iter(learnt.waitlist.pools.values())).admit_time}
            pool = start.ward.pools[start.pool].model_copy(update=usual)
            theatre = theatre_days(start.site, pool, today, days + 3)
        else:
            theatre = self.learnt[method].days(start.pool, today, days + 3)
            rates = [self.learnt[method].rates[name] for name in start.classes]
            start = start._replace(rates=np.stack(rates, axis=1))
        latest = max(record.classes[name].admissions[1].max(initial=0) for name in start.classes)
        if latest >= instant(today, zone):
            theatre.operations[:, 0] = 0
        return start._replace(days=theatre)

    def _learn(self) -> dict[Played, LearntList]:
        past, ward = ListPast(self._record, self.site, self._monday), self.site.waitlist
        if not past.weeks:
            return {}
        pools: dict[str, list[str]] = {}
        for name in past.classes:
            known = ward.classes.get(name) if ward else None
            pools.setdefault(known.pool if known else "list", []).append(name)
        own = {name: [name] for name in past.classes}
        return {"shared_pace": past.learnt(pools), "own_pace": past.learnt(own)}


def simple_waits(rule: SimpleRule, recent: RecentClass) -> Floats:
    """Possible waits by a rule, if it has any. A single wait borrows the recent spread."""
    waits = recent.wait_days if rule == "class_average" else recent.wait_days[-40:]
    if not len(waits) or np.isnan(recent.wait(rule)):
        return np.empty(0)
    return np.asarray(np.maximum(0, waits - np.median(waits) + recent.wait(rule)))


def percentiles(waits: Floats) -> Floats:
    """With Weibull's positions, a further wait falls between p10 and p90 four times in five."""
    ranks = np.array(LEVELS) * (len(waits) + 1) - 1
    return np.asarray(np.interp(ranks, np.arange(len(waits)), np.sort(waits)))


def _patients(classes: Iterable[Ints]) -> PatientArrays:
    each = list(classes)
    since = np.concatenate(each)
    numbers = np.arange(1, len(since) + 1, dtype=np.uint64) * _ODD
    return PatientArrays(bounds_of(map(len, each)), since, numbers)


def _likely_occupants(start: PoolStart, record: ListRecord) -> PatientArrays:
    """Who was in the beds, since the state forgets past stays.

    They are the likeliest to have stayed on: as many as can be expected, or a bed each where
    patients were waiting for one.
    """
    beds, ward = start.ward.pools[start.pool].beds or 0, start.ward
    admitted = [record.classes[name].admissions[1][-4 * beds - 1 :] for name in start.classes]
    staying = [
        np.exp(-lengths(ward.classes[name].stay).hazard((start.now - times) / DAY))
        for name, times in zip(start.classes, admitted, strict=True)
    ]
    chances = np.concatenate(staying)
    is_full = not ward.admits_daily(start.pool) and (start.listings.since < start.now - DAY).any()
    chosen = np.zeros(len(chances), bool)
    chosen[np.argsort(-chances)[: beds if is_full else min(beds, round(chances.sum()))]] = True
    parts = np.split(chosen, np.cumsum([len(each) for each in admitted])[:-1])
    occupants = _patients(times[part] for times, part in zip(admitted, parts, strict=True))
    return occupants._replace(numbers=~occupants.numbers)

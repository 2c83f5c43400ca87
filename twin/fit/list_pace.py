"""A waiting list's settings, learnt from its last year: pace, order, arrivals and removals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site import Site
from bus_schemas.site.base import Duration
from bus_schemas.site.waitlist import PatientClass, Pool, Waitlist
from twin.calendar import DAY, instant, local_day
from twin.fit import list_order
from twin.fit.list_levels import Floats, closures, present_levels
from twin.fit.list_record import OPEN, Ints, ListRecord
from twin.model.holidays import country_of
from twin.model.theatre import TheatreDays, daily_instants, holiday_mask

WEEKS = 52
ARRIVAL_WEEKS = 104  # the slowest class gets what the others leave, so their rates must be exact
PACE_WEEKS = 26
MIN_ADMISSIONS = 10
MIN_WEEKS_SINCE_A_CHANGE = 4
CHANGE_IN_ERRORS = 3.5
PACES = 64  # the ways in which the coming days may go
DAY_CASE = Duration(shape="fixed", mean_days=0.25)


class PoolPace(NamedTuple):
    """A pool's past `weeks`, each a row of seven counts, and the `open_weeks` among them.

    `levels` are the counts that an open week may now be expected to have.
    """

    weeks: Ints
    open_weeks: Ints
    levels: Floats


@dataclass(frozen=True, eq=False)
class LearntList:
    """A site whose pools are limited by operations alone, as learnt on a `monday`.

    Each pool's pace and each class's arrivals a day have a value for every way in which the coming
    days may go. `worked` is the share of each of the next 52 weeks that no closure is to take.
    """

    site: Site
    monday: date
    paces: dict[str, PoolPace]
    rates: dict[str, Floats]
    worked: Floats

    def days(self, pool: str, first_day: date, days: int) -> TheatreDays:
        """A pool's coming theatre days."""
        assert self.site.waitlist
        settings, zone = self.site.waitlist.pools[pool], self.site.zone
        skipped = (first_day - self.monday).days
        coming = _coming_days(self, pool, years=(skipped + days) // 364 + 1)
        operations = coming[:, skipped : skipped + days].copy()
        if not settings.operates_on_holidays:
            operations[:, holiday_mask(country_of(self.site), first_day, days)] = 0
        return TheatreDays(
            daily_instants(first_day, days, zone, settings.admit_time),
            daily_instants(first_day + timedelta(1), days, zone),
            operations,
        )


@lru_cache(maxsize=16)
def _coming_days(learnt: LearntList, pool: str, years: int) -> Ints:
    """Daily operations from the Monday on: past weeks, with each row brought to its own level."""
    _, weeks, levels = learnt.paces[pool]
    drawn = np.random.default_rng(0).integers(len(weeks), size=(WEEKS * years, PACES)).T
    scales = np.outer(levels * len(weeks) / max(1, weeks.sum()), np.tile(learnt.worked, years))
    so_far = (weeks[drawn] * scales[..., None]).reshape(PACES, -1).cumsum(axis=1)
    return np.asarray(np.diff((so_far + 0.5).astype(np.int64), prepend=0))


class ListPast:
    """The whole weeks of a list up to a Monday, for the zone and holidays of a site.

    `weeks` is 0 if there is too little to learn from.
    """

    def __init__(self, record: ListRecord, site: Site, monday: date) -> None:
        self.site, self.now = site, instant(monday, site.zone)
        self._monday, self._longer = monday, record.at(self.now, 7 * ARRIVAL_WEEKS)
        self.record = record.at(self.now, 7 * WEEKS)
        self.classes, first = self.record.classes, self.record.first_admission
        admissions = sum(int(each.admitted.sum()) for each in self.classes.values())
        self.weeks = 0
        if first is not None and admissions >= MIN_ADMISSIONS:
            self.weeks = min(WEEKS, (monday - local_day(first, site.zone)).days // 7)
        self.first_day = monday - timedelta(7 * self.weeks)
        self._midnights = daily_instants(self.first_day, 7 * self.weeks + 1, site.zone)

    def learnt(self, pools: Mapping[str, Sequence[str]]) -> LearntList:
        """The list, if the classes that are named together share their operations."""
        settings, classes, paces = {}, {}, {}
        for pool, names in pools.items():
            own = {name: self.classes[name] for name in names}
            order = list_order.class_order(own, self.notices, self.now)
            far, judged = self.out_of_turn(names)
            paces[pool], on_holidays = self._pace(names)
            usual, level = paces[pool].open_weeks.mean(axis=0), np.median(paces[pool].levels)
            settings[pool] = Pool(
                rule=order.rule,
                operations_per_weekday=tuple(usual * level / max(usual.sum(), 0.01)),
                operates_on_holidays=on_holidays,
                out_of_turn_share=min(1, far / max(1, judged) / (1 - list_order.NEAR_THE_HEAD)),
                admit_time=self.admit_time,
            )
            for name, target in order.target_days.items():
                classes[name] = PatientClass(
                    pool=pool,
                    arrivals_per_day=float(self._rates[name].mean()),
                    stay=DAY_CASE,
                    deadline_days=self._deadline(name),
                    target_days=target,
                    notice_days=self.notices[name],
                )
        ward = Waitlist(unit="list", pools=settings, classes=classes)
        site = Site(timezone=self.site.timezone, country=self.site.country, waitlist=ward)
        worked = np.concatenate([np.ones(WEEKS - self.weeks), self._worked])
        return LearntList(site, self._monday, paces, self._rates, worked)

    @cached_property
    def notices(self) -> dict[str, int]:
        """Each class's days of notice."""
        waits = {name: each.admissions for name, each in self.classes.items()}
        return list_order.notices({n: self._day(b) - self._day(a) for n, (a, b) in waits.items()})

    def out_of_turn(self, names: Sequence[str]) -> tuple[int, int]:
        """How many admissions of these classes came from well down the queue, and of how many."""
        counts = [self._out_of_turn[name] for name in names]
        return sum(far for far, _ in counts), sum(judged for _, judged in counts)

    @cached_property
    def admit_time(self) -> time:
        """A second after the usual time, so that a list with dates only can admit on the day."""
        ended = np.concatenate([each.admissions[1] for each in self.classes.values()])
        ended = ended[ended >= self._midnights[0]]
        seconds = np.sort(ended - self._midnights[self._day(ended)])
        second = min(int(seconds[len(seconds) // 2]) + 1, DAY - 1) if len(seconds) else 0
        return time(second // 3600, second // 60 % 60, second % 60)

    def arrivals(self, name: str) -> Ints:
        """A class's listings in each week since their rate last changed."""
        weekly: Ints = self._daily(self.classes[name].joined).sum(axis=1)
        return weekly[steady_since(weekly, max(0.3, weekly.mean())) :]

    def admissions(self, names: Sequence[str]) -> Ints:
        """These classes' admissions, by week and weekday."""
        each = [self._daily(self.classes[name].admissions[1]) for name in names]
        return np.asarray(np.sum(each, axis=0))

    def _pace(self, names: Sequence[str]) -> tuple[PoolPace, bool]:
        """These classes' pace, with the weeks since it last changed, and if holidays are worked."""
        counts, on_holidays = self._operations(names)
        is_open = self._worked == 1
        levels = present_levels(counts[is_open].sum(axis=1) * 1.0, _chances(0), at_random=False)
        recent = counts[-PACE_WEEKS:]
        weeks = len(recent) - steady_since(recent.sum(axis=1))
        return PoolPace(counts[-weeks:], counts[is_open][-weeks:], levels), on_holidays

    @cached_property
    def _worked(self) -> Floats:
        return closures(self._operations(list(self.classes))[0].sum(axis=1) * 1.0)

    @cached_property
    def _rates(self) -> dict[str, Floats]:
        first, zone = self._longer.first_admission, self.site.zone
        assert first is not None
        weeks = (self._monday - local_day(first, zone)).days // 7
        mondays = daily_instants(self._monday - timedelta(7 * weeks), 7 * weeks + 1, zone)[::7]
        rates = {}
        for series, (name, each) in enumerate(self._longer.classes.items(), 1):
            weekly = np.diff(np.searchsorted(each.joined, mondays)) * 1.0
            rates[name] = present_levels(weekly, _chances(series), at_random=True) / 7
        return rates

    def _operations(self, names: Sequence[str]) -> tuple[Ints, bool]:
        """The operations that these classes could have had, and whether holidays are worked.

        A day that left nobody waiting may have had room for more, and a holiday says nothing of a
        working day. Both count as what that weekday has managed otherwise.
        """
        counts = self.admissions(names)
        holidays = holiday_mask(country_of(self.site), self.first_day, 7 * self.weeks).reshape(
            -1, 7
        )
        usual = np.broadcast_to(_weekday_means(counts, ~holidays), counts.shape)
        on_holidays = bool(counts[holidays].sum() > usual[holidays].sum() / 2)
        full = np.sum([self._left_waiting(name) for name in names], axis=0) > 0
        full &= ~holidays | on_holidays
        seen, was_full = counts[-PACE_WEEKS:], full[-PACE_WEEKS:]
        room = np.where(was_full.sum(axis=0) >= 3, _weekday_means(seen, was_full), seen.max(axis=0))
        counts = np.where(full, counts, np.maximum(counts, room.round())).astype(np.int64)
        return counts, on_holidays

    def queued_share(self, names: Sequence[str]) -> float:
        """The share of days that ended with somebody still waiting who had had notice."""
        return float((np.sum([self._left_waiting(name) for name in names], axis=0) > 0).mean())

    @cached_property
    def _out_of_turn(self) -> dict[str, tuple[int, int]]:
        return {n: list_order.out_of_turn(c, self.notices[n]) for n, c in self.classes.items()}

    def _left_waiting(self, name: str) -> Ints:
        """For each day, how many who had had notice were still waiting at its end."""
        each, days = self.classes[name], 7 * self.weeks
        counted = each.ended < OPEN
        counted[np.flatnonzero(~counted)[each.passed_over :]] = True
        joined, ended = each.joined[counted], each.ended[counted].clip(max=self.now)
        is_late = joined - self._midnights[self._day(joined).clip(0, days)] >= self._admit_second
        ready = (self._day(joined) + np.maximum(self.notices[name], is_late)).clip(0, days)
        gone = np.maximum(ready, self._day(ended).clip(0, days))
        moves = np.bincount(ready, minlength=days + 1) - np.bincount(gone, minlength=days + 1)
        return moves.cumsum()[:days].reshape(-1, 7)

    @property
    def _admit_second(self) -> int:
        return 3600 * self.admit_time.hour + 60 * self.admit_time.minute + self.admit_time.second

    def _deadline(self, name: str) -> Duration | float | str:
        """The age at which nearly all removals happen, or else a steady rate of them."""
        each, ward = self.classes[name], self.site.waitlist
        ages = (each.ended.clip(max=self.now) - each.joined) / DAY
        since = self._midnights[0]  # an extract has nobody who left before it begins
        left = ages[(since <= each.ended) & (each.ended < OPEN) & ~each.admitted]
        if not len(left):
            return "none"
        usual = float(np.median(left))
        if (abs(left - usual) <= 1).sum() >= 0.8 * max(5, len(left) + (ages > usual + 1).sum()):
            given = ward.classes[name].deadline_days if ward and name in ward.classes else None
            return given if isinstance(given, float) and abs(given - usual) <= 1 else usual
        spent = each.ended.clip(since, self.now) - each.joined.clip(min=since)
        mean = float(np.clip(spent.sum() / DAY / len(left), 0.1, 36_000))
        return Duration(shape="exponential", mean_days=float(f"{mean:.2g}"))

    def _day(self, instants: Ints) -> Ints:
        """Days since the first, which are negative before it."""
        earlier = (instants - self._midnights[0]) // DAY
        return np.where(
            earlier < 0, earlier, np.searchsorted(self._midnights, instants, "right") - 1
        )

    def _daily(self, instants: Ints) -> Ints:
        return np.diff(np.searchsorted(instants, self._midnights)).reshape(-1, 7)


def steady_since(weekly: Ints, least_variance: float = 0.3) -> int:
    """The week from which a count has kept its present level.

    A change must stand out from the weeks' own variation, and hold in most weeks since, so that a
    quiet fortnight at Christmas is none.
    """
    weeks, least = len(weekly), MIN_WEEKS_SINCE_A_CHANGE
    if weeks < 2 * least:
        return 0
    before = np.arange(least, weeks - least + 1)
    sums = weekly.cumsum()[before - 1]
    steps = (weekly.sum() - sums) / (weeks - before) - sums / before
    explained = steps**2 * before * (weeks - before) / weeks
    best = int(explained.argmax())
    variance = max(least_variance, (weeks * weekly.var() - explained[best]) / (weeks - 2))
    start = int(before[best])
    beyond = np.sign(weekly[start:] - np.median(weekly[:start])) == np.sign(steps[best])
    if explained[best] <= CHANGE_IN_ERRORS**2 * variance or beyond.mean() <= 0.75:
        return 0
    return start + steady_since(weekly[start:], least_variance)


@cache
def _chances(series: int) -> Floats:
    """Evenly spread chances, shuffled in opposite pairs to make a few rollouts a fair sample."""
    rng = np.random.default_rng(series)
    half = (2 * rng.permutation(PACES // 2) + 0.5) / PACES
    return np.stack([half, 1 - half], axis=1).ravel()


def _weekday_means(counts: Ints, counted: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.asarray((counts * counted).sum(axis=0) / np.maximum(counted.sum(axis=0), 1))

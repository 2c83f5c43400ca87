"""A waiting list's settings, learnt from its last year: pace, order, arrivals and removals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site import Site
from bus_schemas.site.base import Duration
from bus_schemas.site.waitlist import PatientClass, Pool, Waitlist
from twin.calendar import DAY, instant, local_day
from twin.fit import list_order
from twin.fit.list_record import OPEN, Ints, ListRecord
from twin.model.holidays import country_of
from twin.model.theatre import TheatreDays, daily_instants, holiday_mask

WEEKS = 52
PACE_WEEKS = 26
MIN_ADMISSIONS = 10
MIN_WEEKS_SINCE_A_CHANGE = 4
CHANGE_IN_ERRORS = 3.5
PACES = 32  # the ways in which the coming days may go
DAY_CASE = Duration(shape="fixed", mean_days=0.25)


@dataclass(frozen=True, eq=False)
class LearntList:
    """A site whose pools are limited by operations alone, and the `weeks` that each pool has had.

    A week is a row of seven counts from Monday on.
    """

    site: Site
    weeks: dict[str, Ints]

    def days(self, pool: str, first_day: date, days: int) -> TheatreDays:
        """Theatre days made of past weeks. The pace is unsure, so each row has its own sample."""
        assert self.site.waitlist
        settings, weeks, zone = self.site.waitlist.pools[pool], self.weeks[pool], self.site.zone
        rng, skipped = np.random.default_rng(0), first_day.weekday()
        samples = rng.integers(len(weeks), size=(PACES, len(weeks)))
        drawn = rng.integers(len(weeks), size=(PACES, days // 7 + 2))
        operations = weeks[np.take_along_axis(samples, drawn, axis=1)].reshape(PACES, -1)
        operations = np.ascontiguousarray(operations[:, skipped : skipped + days])
        if not settings.operates_on_holidays:
            operations[:, holiday_mask(country_of(self.site), first_day, days)] = 0
        return TheatreDays(
            daily_instants(first_day, days, zone, settings.admit_time),
            daily_instants(first_day + timedelta(1), days, zone),
            operations,
        )


class ListPast:
    """The whole weeks of a list up to a Monday, for the zone and holidays of a site.

    `weeks` is 0 if there is too little to learn from.
    """

    def __init__(self, record: ListRecord, site: Site, monday: date) -> None:
        self.site, self.now = site, instant(monday, site.zone)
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
        settings, classes, weeks = {}, {}, {}
        for pool, names in pools.items():
            own = {name: self.classes[name] for name in names}
            order = list_order.class_order(own, self.notices, self.now)
            far, judged = self.out_of_turn(names)
            weeks[pool], on_holidays = self.operations(names)
            settings[pool] = Pool(
                rule=order.rule,
                operations_per_weekday=tuple(weeks[pool].mean(axis=0)),
                operates_on_holidays=on_holidays,
                out_of_turn_share=min(1, far / max(1, judged) / (1 - list_order.NEAR_THE_HEAD)),
                admit_time=self.admit_time,
            )
            for name, target in order.target_days.items():
                classes[name] = PatientClass(
                    pool=pool,
                    arrivals_per_day=float(self.arrivals(name).mean() / 7),
                    stay=DAY_CASE,
                    deadline_days=self._deadline(name),
                    target_days=target,
                    notice_days=self.notices[name],
                )
        ward = Waitlist(unit="list", pools=settings, classes=classes)
        site = Site(timezone=self.site.timezone, country=self.site.country, waitlist=ward)
        return LearntList(site, weeks)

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

    def operations(self, names: Sequence[str]) -> tuple[Ints, bool]:
        """The weeks since these classes' pace last changed, and whether holidays are worked.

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
        counts, full = counts[-PACE_WEEKS:], (full & (~holidays | on_holidays))[-PACE_WEEKS:]
        room = np.where(full.sum(axis=0) >= 3, _weekday_means(counts, full), counts.max(axis=0))
        counts = np.where(full, counts, np.maximum(counts, room.round())).astype(np.int64)
        return counts[steady_since(counts.sum(axis=1)) :], on_holidays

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
        left = ages[(each.ended < OPEN) & ~each.admitted]
        if not len(left):
            return "none"
        usual = float(np.median(left))
        if (abs(left - usual) <= 1).sum() >= 0.8 * max(5, len(left) + (ages > usual + 1).sum()):
            given = ward.classes[name].deadline_days if ward and name in ward.classes else None
            return given if isinstance(given, float) and abs(given - usual) <= 1 else usual
        spent = each.ended.clip(max=self.now) - each.joined.clip(min=self.record.whole_since)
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


def _weekday_means(counts: Ints, counted: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.asarray((counts * counted).sum(axis=0) / np.maximum(counted.sum(axis=0), 1))

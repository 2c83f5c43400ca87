"""How many will have waited too long in each coming month, and the operations to cure it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from agents.delay.methods import IN_WORDS, LEARNT, PLAYED, Floats, Played
from agents.delay.obstacles import class_names, obstacle
from agents.delay.real_list import RealList
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.waitlist import LONG_WAIT_WEEKS
from twin.calendar import DAY, ONE_DAY, instant, local_day
from twin.draws import key_of
from twin.fit.list_record import Ints
from twin.kernel.rollouts import HORIZON_DAYS, PoolStart, start_of
from twin.model.theatre import TheatreDays, theatre_days
from twin.model.waitlist_rules import long_wait_before
from twin.state import State

MONTHS = 12
RUNS, LEAST_RUNS = 96, 16
LISTINGS_PLAYED = 400_000  # over all runs
RATES_KNOWN_FOR_DAYS = 182  # a site file's rate of arrivals is as unsure as if counted so long


@dataclass(frozen=True)
class LongWaiters:
    """Those on the list at the end of a day who have waited over so many weeks.

    `patients` is the median, and 8 futures in 10 lie from `low` to `high`.
    """

    date: date
    over_weeks: int
    patients: int
    low: int
    high: int


@dataclass(frozen=True)
class Remedy:
    """The further operations a week, from tomorrow, that leave at most `target` long waiters.

    `extra_a_week` does it in half of the futures and `extra_to_be_sure` in 9 of 10. Where no number
    would, `reason` says why.
    """

    over_weeks: int
    target: int
    by: date
    extra_a_week: int | None = None
    extra_to_be_sure: int | None = None
    reason: str | None = None

    def __str__(self) -> str:
        most = f"at most {self.target:,}" if self.target else "nobody"
        goal = f"To have {most} over {self.over_weeks} weeks on {self.by}"
        if self.extra_a_week is None:
            return f"{goal}: {self.reason}."
        needed = f"{self.extra_a_week} more operation{'s' * (self.extra_a_week != 1)} a week"
        if not self.extra_a_week:
            needed = "the present pace is enough"
        if self.extra_to_be_sure in (None, self.extra_a_week):
            return f"{goal}: {needed}."
        surer = f"{self.extra_to_be_sure}{'' if self.extra_a_week else ' more a week'}"
        return f"{goal}: {needed} for an even chance, and {surer} for 9 in 10."


@dataclass(frozen=True)
class LongWaits:
    """Today's long waiters and each month's. Without a forecast there is only today's."""

    counts: list[LongWaiters]
    remedies: list[Remedy]
    operations_a_week: float | None
    notes: list[str]


def long_waits(
    state: State, weeks: Sequence[int] = (), target: int = 0, by: date | None = None
) -> LongWaits:
    """Forecast the long waiters of all classes together.

    Parameters
    ----------
    weeks
        The waits that count as long. By default those of the site.
    target, by
        How many long waiters may be left on that day, which by default ends the last month.
    """
    ward, today = state.site.waitlist, local_day(state.clock, state.site.zone)
    weeks = sorted(set(weeks or (ward.long_wait_weeks if ward else LONG_WAIT_WEEKS)))
    days = _month_ends(today)
    by = by or days[-1]
    if not today < by < today + timedelta(HORIZON_DAYS):
        raise BadInput(
            f"by {by}: give a day after {today}, the log's latest, and within five years"
        )
    if target < 0 or weeks[0] < 1 or weeks[-1] > 520:
        raise BadInput("a target is zero or more patients, and a long wait 1 to 520 weeks")
    joined = np.array([at for name in class_names(state) for _, at in state.waitlist.joined(name)])
    now = [int((joined < long_wait_before(today, each, state.site.zone)).sum()) for each in weeks]
    counts = [LongWaiters(today, each, n, n, n) for each, n in zip(weeks, now, strict=True)]
    starts, stuck, pace, notes = _plays(state)
    if not starts:
        return LongWaits(counts, [], None, notes)
    futures = _Futures(starts, stuck, [*days, by], weeks, state.origin == "real")
    spread = np.quantile(
        futures.counts(0) + futures.stuck, [0.5, 0.1, 0.9], axis=0, method="nearest"
    )
    counts += [
        LongWaiters(day, each, *spread[:, month, index].tolist())
        for month, day in enumerate(days)
        for index, each in enumerate(weeks)
    ]
    remedies = [futures.remedy(index, target) for index in range(len(weeks))]
    return LongWaits(counts, remedies, pace, notes)


def _month_ends(today: date) -> list[date]:
    """The last days of twelve months, from the first that is over two weeks away."""
    first = today + timedelta(15)
    months = (12 * first.year + first.month + ahead for ahead in range(MONTHS))
    return [date(month // 12, month % 12 + 1, 1) - ONE_DAY for month in months]


class _Plays(NamedTuple):
    """The pools to play, and when the `stuck`, who are left out of them, joined."""

    starts: list[PoolStart]
    stuck: Ints
    operations_a_week: float | None
    notes: list[str]


def _plays(state: State) -> _Plays:
    names, stuck = class_names(state), np.empty(0, np.int64)
    longest = max(names, key=lambda name: len(state.waitlist.queues.get(name, ())), default="")
    real = RealList(state) if state.origin == "real" and names else None
    basis = obstacle(state, longest, learns=True) or (real.basis(longest) if real else None)
    if isinstance(basis, str):
        return _Plays([], stuck, None, [f"There is no forecast: {basis}."])
    if real is None or basis is None:
        assert state.site.waitlist
        pools = dict.fromkeys(each.pool for each in state.site.waitlist.classes.values())
        return _Plays([start_of(state, pool) for pool in pools], stuck, _pace(state.site), [])
    errors = basis.check.errors if basis.check else {}
    learnt = min(LEARNT, key=lambda each: errors.get(each, np.inf))
    method: Played = next((each for each in PLAYED if each == basis.method), learnt)
    played = dict.fromkeys(filter(None, (real.models.pool_of(method, name) for name in names)))
    notes = [f"This rests on {IN_WORDS[method]}, and takes arrivals and operations to go on so."]
    if method != basis.method:
        notes.append("A simple rule has told this list's waits better, so take it as rough.")
    elif basis.check is None:
        notes.append("Too few waits have ended to check it.")
    stuck = np.concatenate(
        [real.record.classes[n].waiting[: real.passed_over(method, n)] for n in names]
    )
    if len(stuck):
        notes.append(
            f"{len(stuck):,} whom later patients have long passed over are taken to stay. More "
            "operations would not reach them, so a target counts only the others."
        )
    # A class that goes first has room to spare at its own pace, so those paces do not add up.
    shared = real.models.site_of("site" if method == "site" else "shared_pace")
    return _Plays([real.start(method, pool) for pool in played], stuck, _pace(shared), notes)


def _pace(site: Site | None) -> float | None:
    pools = site.waitlist.pools.values() if site and site.waitlist else ()
    return round(float(sum(sum(pool.operations_per_weekday or ()) for pool in pools)), 1) or None


class _Futures:
    """Some runs of a list. Each meets the same patients whatever operations are added."""

    def __init__(
        self, starts: list[PoolStart], stuck: Ints, days: list[date], weeks: list[int], unsure: bool
    ) -> None:
        now, zone = starts[0].now, starts[0].site.zone
        self._days, self._weeks = days, weeks
        self._today, self._span = local_day(now, zone), (max(days) - local_day(now, zone)).days + 2
        self._ends = np.array([instant(day + ONE_DAY, zone) for day in days])
        self._limits = np.array([[long_wait_before(day, n, zone) for n in weeks] for day in days])
        self._starts, self.stuck = starts, (stuck < self._limits[..., None]).sum(axis=2)
        pools = [start.ward.pools[start.pool] for start in starts]
        self._rates = [np.array(pool.operations_per_weekday or ()) for pool in pools]
        rate = starts[0].ward.arrivals_per_day
        self._patients = sum(len(start.listings.since) for start in starts) + int(rate * self._span)
        runs = min(RUNS, max(LEAST_RUNS, LISTINGS_PLAYED // max(1, self._patients)))
        rng = np.random.default_rng(key_of("long waits", now))
        self._runs = [[self._joined(s, run, rng, unsure) for s in starts] for run in range(runs)]
        self.counts: Callable[[int], Ints] = cache(self._counts)

    def remedy(self, index: int, target: int) -> Remedy:
        """The fewest further operations that meet a target for one of the lengths of wait."""
        found = partial(Remedy, self._weeks[index], target, self._days[-1])

        def is_met(extra: int, level: float) -> bool:
            return bool(
                np.quantile(self.counts(extra)[:, -1, index], level, method="nearest") <= target
            )

        def fewest(level: float) -> int | None:
            low, high = -1, 0
            while not is_met(high, level):
                if high > self._patients or not any(map(len, self._rates)):
                    return None
                low, high = high, 4 * high + 4
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if is_met(middle, level) else (middle, high)
            return high

        if (extra := fewest(0.5)) is not None:
            return found(extra, fewest(0.9))
        if not any(map(len, self._rates)):
            return found(reason="this list waits for beds, so try more of those with `compare`")
        return found(reason="operations alone cannot do it, as beds or the notice hold it back")

    def _joined(
        self, start: PoolStart, run: int, rng: np.random.Generator, unsure: bool
    ) -> PoolStart:
        for index, name in enumerate(start.classes):
            rate = start.ward.classes[name].arrivals_per_day
            if start.rates is not None:
                rate = start.rates[run % len(start.rates), index]
            elif unsure and rate:
                rate = rng.gamma(rate * RATES_KNOWN_FOR_DAYS) / RATES_KNOWN_FOR_DAYS
            seconds = rng.integers(1, self._span * DAY, rng.poisson(rate * self._span))
            start = start.joined_by(name, start.now + np.sort(seconds))
        return start

    def _counts(self, extra: int) -> Ints:
        """Long waiters by run, day and length of wait. Pools share the extra by their queues."""
        waiting = np.array([len(start.listings.since) + 0.5 for start in self._starts])
        waiting *= [len(rates) > 0 for rates in self._rates]
        theatres = [
            self._theatre(start, rates, extra * share / max(waiting.sum(), 0.5))
            for start, rates, share in zip(self._starts, self._rates, waiting, strict=True)
        ]
        counts = np.zeros((len(self._runs), *self._limits.shape), np.int64)
        for run, starts in enumerate(self._runs):
            for start, days in zip(starts, theatres, strict=True):
                own = days._replace(operations=days.operations[[run % len(days.operations)]])
                (ended,), _, _ = start._replace(days=own).play(1, run, self._span, newcomers=False)
                is_long = start.listings.since < self._limits[..., None]
                counts[run] += (is_long & (ended >= self._ends[:, None, None])).sum(axis=2)
        return counts

    def _theatre(self, start: PoolStart, rates: Floats, extra: float) -> TheatreDays:
        """A pool's days, with the extra spread like its own operations over the days it works."""
        pool, span = start.ward.pools[start.pool], self._span + 3
        stated = theatre_days(start.site, pool, self._today, span)
        days = TheatreDays(
            *(np.ascontiguousarray(each[..., :span]) for each in start.days or stated)
        )
        if not extra:
            return days
        shape = rates if rates.any() else np.array([1.0] * 5 + [0] * 2)
        more = pool.model_copy(update={"operations_per_weekday": extra * shape / shape.sum()})
        added = theatre_days(start.site, more, self._today, span).operations
        added[:, 0] = 0
        return days._replace(operations=days.operations + added)

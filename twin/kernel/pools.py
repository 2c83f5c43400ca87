"""A ward's settings and state as the arrays that the kernel plays."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site import Site
from bus_schemas.site.base import Duration
from bus_schemas.site.waitlist import PatientClass, Pool
from twin.calendar import DAY, local_day
from twin.draws import number_of
from twin.kernel import compiled, daily
from twin.kernel.compiled import NEVER, RANDOM, Ints, PatientArrays, PoolRules, Runs
from twin.model.lengths import KNOTS, lengths
from twin.model.theatre import TheatreDays, theatre_days
from twin.model.waitlist_rules import target_seconds

_RULES = {
    "turns": compiled.TURNS,
    "priority": compiled.PRIORITY,
    "first_come": compiled.FIRST_COME,
    "targets": compiled.TARGETS,
}
_LONGER_THAN_ANY_RUN = NEVER // 2


class Endings(NamedTuple):
    """The kernel's results: see `compiled.play_pool`."""

    ended: Ints
    outcomes: NDArray[np.int8]
    discharged: Ints


def patients_of(classes: Sequence[Collection[tuple[str, int]]]) -> PatientArrays:
    """Arrays from each class's subjects, and since when they have waited or stayed."""
    everyone = [patient for patients in classes for patient in patients]
    return PatientArrays(
        bounds_of(map(len, classes)),
        np.array([since for _, since in everyone], np.int64),
        np.array([number_of(subject) for subject, _ in everyone], np.uint64),
    )


def bounds_of(counts: Iterable[int]) -> Ints:
    return np.cumsum([0, *counts], dtype=np.int64)


def run_pool(
    site: Site,
    pool: str,
    listings: PatientArrays,
    occupants: PatientArrays,
    runs: Runs,
    days: TheatreDays | None = None,
    exact: bool = False,
    rates: NDArray[np.float64] | None = None,
) -> Endings:
    """Play a pool of a site's waitlist.

    Parameters
    ----------
    days
        For a pool that admits once a day, theatre days in place of those of its settings.
    exact
        Give every patient the very fate that the SimPy ward gives, and not only the same odds.
    rates
        For a pool that admits once a day, rows of arrival rates that the runs take in turn.
    """
    ward = site.waitlist
    assert ward
    names, settings = ward.classes_in(pool), ward.pools[pool]
    rules = _rules(settings, tuple(ward.classes[name] for name in names))
    shape, in_beds = (len(runs.turns), runs.last - runs.first), len(occupants.since)
    endings = Endings(
        np.empty(shape, np.int64), np.empty(shape, np.int8), np.full(in_beds + shape[1], NEVER)
    )
    heap = np.empty(max(settings.beds or 0, in_beds) + 1, np.int64)
    marks = np.empty((4, len(names)), np.int64)
    if not ward.admits_daily(pool):
        numbers = np.zeros(len(names), np.uint64)
        compiled.play_pool(rules, listings, occupants, runs, *endings, heap, marks, numbers)
        return endings
    span = (runs.until - runs.now) // DAY + 3
    days = days or theatre_days(site, settings, local_day(runs.now, site.zone), span)
    rates = runs.newcomers_per_day[None] if rates is None else rates
    order = daily.DailyRules(
        np.array([ward.notice_days(name) * DAY for name in names], np.int64),
        np.array([target_seconds(ward, name) for name in names], np.int64),
        settings.out_of_turn_share,
        exact,
        rates,
    )
    coming = rates.max(axis=0) * span
    starts = bounds_of(np.diff(listings.bounds) + (coming + 6 * np.sqrt(coming) + 9).astype(int))
    joined, deadlines = np.empty((2, starts[-1]), np.int64)
    queues = daily.Queues(starts, joined, np.empty(starts[-1], np.uint64), deadlines, marks)
    daily.play_days(rules, order, days, listings, occupants, runs, *endings, heap, queues)
    return endings


@lru_cache(maxsize=64)
def _rules(pool: Pool, classes: tuple[PatientClass, ...]) -> PoolRules:
    relaxed = pool.first_come_above_empty
    return PoolRules(
        NEVER if pool.beds is None else pool.beds,
        _RULES[pool.rule],
        pool.hold,
        NEVER if relaxed is None else relaxed,
        np.array([_table(each.stay) for each in classes]),
        np.array([_table(each.deadline_days) for each in classes]),
        np.array([_fixed_seconds(each.deadline_days) for each in classes], np.int64),
    )


@lru_cache(maxsize=256)
def _table(duration: Duration | float | str) -> NDArray[np.float64]:
    if not isinstance(duration, Duration):
        return np.zeros(KNOTS + 1)
    table = lengths(duration)
    return np.array([*table.days, table.mean_days])


def _fixed_seconds(deadline: Duration | float | str) -> int:
    if isinstance(deadline, Duration):
        return RANDOM
    return _LONGER_THAN_ANY_RUN if isinstance(deadline, str) else int(deadline * DAY)

"""A ward's settings and state as the arrays that the kernel plays."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site.base import Duration
from bus_schemas.site.waitlist import PatientClass, Pool, Waitlist
from twin.calendar import DAY
from twin.draws import number_of
from twin.kernel import compiled
from twin.kernel.compiled import NEVER, RANDOM, Ints, PatientArrays, PoolRules, Runs
from twin.model.lengths import KNOTS, lengths

_RULES = {"turns": compiled.TURNS, "priority": compiled.PRIORITY, "first_come": compiled.FIRST_COME}
_LONGER_THAN_ANY_RUN = NEVER // 2


class Endings(NamedTuple):
    """The kernel's results: see `compiled.play_pool`."""

    ended: Ints
    outcomes: NDArray[np.int8]
    discharged: Ints


def rules_of(ward: Waitlist, pool: str) -> PoolRules:
    return _rules(ward.pools[pool], tuple(ward.classes[name] for name in ward.classes_in(pool)))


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
    rules: PoolRules, listings: PatientArrays, occupants: PatientArrays, runs: Runs
) -> Endings:
    shape, in_beds = (len(runs.turns), runs.last - runs.first), len(occupants.since)
    endings = Endings(
        np.empty(shape, np.int64), np.empty(shape, np.int8), np.full(in_beds + shape[1], NEVER)
    )
    classes = len(rules.fixed_deadlines)
    heap = np.empty(max(rules.beds, in_beds) + 1, np.int64)
    heads, head_numbers = np.empty((4, classes), np.int64), np.zeros(classes, np.uint64)
    compiled.play_pool(rules, listings, occupants, runs, *endings, heap, heads, head_numbers)
    return endings


@lru_cache(maxsize=64)
def _rules(pool: Pool, classes: tuple[PatientClass, ...]) -> PoolRules:
    relaxed = pool.first_come_above_empty
    return PoolRules(
        pool.beds,
        _RULES[pool.rule],
        pool.hold,
        NEVER if relaxed is None else relaxed,
        np.array([_table(each.stay) for each in classes]),
        np.array([_table(each.deadline_days) for each in classes]),
        np.array([_fixed_seconds(each.deadline_days) for each in classes], np.int64),
    )


def _table(duration: Duration | float | str) -> tuple[float, ...]:
    if not isinstance(duration, Duration):
        return (0.0,) * (KNOTS + 1)
    table = lengths(duration)
    return (*table.days, table.mean_days)


def _fixed_seconds(deadline: Duration | float | str) -> int:
    if isinstance(deadline, Duration):
        return RANDOM
    return _LONGER_THAN_ANY_RUN if isinstance(deadline, str) else int(deadline * DAY)

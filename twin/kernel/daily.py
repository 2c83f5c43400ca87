"""A pool that admits once a day, played forward in numba.

It repeats the SimPy ward bit for bit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.calendar import DAY
from twin.kernel.compiled import (
    ADMITTED,
    ADMITTED_BY_TURN,
    FIRST_COME,
    LEFT,
    NEVER,
    RANDOM,
    TARGETS,
    TURNS,
    WAITING,
    Floats,
    Ints,
    Keys,
    PatientArrays,
    PoolRules,
    Runs,
    pop,
    push,
)
from twin.kernel.draws import allocating, ends_at, exponential, inlined, uniform
from twin.model.theatre import TheatreDays

_TAKEN = -NEVER  # in place of a deadline


class DailyRules(NamedTuple):
    """Each class's notice and target in seconds, and the share who are taken out of turn.

    With `exact`, that patient is the one whom the SimPy ward takes, and every stay is drawn.
    Without it the odds are the same, and a long list is played much faster. `newcomers_per_day`
    has a row of the classes' rates for each way in which the days may go.
    """

    notices: Ints
    targets: Ints
    out_of_turn_share: float
    exact: bool
    newcomers_per_day: Floats


class Queues(NamedTuple):
    """Room to work in. Class c has `starts[c]:starts[c + 1]`: its listings, then its newcomers."""

    starts: Ints
    joined: Ints
    numbers: Keys
    deadlines: Ints
    marks: Ints


@inlined
def _deadline(
    tables: Floats, fixed: int, c: int, key: np.uint64, patient: np.uint64, joined: int, known: int
) -> int:
    return ends_at(tables, c, key, patient, 0, joined, known) if fixed == RANDOM else joined + fixed


@allocating
def play_days(
    rules: PoolRules,
    daily: DailyRules,
    days: TheatreDays,
    listings: PatientArrays,
    occupants: PatientArrays,
    runs: Runs,
    ended: Ints,
    outcomes: NDArray[np.int8],
    discharged: Ints,
    heap: Ints,
    queues: Queues,
) -> None:
    """Fill in `ended`, `outcomes` and `discharged`, as `compiled.play_pool` does."""
    beds, rule, hold, first_come_above_empty, stays, tables, fixed = rules
    notices, targets, out_of_turn_share, exact, rates = daily
    admits_at, day_ends, operations = days
    now, until, known_open, turns, keys, _, overdue_stay, first, last = runs
    starts, joined, numbers, deadlines, marks = queues
    bounds, classes, in_beds = listings.bounds, len(fixed), len(occupants.since)
    # Of each class: its first who may still wait, the first without notice, and its end.
    head, ready, filled, next_joins = marks[0], marks[1], marks[2], marks[3]

    for run in range(len(turns)):
        stay_key, deadline_key, key = keys[run, 0], keys[run, 1], keys[run, 2]
        turn, newcomers, unended, occupied, latest = turns[run], np.uint64(0), last - first, 0, now
        row = run % len(rates)
        for bed in range(len(heap)):
            heap[bed] = NEVER
        for c in range(classes):
            head[c] = ready[c] = filled[c] = starts[c]
            next_joins[c] = now
            for listing in range(bounds[c], bounds[c + 1]):
                i, patient, began = filled[c], listings.numbers[listing], listings.since[listing]
                end = _deadline(tables, fixed[c], c, deadline_key, patient, began, known_open)
                if end <= now:
                    end = NEVER if overdue_stay and end < now else now + 1
                joined[i], numbers[i], deadlines[i], filled[c] = began, patient, end, i + 1
                next_joins[c] = began if began > now else now
                if first <= listing < last:
                    ended[run, listing - first] = end if end <= until else NEVER
                    outcomes[run, listing - first] = LEFT if end <= until else WAITING
                    latest = end if end > latest else latest
            for i in range(occupants.bounds[c], occupants.bounds[c + 1]):
                patient, began = occupants.numbers[i], occupants.since[i]
                discharged[i] = ends_at(stays, c, stay_key, patient, 0, began, known_open)
                if beds < NEVER:
                    push(heap, occupied, discharged[i])
                    occupied += 1

        for day in range(len(admits_at)):
            at, slots = admits_at[day], operations[run % len(operations), day]
            if at > until or at > latest or not unended:
                break
            if at <= now or not slots:
                continue
            while occupied and heap[0] <= at:
                pop(heap, occupied)
                occupied -= 1
            for c in range(classes):
                cutoff = at if at < day_ends[day] - notices[c] else day_ends[day] - notices[c]
                while rates[row, c] > 0 and next_joins[c] < cutoff:
                    newcomers += np.uint64(1)
                    gap = exponential(key, newcomers, 0) * DAY / rates[row, c]
                    next_joins[c] += int(gap if gap < 2.0**50 else 2.0**50) + 1
                    i, began = filled[c], next_joins[c]
                    if i < starts[c + 1]:
                        joined[i], numbers[i], filled[c] = began, newcomers, i + 1
                        deadlines[i] = _deadline(
                            tables, fixed[c], c, deadline_key, newcomers, began, known_open
                        )
                while ready[c] < filled[c] and joined[ready[c]] < cutoff:
                    ready[c] += 1

            for slot in range(slots):
                empty = beds - occupied
                relaxed = empty > first_come_above_empty
                chosen, soonest = -1, NEVER
                for c in range(classes):
                    while head[c] < ready[c] and deadlines[head[c]] < at:
                        listing = bounds[c] + head[c] - starts[c]
                        if first <= listing < last and listing < bounds[c + 1]:
                            unended -= deadlines[head[c]] != _TAKEN
                        head[c] += 1
                    if head[c] < ready[c]:
                        due = joined[head[c]]
                        due += targets[c] if rule == TARGETS and not relaxed else 0
                        if due < soonest or (
                            due == soonest and numbers[head[c]] < numbers[head[chosen]]
                        ):
                            chosen, soonest = c, due
                if empty <= 0 or chosen < 0:
                    break
                outcome = ADMITTED
                if not (relaxed or rule in (FIRST_COME, TARGETS)):
                    chosen = turn if rule == TURNS else 0
                    while not (head[chosen] < ready[chosen] or (hold and rule == TURNS)):
                        chosen = chosen + 1 if chosen + 1 < classes else 0
                    if head[chosen] == ready[chosen]:
                        break
                    if rule == TURNS:
                        turn, outcome = chosen + 1 if chosen + 1 < classes else 0, ADMITTED_BY_TURN

                c, i = chosen, head[chosen]
                if uniform(key, np.uint64(at), 2 * slot) < out_of_turn_share:
                    draw = uniform(key, np.uint64(at), 2 * slot + 1)
                    i = _any_of(deadlines, head[c], ready[c], at, draw, exact, key)
                deadlines[i], listing = _TAKEN, bounds[c] + i - starts[c]
                leaves = NEVER
                if exact or beds < NEVER:
                    leaves = ends_at(stays, c, stay_key, numbers[i], 0, at, known_open)
                if beds < NEVER:
                    push(heap, occupied, leaves)
                    occupied += 1
                if first <= listing < last and listing < bounds[c + 1]:
                    ended[run, listing - first], outcomes[run, listing - first] = at, outcome
                    discharged[in_beds + listing - first] = leaves
                    unended -= 1


@inlined
def _any_of(
    deadlines: Ints, head: int, ready: int, at: int, draw: float, exact: bool, key: np.uint64
) -> int:
    """One of those in `head:ready` who still wait, each as likely as the others."""
    if exact:
        waiting = 0
        for i in range(head, ready):
            waiting += deadlines[i] >= at
        i, passed = head, int(draw * waiting)
        while passed or deadlines[i] < at:
            passed -= deadlines[i] >= at
            i += 1
        return i
    i, attempt = head + int(draw * (ready - head)), int(draw * 2.0**52)
    while deadlines[i] < at:
        attempt += 1
        i = head + int(uniform(key, np.uint64(at), attempt) * (ready - head))
    return i

"""One pool of beds played forward, in numba.

It repeats `twin.model.waitlist_rules` bit for bit. Plain loops keep the compilation to a few
seconds. `daily` plays a pool that admits once a day.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.calendar import DAY
from twin.kernel.draws import allocating, ends_at, exponential, inlined, mix

Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Floats = NDArray[np.float64]

NEVER = 2**62
RANDOM = -1  # in place of a fixed deadline
TURNS, PRIORITY, FIRST_COME, TARGETS = range(4)
WAITING, LEFT, ADMITTED, ADMITTED_BY_TURN = range(4)
_GONE = -NEVER  # as a head's deadline: the next of the class is to move up


class PoolRules(NamedTuple):
    """A pool and its classes. Lengths of time are in seconds.

    A row of `stays` or `deadlines` is a table of `twin.model.lengths`, followed by its mean.
    """

    beds: int
    rule: int
    hold: bool
    first_come_above_empty: int
    stays: Floats
    deadlines: Floats
    fixed_deadlines: Ints


class PatientArrays(NamedTuple):
    """Listings or stays, by class and then in order: class c has `bounds[c]:bounds[c + 1]`."""

    bounds: Ints
    since: Ints
    numbers: Keys


class Runs(NamedTuple):
    """What to play: the instants after `now` and through `until`, once for each of `turns`.

    `turns` has the class whose turn is next, and `keys` the keys of stays, deadlines and
    newcomers; the last also picks who goes out of turn. Newcomers follow a class's last listing,
    at `newcomers_per_day`. What is open at `now` is known to outlast `known_open`. With
    `overdue_stay`, a listing that is past its deadline keeps its place. A run ends when the
    listings `first:last` have ended.
    """

    now: int
    until: int
    known_open: int
    turns: Ints
    keys: Keys
    newcomers_per_day: Floats
    overdue_stay: bool
    first: int
    last: int


@inlined
def push(heap: Ints, size: int, at: int) -> None:
    while size > 0 and heap[(size - 1) >> 1] > at:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = at


@inlined
def pop(heap: Ints, size: int) -> None:
    """Drop the earliest of `size`. What lies past the end is `NEVER`."""
    size -= 1
    last, hole = heap[size], 0
    heap[size] = NEVER
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += heap[child + 1] < heap[child]
        heap[hole], hole = heap[child], child
    if size:
        push(heap, hole, last)


@allocating
def draw_arrivals(
    key: np.uint64,
    names: np.uint64,
    per_day: float,
    ordinal: int,
    midnights: Ints,
    joined: Ints,
    numbers: Keys,
) -> int:
    """Fill in a class's direct arrivals from day `ordinal` on, as far as they fit. Count all."""
    count = 0
    for day in range(len(midnights) - 1):
        today, index = np.uint64(ordinal + day), 0
        total = exponential(key, today, index)
        while total < per_day:
            if count < len(joined):
                seconds = midnights[day + 1] - midnights[day]
                joined[count] = midnights[day] + int(total / per_day * seconds)
                numbers[count] = mix(mix(names, today), np.uint64(index))
            count, index = count + 1, index + 1
            total += exponential(key, today, index)
    return count


@allocating
def play_pool(
    rules: PoolRules,
    listings: PatientArrays,
    occupants: PatientArrays,
    runs: Runs,
    ended: Ints,
    outcomes: NDArray[np.int8],
    discharged: Ints,
    heap: Ints,
    heads: Ints,
    head_numbers: Keys,
) -> None:
    """Fill in `ended` and `outcomes`, by run and watched listing.

    `discharged` gets the last run's ends of stays: the occupants', then the watched listings'.
    The other arrays are room to work in.

    Only the head of each class is looked at, and only while a bed is free, so a patient who
    leaves from the middle of the list costs nothing until the head has moved up to them.
    """
    beds, rule, hold, first_come_above_empty, stays, deadlines, fixed_deadlines = rules
    now, until, known_open, turns, keys, newcomers_per_day, overdue_stay, first, last = runs
    bounds, since, numbers = listings
    classes, in_beds = len(fixed_deadlines), len(occupants.since)
    place, joined, deadline, present = heads[0], heads[1], heads[2], heads[3]

    for run in range(len(turns)):
        stay_key, deadline_key, newcomer_key = keys[run, 0], keys[run, 1], keys[run, 2]
        turn, newcomers, unended, occupied = turns[run], np.uint64(0), last - first, 0
        for bed in range(len(heap)):
            heap[bed] = NEVER
        for c in range(classes):
            place[c], joined[c], deadline[c] = bounds[c] - 1, now, _GONE
            for i in range(occupants.bounds[c], occupants.bounds[c + 1]):
                patient, began = occupants.numbers[i], occupants.since[i]
                discharged[i] = ends_at(stays, c, stay_key, patient, 0, began, known_open)
                push(heap, occupied, discharged[i])
                occupied += 1

        # A moment is an instant and, if it is an arrival, that patient's number as its rank.
        at, is_arrival, rank = now + 1, False, np.uint64(0)
        while unended:
            is_over = at > until
            if is_over:
                at, is_arrival = until + 1, False

            # Each class moves up past those who have gone. When the run is over, past everybody.
            chosen, earliest = -1, -1
            for c in range(classes):
                while (
                    deadline[c] < at
                    or (is_over and place[c] < bounds[c + 1])
                    or (
                        is_arrival
                        and deadline[c] == at
                        and (joined[c] < at or head_numbers[c] < rank)
                    )
                ):
                    i = place[c]
                    if deadline[c] != _GONE and first <= i < last and i < bounds[c + 1]:
                        has_left = deadline[c] <= until
                        ended[run, i - first] = deadline[c] if has_left else NEVER
                        outcomes[run, i - first] = LEFT if has_left else WAITING
                        unended -= 1
                    place[c] = i = i + 1
                    if i < bounds[c + 1]:
                        joined[c], head_numbers[c] = since[i], numbers[i]
                    elif newcomers_per_day[c] > 0 and not is_over:
                        head_numbers[c] = newcomers = newcomers + np.uint64(1)
                        gap = exponential(newcomer_key, newcomers, 0)
                        gap = gap * DAY / newcomers_per_day[c] + 0.5
                        previous = joined[c] if joined[c] > now else now + 1
                        joined[c] = previous + int(gap if gap < 2.0**50 else 2.0**50)
                    else:
                        joined[c] = deadline[c] = NEVER
                        break
                    if fixed_deadlines[c] == RANDOM:
                        patient, began = head_numbers[c], joined[c]
                        end = ends_at(deadlines, c, deadline_key, patient, 0, began, known_open)
                    else:
                        end = joined[c] + fixed_deadlines[c]
                    if end <= now:
                        end = NEVER if overdue_stay and end < now else now + 1
                    deadline[c] = end
                present[c] = joined[c] < at or (
                    is_arrival and joined[c] == at and head_numbers[c] <= rank
                )
                if present[c] and (
                    earliest < 0
                    or joined[c] < joined[earliest]
                    or (joined[c] == joined[earliest] and head_numbers[c] < head_numbers[earliest])
                ):
                    earliest = c
            if is_over:
                break

            # The rule gives out at most one bed. If more are empty, the same moment comes again.
            empty, outcome = beds - occupied, ADMITTED
            if empty > 0 and earliest >= 0:
                if rule == FIRST_COME or empty > first_come_above_empty:
                    chosen = earliest
                else:
                    c = turn if rule == TURNS else 0
                    while not (present[c] or (hold and rule == TURNS)):
                        c = c + 1 if c + 1 < classes else 0
                    if present[c]:
                        chosen = c
                        if rule == TURNS:
                            turn, outcome = c + 1 if c + 1 < classes else 0, ADMITTED_BY_TURN
            if chosen >= 0:
                leaves = ends_at(stays, chosen, stay_key, head_numbers[chosen], 0, at, known_open)
                push(heap, occupied, leaves)
                occupied, i, deadline[chosen] = occupied + 1, place[chosen], _GONE
                if first <= i < last and i < bounds[chosen + 1]:
                    ended[run, i - first], outcomes[run, i - first] = at, outcome
                    discharged[in_beds + i - first] = leaves
                    unended -= 1
                if empty > 1:
                    continue

            # Next comes a discharge or, if a bed is free, an arrival in an absent class.
            at, is_arrival = heap[0], False
            if occupied < beds:
                for c in range(classes):
                    if not present[c] and (
                        joined[c] < at
                        or (is_arrival and joined[c] == at and head_numbers[c] < rank)
                    ):
                        at, is_arrival, rank = joined[c], True, head_numbers[c]
            if occupied and not is_arrival:
                pop(heap, occupied)
                occupied -= 1

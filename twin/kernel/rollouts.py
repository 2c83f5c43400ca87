"""Possible futures of one pool of the waitlist ward, from what the log knows now."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.kernel.compiled import ADMITTED, Floats, Ints, PatientArrays, Runs
from twin.kernel.pools import patients_of, rules_of, run_pool
from twin.model.waitlist_rules import next_turn, occupants_by_class
from twin.state import State

HORIZON_DAYS = 1825  # for a listing without a fixed deadline
_NEWCOMER = "f" * 16


class Futures(NamedTuple):
    """By rollout and listing: whether it ends in a bed, and if so after how many more days."""

    admitted: NDArray[np.bool_]
    days: Floats


def horizon_days(ward: Waitlist) -> float:
    """How far a rollout may go. Whoever is still waiting then counts as not admitted."""
    deadlines = (each.deadline_days for each in ward.classes.values())
    return max([HORIZON_DAYS, *(days for days in deadlines if isinstance(days, float))])


def futures_of_pool(state: State, pool: str, rollouts: int, seed: int) -> Futures:
    """The futures of all who wait for a pool, by class and then in the list's order."""
    return _futures(state, pool, rollouts, seed, None)


def futures_of_patient(
    state: State, patient_class: str, subject: str | None, rollouts: int, seed: int
) -> Futures:
    """The futures of one listing or, without a subject, of somebody who would join now."""
    assert state.site.waitlist
    pool = state.site.waitlist.classes[patient_class].pool
    return _futures(state, pool, rollouts, seed, (patient_class, subject))


def _futures(
    state: State, pool: str, rollouts: int, seed: int, only: tuple[str, str | None] | None
) -> Futures:
    ward, now = state.site.waitlist, state.clock
    assert ward
    names, in_beds = ward.classes_in(pool), occupants_by_class(state, ward)
    queues = [state.waitlist.joined(name) for name in names]
    first, last = 0, sum(map(len, queues))
    if only:
        index, subject = names.index(only[0]), only[1]
        if subject is None:
            queues[index].append((subject := _NEWCOMER, now))
        first = sum(map(len, queues[:index])) + [s for s, _ in queues[index]].index(subject)
        last = first + 1
    listings, occupants = patients_of(queues), patients_of([in_beds[name] for name in names])
    runs = Runs(
        now=now,
        until=now + int(horizon_days(ward) * DAY),
        known_open=now,
        turns=np.resize(_possible_turns(state, pool, listings, len(occupants.since)), rollouts),
        keys=np.random.PCG64(seed).random_raw((rollouts, 3)),
        newcomers_per_day=np.array([ward.classes[name].arrivals_per_day for name in names]),
        overdue_stay=state.origin == "real",
        first=first,
        last=last,
    )
    ended, outcomes, _ = run_pool(rules_of(ward, pool), listings, occupants, runs)
    return Futures(outcomes >= ADMITTED, (ended - (now + 1)) / DAY)


def _possible_turns(state: State, pool: str, listings: PatientArrays, occupied: int) -> Ints:
    """Whose turn it may be. Real data seldom says, but a bed is only held for an absent class."""
    ward = state.site.waitlist
    assert ward
    names, last_turn = ward.classes_in(pool), state.waitlist.turns.get(pool)
    if last_turn in names or state.origin == "simulated":
        return np.array([next_turn(names, last_turn)], np.int64)
    waited = np.cumsum([0, *(listings.since < state.clock)])
    absent = np.flatnonzero(np.diff(waited[listings.bounds]) == 0)
    is_held = ward.pools[pool].hold and occupied < ward.pools[pool].beds
    return absent if is_held and len(absent) else np.arange(len(names))

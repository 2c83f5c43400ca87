"""The chance and time of admission, by playing the ward forward many times."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from agents.delay.obstacles import obstacle, overdue, waitlist_of
from bus_schemas.errors import BadInput
from bus_schemas.messages.waitlist import LEVELS, Percentiles
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.draws import key_of
from twin.kernel.rollouts import futures_of_patient, futures_of_pool
from twin.state import State

ROLLOUTS = 400


@dataclass(frozen=True)
class Chance:
    """The chance of a bed before the deadline, and the days from now until it if there is one.

    There is no wait if no rollout gave a bed. Where no prediction can be made there is no number
    at all, and `reason` says why.
    """

    p_admit: float | None = None
    wait_days: Percentiles | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Waiting:
    """Somebody on the list. `place` counts from 1 within the class."""

    subject: str
    patient_class: str
    place: int
    waited_days: float
    chance: Chance


def chances_on_list(state: State, rollouts: int = ROLLOUTS) -> list[Waiting]:
    """Everybody's chance, from one set of rollouts. `BadInput` if the site has no waitlist."""
    ward = ward_of(state)
    chances: dict[str, Chance] = {}
    for pool in ward.pools:
        listed = [
            (name, subject, joined)
            for name in ward.classes_in(pool)
            for subject, joined in state.waitlist.joined(name)
        ]
        if listed and (reason := obstacle(state, listed[0][0])):
            chances |= {subject: Chance(reason=reason) for _, subject, _ in listed}
        elif listed:
            futures = futures_of_pool(state, pool, rollouts, key_of("waits", state.clock))
            for (name, subject, joined), admitted, days in zip(
                listed, futures.admitted.T, futures.days.T, strict=True
            ):
                reason = overdue(state, name, joined)
                chances[subject] = Chance(reason=reason) if reason else _chance(admitted, days)
    return [
        Waiting(
            subject,
            name,
            place,
            round((state.clock - joined) / DAY, 3),
            chances.get(subject) or Chance(reason=obstacle(state, name)),
        )
        for name in dict.fromkeys([*ward.classes, *state.waitlist.queues])
        for place, (subject, joined) in enumerate(state.waitlist.joined(name), 1)
    ]


def chance_on_joining(
    state: State, patient_class: str, within_days: float | None = None, rollouts: int = ROLLOUTS
) -> Chance:
    """The chance of somebody who would join now: of a bed in time, and within so many days."""
    ward_of(state)
    if within_days is not None and not 0 <= within_days < inf:
        raise BadInput(f"within {within_days:g} days: give a number of days, zero or more")
    if reason := obstacle(state, patient_class):
        return Chance(reason=reason)
    seed = key_of("waits", state.clock)
    admitted, days = futures_of_patient(state, patient_class, None, rollouts, seed)
    return _chance(admitted if within_days is None else admitted & (days <= within_days), days)


def chance_of_listing(state: State, patient_class: str, subject: str, seed: int) -> Chance:
    """The chance of one patient on the list. Each rollout stops when that listing ends."""
    return _chance(*futures_of_patient(state, patient_class, subject, ROLLOUTS, seed))


def ward_of(state: State) -> Waitlist:
    return waitlist_of(state.site)


def _chance(admitted: NDArray[np.bool_], days: NDArray[np.float64]) -> Chance:
    waits = days[admitted]
    return Chance(round(len(waits) / len(days), 4), _percentiles(waits) if len(waits) else None)


def _percentiles(waits: NDArray[np.float64]) -> Percentiles:
    """With Weibull's positions, a further wait falls between p10 and p90 four times in five."""
    ranks = np.array(LEVELS) * (len(waits) + 1) - 1
    return Percentiles.of(np.interp(ranks, np.arange(len(waits)), np.sort(waits)))

"""The waitlist ward played with a simulation's own draws."""

from datetime import date, timedelta
from math import sqrt
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from twin.calendar import local_day
from twin.kernel import compiled
from twin.kernel.compiled import ADMITTED, ADMITTED_BY_TURN, NEVER, Ints, Keys, PatientArrays, Runs
from twin.kernel.pools import bounds_of, patients_of, run_pool
from twin.model.theatre import daily_instants
from twin.model.waitlist_rules import next_turn, occupants_by_class
from twin.sim.waitlist_draws import Arrival, WaitlistDraws
from twin.state import State


class Played(NamedTuple):
    """One entry for each patient. An instant that had not come when the run ended is `NEVER`.

    `patient_class` counts in the site's order, and `number` is the subject as an integer. `ended`
    is when the listing ended: with a bed if `admitted`. Those who were in a bed at the start are
    not `listed`; they have their admission as both `joined` and `ended`. Within a class, the
    listed are in their order on the list.
    """

    patient_class: Ints
    number: Keys
    listed: NDArray[np.bool_]
    joined: Ints
    ended: Ints
    admitted: NDArray[np.bool_]
    by_turn: NDArray[np.bool_]
    discharged: Ints


def play(state: State, seed: int, until: int) -> Played:
    """What the SimPy ward does with this seed, after `state.clock` and through `until`."""
    ward, zone = state.site.waitlist, state.site.zone
    assert ward, "the site has no waitlist ward"
    draws = WaitlistDraws(state.site, ward, seed)
    first_day = local_day(state.clock, zone)
    days = (local_day(until, zone) - first_day).days + 1
    referred = [
        arrival
        for day in range(days if draws.has_referrals else 0)
        for arrival in draws.referred(first_day + timedelta(day))
    ]
    in_beds, parts = occupants_by_class(state, ward), [_NOBODY]
    for pool in ward.pools:
        if not (names := ward.classes_in(pool)):
            continue
        arrivals = [_arrivals(draws, name, first_day, days, zone, referred) for name in names]
        listings = _listings(state, names, arrivals, until)
        occupants = patients_of([in_beds[name] for name in names])
        runs = Runs(
            now=state.clock,
            until=until,
            known_open=state.configured_at,
            turns=np.array([next_turn(names, state.waitlist.turns.get(pool))], np.int64),
            keys=np.array(
                [[draws.stays.key, draws.deadlines.key, draws.order[pool].key]], np.uint64
            ),
            newcomers_per_day=np.zeros(len(names)),
            overdue_stay=False,
            first=0,
            last=len(listings.since),
        )
        (ended,), (outcomes,), discharged = run_pool(
            state.site, pool, listings, occupants, runs, exact=True
        )
        indices = [list(ward.classes).index(name) for name in names]
        outcomes = np.concatenate([np.full(len(occupants.since), ADMITTED, np.int8), outcomes])
        counts = np.concatenate([np.diff(occupants.bounds), np.diff(listings.bounds)])
        parts.append(
            Played(
                patient_class=np.repeat(indices * 2, counts),
                number=np.concatenate([occupants.numbers, listings.numbers]),
                listed=np.arange(len(outcomes)) >= len(occupants.since),
                joined=np.concatenate([occupants.since, listings.since]),
                ended=np.concatenate([occupants.since, ended]),
                admitted=outcomes >= ADMITTED,
                by_turn=outcomes == ADMITTED_BY_TURN,
                discharged=np.where(discharged <= until, discharged, NEVER),
            )
        )
    return Played(*map(np.concatenate, zip(*parts, strict=True)))


_NOBODY = Played(*(np.empty(0, kind) for kind in "i8 u8 ? i8 i8 ? ? i8".split()))  # noqa: SIM905


def _listings(
    state: State, names: list[str], arrivals: list[tuple[Ints, Keys]], until: int
) -> PatientArrays:
    """Each class's present list, followed by its arrivals in the order that the twin takes them."""
    since, numbers, counts = [], [], []
    for name, (joined, arriving) in zip(names, arrivals, strict=True):
        waiting = patients_of([state.waitlist.joined(name)])
        order = np.argsort(joined, kind="stable")
        if (np.diff(joined[order]) == 0).any():  # rare, and a sort by two keys is slow
            order = np.lexsort((arriving, joined))
        order = order[(joined[order] > state.clock) & (joined[order] <= until)]
        since += [waiting.since, joined[order]]
        numbers += [waiting.numbers, arriving[order]]
        counts.append(len(waiting.since) + len(order))
    return PatientArrays(bounds_of(counts), np.concatenate(since), np.concatenate(numbers))


def _arrivals(
    draws: WaitlistDraws,
    name: str,
    first_day: date,
    days: int,
    zone: ZoneInfo,
    referred: list[Arrival],
) -> tuple[Ints, Keys]:
    keys = np.uint64(draws.listings[name].key), np.uint64(draws.names[name].key)
    per_day, midnights = draws.direct_per_day(name), daily_instants(first_day, days + 1, zone)
    room, count = -1, int(per_day * days + 4 * sqrt(per_day * days))
    while count > room:
        room = count
        joined, numbers = np.empty(room, np.int64), np.empty(room, np.uint64)
        count = compiled.draw_arrivals(
            *keys, per_day, first_day.toordinal(), midnights, joined, numbers
        )
    more = patients_of([[(a.subject, a.at) for a in referred if a.patient_class == name]])
    return np.append(joined[:count], more.since), np.append(numbers[:count], more.numbers)

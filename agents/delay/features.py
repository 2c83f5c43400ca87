"""What a patient finds on joining the list, as the inputs of a learned predictor."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site.base import Duration
from bus_schemas.site.waitlist import PatientClass, Waitlist
from twin.calendar import DAY
from twin.model.lengths import lengths
from twin.model.waitlist_rules import beds_of, next_turn, occupants_by_class
from twin.state import State

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

PLACES_AHEAD = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 19, 24, 32, 48])
RECENT_ARRIVALS = (1, 3, 8, 20)  # scales of time, in arrivals to the pool
NEXT_BEDS = 4


@dataclass(frozen=True)
class Scenes:
    """The ward as each of some newcomers finds it, one to a row.

    For each class, `waited` and `stayed` have a column for each patient, with the days spent on
    the list or in a bed, and NaN in the rows where that patient is not there. `beds` numbers
    each column of `stayed` within its pool. `turns` has, for each pool, whose turn it is.
    """

    patient_class: Ints
    waited: dict[str, Floats]
    stayed: dict[str, Floats]
    beds: dict[str, Ints]
    turns: dict[str, Ints]

    def waiting(self, name: str) -> Ints:
        return np.asarray(np.isfinite(self.waited[name]).sum(axis=1))

    def occupied(self, name: str) -> Ints:
        return np.asarray(np.isfinite(self.stayed[name]).sum(axis=1))

    def empty(self, ward: Waitlist, pool: str) -> Ints:
        taken = [self.occupied(name) for name in ward.classes_in(pool)]
        return np.asarray(beds_of(ward.pools[pool]) - np.sum(taken, axis=0))


def scene_of(state: State, ward: Waitlist, patient_class: str, subject: str) -> Scenes:
    """What a patient who has just joined finds."""

    def days(patients: list[tuple[str, int]]) -> Floats:
        return np.array([[(state.clock - at) / DAY for other, at in patients if other != subject]])

    in_beds, named = occupants_by_class(state, ward), state.wards.beds.get(ward.unit, {})
    beds, turns = {}, {}
    for pool, rules in ward.pools.items():
        names = ward.classes_in(pool)
        turns[pool] = np.array([next_turn(names, state.waitlist.turns.get(pool))])
        numbers: dict[str | None, int] = {f"{pool}-{bed + 1}": bed for bed in range(beds_of(rules))}
        known = {s: numbers.get(named[s], -1) for name in names for s, _ in in_beds[name]}
        free = (bed for bed in count() if bed not in known.values())
        for name in names:
            each = [known[s] if known[s] >= 0 else next(free) for s, _ in in_beds[name]]
            beds[name] = np.array(each, np.int64)
    return Scenes(
        patient_class=np.array([list(ward.classes).index(patient_class)]),
        waited={name: days(state.waitlist.joined(name)) for name in ward.classes},
        stayed={name: days(in_beds[name]) for name in ward.classes},
        beds=beds,
        turns=turns,
    )


def paper_features(ward: Waitlist, scenes: Scenes) -> Floats:
    """The paper's section 3.2: 52 for its ward. An empty bed counts as zero."""
    columns = [scenes.patient_class]
    columns += [scenes.empty(ward, pool) for pool in _shared_pools(ward)]
    columns += [scenes.occupied(name) for name in ward.classes]
    columns += [scenes.turns[pool] for pool in _shared_pools(ward)]
    columns += [scenes.waiting(name) for name in ward.classes]
    pools = []
    for pool, rules in ward.pools.items():
        pools.append(beyond_mean := np.zeros((len(scenes.patient_class), beds_of(rules))))
        for name in ward.classes_in(pool):
            days, beds = scenes.stayed[name], scenes.beds[name]
            rows, patients = np.nonzero(np.isfinite(days) & (beds < beds_of(rules)))
            mean = lengths(ward.classes[name].stay).mean_days
            beyond_mean[rows, beds[patients]] = days[rows, patients] - mean
    return np.column_stack([*columns, *pools])


def paper_feature_kinds(ward: Waitlist) -> list[str]:
    """What each of `paper_features` tells."""
    pools, classes = len(_shared_pools(ward)), len(ward.classes)
    counts = {"patient's class": 1, "empty beds": pools, "beds by class": classes, "turn": pools}
    counts |= {"waiting by class": classes, "time in each bed": ward.beds or 0}
    return [kind for kind, features in counts.items() for _ in range(features)]


def improved_features(ward: Waitlist, scenes: Scenes) -> Floats:
    """What the paper lacks above all is when those just ahead joined.

    In a long queue, beds go to whoever is closest to the deadline. A patient who joins right
    behind others competes with them for the same few beds, and one who joins after a lull does not.
    Classes that share beds compete too, so every class's recent arrivals count.
    """
    left = {n: lengths(c.stay).median_left(scenes.stayed[n]) for n, c in ward.classes.items()}
    beds = {
        pool: _bed_features(ward, scenes, pool, np.hstack([left[name] for name in names]))
        for pool in ward.pools
        if (names := ward.classes_in(pool))
    }
    whole_ward, own = [], []
    for name, each in ward.classes.items():
        waiting, names = scenes.waiting(name), ward.classes_in(each.pool)
        latest = _smallest(scenes.waited[name], PLACES_AHEAD[-1])
        pool_rate = sum(ward.classes[other].arrivals_per_day for other in names)
        whole_ward += [np.log1p(waiting), _filled(waiting, each), waiting == 0]
        whole_ward += [scenes.occupied(name), np.full(len(waiting), each.arrivals_per_day)]
        whole_ward += [np.nansum(np.exp(-latest * pool_rate / n), axis=1) for n in RECENT_ARRIVALS]

        lulls = latest[:, PLACES_AHEAD - 1] * each.arrivals_per_day - PLACES_AHEAD
        head_days = np.fmax.reduce(scenes.waited[name], axis=1, initial=0)
        turns_away = (names.index(name) - scenes.turns[each.pool]) % len(names)
        queue = [
            np.nan_to_num(lulls / np.sqrt(PLACES_AHEAD)).clip(-6, 6),
            np.log1p(waiting),
            1 / (1 + waiting),
            _filled(waiting, each),
            np.log1p(head_days),
            _filled(head_days * each.arrivals_per_day, each),
            turns_away[:, None] == [0, 1, 2],
        ]
        own.append(np.column_stack([*queue, beds[each.pool]]))
    newcomers = scenes.patient_class
    ours = np.array(own)[newcomers, np.arange(len(newcomers))]
    return np.column_stack([np.eye(len(ward.classes))[newcomers], *whole_ward, ours])


def _bed_features(ward: Waitlist, scenes: Scenes, pool: str, days_left: Floats) -> Floats:
    """How many of a pool's beds are empty, and how soon the next will be."""
    empty = scenes.empty(ward, pool)
    return np.column_stack(
        [
            empty[:, None] > [0, 1, 2, 4],
            np.log1p(empty.clip(0)),
            np.log1p(np.nan_to_num(_smallest(days_left, NEXT_BEDS))),
            np.nansum(days_left, axis=1) / (ward.pools[pool].beds or 1),
        ]
    )


def _shared_pools(ward: Waitlist) -> list[str]:
    return [pool for pool in ward.pools if len(ward.classes_in(pool)) > 1]


def _smallest(values: Floats, how_many: int) -> Floats:
    """Each row's smallest values in order, and NaN where it has too few."""
    padded = np.hstack([values, np.full((len(values), how_many), np.nan)])
    return np.sort(padded, axis=1)[:, :how_many]


def _filled(patients: Floats | Ints, each: PatientClass) -> Floats:
    """Patients as a share of those who arrive within one deadline."""
    return np.asarray(np.minimum(patients / (1 + each.arrivals_per_day * patience_days(each)), 3))


def patience_days(each: PatientClass) -> float:
    """The mean deadline or, without one, ten mean stays as a yardstick for a long wait."""
    deadline = each.deadline_days
    if isinstance(deadline, Duration):
        return lengths(deadline).mean_days
    return 10 * lengths(each.stay).mean_days if deadline == "none" else deadline

"""Training sets from the compiled ward: what each newcomer found, and what became of them."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.delay.features import Floats, Ints, Scenes, paper_features, patience_days
from agents.delay.obstacles import require_beds_alone
from agents.policy import Progress
from bus_schemas.errors import BadInput
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.kernel.play import Played, play
from twin.kernel.rollouts import horizon_days
from twin.model.lengths import lengths
from twin.model.waitlist_rules import beds_of, next_turn
from twin.state import State

Features = Callable[[Waitlist, Scenes], Floats]


MAX_RUN_DAYS = 3650
MIN_ARRIVALS_PER_DAY, MAX_ARRIVALS_PER_DAY = 0.05, 100
MAX_PAPER_PATIENTS = 12_000
_ROWS_AT_ONCE = 250


class Examples(NamedTuple):
    """One row for each newcomer. `wait_days` means something only for the admitted."""

    inputs: Floats
    patient_class: Ints
    admitted: NDArray[np.bool_]
    wait_days: Floats

    def rows(self, chosen: Ints | NDArray[np.bool_]) -> "Examples":
        inputs, patient_class, admitted, wait_days = self
        return Examples(inputs[chosen], patient_class[chosen], admitted[chosen], wait_days[chosen])


def paper_examples(ward: Waitlist, seed: int, days: int) -> Examples:
    """The paper's training set: one run from empty, without its first and last tenth."""
    _require_patients(ward)
    kept = 0.1 * days, 0.9 * days
    return examples(empty_ward(ward), seed, kept, paper_features, MAX_PAPER_PATIENTS)


def varied_examples(
    ward: Waitlist,
    features: Features,
    runs: int,
    per_run: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Examples:
    """Runs at rates around the ward's own, each from another state and long enough to settle."""
    _require_patients(ward)
    settled = 6 * max(map(patience_days, ward.classes.values()))
    days = min(max(settled, per_run / ward.arrivals_per_day), MAX_RUN_DAYS)
    parts = []
    for _ in progress(range(runs), "Simulating the ward"):
        loads = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.08, len(ward.classes)))
        classes = {
            name: each.model_copy(update={"arrivals_per_day": each.arrivals_per_day * load})
            for (name, each), load in zip(ward.classes.items(), loads, strict=True)
        }
        state = _crowded_ward(ward.model_copy(update={"classes": classes}), rng)
        parts.append(examples(state, int(rng.integers(2**62)), (0, days), features, per_run))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _require_patients(ward: Waitlist) -> None:
    require_beds_alone(ward)
    if not MIN_ARRIVALS_PER_DAY <= ward.arrivals_per_day <= MAX_ARRIVALS_PER_DAY:
        raise BadInput(
            f"waitlist.classes: {ward.arrivals_per_day:g} patients join a day, and training takes "
            f"{MIN_ARRIVALS_PER_DAY:g} to {MAX_ARRIVALS_PER_DAY}; rollouts need no training"
        )


def empty_ward(ward: Waitlist) -> State:
    """The ward alone, so with Poisson arrivals, and with nobody in it."""
    return State(clock=0, site=Site(waitlist=ward))


def _crowded_ward(ward: Waitlist, rng: np.random.Generator) -> State:
    """The ward with any backlog from none to a large one, and its beds nearly or quite full."""
    state, crowding = empty_ward(ward), rng.uniform(0, 1.3)
    for name, each in ward.classes.items():
        days = patience_days(each) * min(1, crowding * rng.uniform(0.5, 1.5))
        listings = rng.poisson(each.arrivals_per_day * days * max(1, crowding))
        for waited in np.sort(rng.uniform(0, days, listings))[::-1]:
            state.waitlist.join(rng.bytes(8).hex(), name, -int(waited * DAY))
    for pool, rules in ward.pools.items():
        names = ward.classes_in(pool)
        for _ in range(rng.binomial(beds_of(rules), min(1, 0.5 + crowding)) if names else 0):
            name = names[rng.integers(len(names))]
            stayed = lengths(ward.classes[name].stay).draw(rng.exponential()) * rng.random()
            admitted = Admitted(unit=ward.unit, patient_class=name)
            state.wards.admit(rng.bytes(8).hex(), admitted, -int(stayed * DAY))
    return state


def examples(
    state: State,
    seed: int,
    days: tuple[float, float],
    features: Features,
    at_most: int,
) -> Examples:
    """Those who join between two days of a run, or a sample of `at_most` of them.

    The run goes on until their fates are known.
    """
    ward = state.site.waitlist
    assert ward
    begins, ends = (state.clock + int(day * DAY) for day in days)
    played = play(state, seed, ends + int(horizon_days(ward) * DAY))
    rows = np.flatnonzero((played.joined > begins) & (played.joined <= ends))
    if len(rows) > at_most:
        rows = np.random.default_rng(seed).choice(rows, at_most, replace=False)
    rows = rows[np.argsort(played.joined[rows], kind="stable")]
    history = _History(state, ward, played, ends)
    batches = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
    return Examples(
        np.concatenate([features(ward, history.scenes(batch)) for batch in batches]),
        played.patient_class[rows],
        played.admitted[rows],
        (played.ended[rows] - played.joined[rows]) / DAY,
    )


class _History:
    """A finished run, which can tell how the ward stood at any instant through `until`."""

    def __init__(self, state: State, ward: Waitlist, played: Played, until: int) -> None:
        self._played = played
        index = {name: position for position, name in enumerate(ward.classes)}
        self._members = {
            name: np.flatnonzero((played.patient_class == position) & (played.joined <= until))
            for name, position in index.items()
        }
        self._beds = np.zeros(len(played.joined), np.int64)
        self._turns: dict[str, tuple[Ints, Ints]] = {}
        for pool in ward.pools:
            names = ward.classes_in(pool)
            ours = np.isin(played.patient_class, [index[name] for name in names])
            stays = np.flatnonzero(ours & played.admitted & (played.ended <= until))
            stays = stays[np.argsort(played.ended[stays], kind="stable")]
            self._beds[stays] = _lowest_free_beds(played.ended[stays], played.discharged[stays])
            by_turn = stays[played.by_turn[stays]]
            first = next_turn(names, state.waitlist.turns.get(pool))
            if ward.pools[pool].hold:  # no class is skipped, and one instant can see several turns
                turns = first + np.arange(len(by_turn) + 1)
            else:
                after = {index[name]: place + 1 for place, name in enumerate(names)}
                turns = np.array([first, *map(after.get, played.patient_class[by_turn])])
            self._turns[pool] = played.ended[by_turn], turns % max(1, len(names))

    def scenes(self, rows: Ints) -> Scenes:
        played = self._played
        at = played.joined[rows]
        waited, stayed, beds = {}, {}, {}
        for name, members in self._members.items():
            waited[name], _ = _days_spent(at, members, played.joined, played.ended)
            admitted = members[played.admitted[members]]
            stayed[name], there = _days_spent(at, admitted, played.ended, played.discharged)
            beds[name] = self._beds[there]
        turns = {
            pool: turns[np.searchsorted(instants, at)]
            for pool, (instants, turns) in self._turns.items()
        }
        return Scenes(played.patient_class[rows], waited, stayed, beds, turns)


def _days_spent(at: Ints, patients: Ints, began: Ints, ended: Ints) -> tuple[Floats, Ints]:
    """For each instant and each patient who is there just before any of them, the days spent."""
    earliest, latest = (at[0], at[-1]) if len(at) else (0, 0)
    there = patients[(began[patients] < latest) & (ended[patients] >= earliest)]
    seconds = at[:, None] - began[there]
    return np.where((seconds > 0) & (ended[there] >= at[:, None]), seconds / DAY, np.nan), there


def _lowest_free_beds(admitted: Ints, discharged: Ints) -> list[int]:
    beds: list[int] = []
    free: list[int] = []
    taken: list[tuple[int, int]] = []
    for begins, ends in zip(admitted.tolist(), discharged.tolist(), strict=True):
        while taken and taken[0][0] <= begins:
            heappush(free, heappop(taken)[1])
        beds.append(heappop(free) if free else len(taken))
        heappush(taken, (ends, beds[-1]))
    return beds

"""Possible futures of one pool of the waitlist ward."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site import Site
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.kernel.compiled import ADMITTED, Floats, Ints, PatientArrays, Runs
from twin.kernel.pools import Endings, patients_of, run_pool
from twin.model.theatre import TheatreDays
from twin.model.waitlist_rules import next_turn, occupants_by_class
from twin.state import State

HORIZON_DAYS = 1825  # for a listing without a fixed deadline


class Futures(NamedTuple):
    """By rollout and listing: whether it ends in a bed, and if so after how many more days."""

    admitted: NDArray[np.bool_]
    days: Floats


class PoolStart(NamedTuple):
    """A pool of a site's waitlist as it stands at `now`, which is all that a rollout needs.

    `turns` has the classes whose turn it may be. With `overdue_stay`, a listing that is past its
    deadline keeps its place. `days` replaces the theatre days that the pool's settings give,
    and `rates` its classes' arrivals a day, with a row for each way in which the days may go.
    """

    site: Site
    pool: str
    now: int
    listings: PatientArrays
    occupants: PatientArrays
    turns: Ints
    overdue_stay: bool
    days: TheatreDays | None = None
    rates: Floats | None = None

    @property
    def ward(self) -> Waitlist:
        assert self.site.waitlist
        return self.site.waitlist

    @property
    def classes(self) -> list[str]:
        return self.ward.classes_in(self.pool)

    def joined_by(self, patient_class: str, instants: Ints) -> "PoolStart":
        """The same pool with more listings at the end of a class."""
        bounds, since, numbers = self.listings
        index = self.classes.index(patient_class)
        end, more = bounds[index + 1], np.arange(len(instants), dtype=np.uint64)
        return self._replace(
            listings=PatientArrays(
                bounds + len(instants) * (np.arange(len(bounds)) > index),
                np.insert(since, end, instants),
                np.insert(numbers, end, ~(more + np.uint64(len(numbers)))),
            )
        )

    def places(self, patient_class: str) -> range:
        """Where a class's listings are among the pool's."""
        index = self.classes.index(patient_class)
        return range(self.listings.bounds[index], self.listings.bounds[index + 1])

    def futures(self, rollouts: int, seed: int, watched: range | None = None) -> Futures:
        """The futures of all who wait, by class and then in order, or of the `watched` ones."""
        ended, outcomes, _ = self.play(rollouts, seed, int(horizon_days(self.ward)), watched)
        return Futures(outcomes >= ADMITTED, (ended - (self.now + 1)) / DAY)

    def play(
        self,
        rollouts: int,
        seed: int,
        days: int,
        watched: range | None = None,
        newcomers: bool = True,
    ) -> Endings:
        """Play for so many days, or until the `watched` listings have ended."""
        watched = range(len(self.listings.since)) if watched is None else watched
        rates = [self.ward.classes[name].arrivals_per_day * newcomers for name in self.classes]
        runs = Runs(
            now=self.now,
            until=self.now + days * DAY,
            known_open=self.now,
            turns=np.resize(self.turns, rollouts),
            keys=np.random.PCG64(seed).random_raw((rollouts, 3)),
            newcomers_per_day=np.array(rates, float),
            overdue_stay=self.overdue_stay,
            first=watched.start,
            last=watched.stop,
        )
        unsure = self.rates if newcomers else None
        return run_pool(
            self.site, self.pool, self.listings, self.occupants, runs, self.days, rates=unsure
        )


def horizon_days(ward: Waitlist) -> float:
    """How far a rollout may go. Whoever is still waiting then counts as not admitted."""
    deadlines = (each.deadline_days for each in ward.classes.values())
    return max([HORIZON_DAYS, *(days + 1 for days in deadlines if isinstance(days, float))])


def start_of(state: State, pool: str) -> PoolStart:
    """A pool of the state's own site, with those who wait for it and those in its beds."""
    ward = state.site.waitlist
    assert ward
    names, in_beds = ward.classes_in(pool), occupants_by_class(state, ward)
    listings = patients_of([state.waitlist.joined(name) for name in names])
    occupants = patients_of([in_beds[name] for name in names])
    last_turn, is_real = state.waitlist.turns.get(pool), state.origin == "real"
    turns = np.array([next_turn(names, last_turn)], np.int64)
    start = PoolStart(state.site, pool, state.clock, listings, occupants, turns, is_real)
    return with_any_turn(start) if is_real and last_turn not in names else start


def with_any_turn(start: PoolStart) -> PoolStart:
    """Real data seldom says whose turn it is, but a bed is only held for an absent class."""
    pool, listings = start.ward.pools[start.pool], start.listings
    waited = np.cumsum([0, *(listings.since < start.now)])
    absent = np.flatnonzero(np.diff(waited[listings.bounds]) == 0)
    is_held = pool.hold and len(start.occupants.since) < (pool.beds or 0)
    turns = absent if is_held and len(absent) else np.arange(len(start.classes))
    return start._replace(turns=turns)

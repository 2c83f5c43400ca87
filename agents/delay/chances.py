"""The chance and time of admission, by playing the ward forward many times.

A simulated ward is played by its site file, which is the truth. For a real list `real_list` says
what to play, or which simple rule to use.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from agents.delay.methods import Floats, Played, percentiles, simple_waits
from agents.delay.obstacles import class_names, fixed_deadline, obstacle, overdue
from agents.delay.real_list import MIN_WAITS, Basis, RealList
from agents.delay.simple_rules import RecentClass, SimpleRule
from bus_schemas.errors import BadInput
from bus_schemas.messages.waitlist import Percentiles
from twin.calendar import DAY
from twin.draws import key_of
from twin.kernel.rollouts import Futures, PoolStart, start_of
from twin.state import State

ROLLOUTS = 400
LEAST_ROLLOUTS = 40
LISTINGS_PLAYED = 400_000  # over all rollouts of a real list: a long one's luck evens out
RECENT_ADMISSIONS = 40
_ROUNDING = np.array([-0.001, 0, 0.001])
PASSED_OVER = "passed over for weeks by those who joined later, so the order does not say when"
OUTLASTED = "has waited longer than nearly all recent patients"


@dataclass(frozen=True)
class Chance:
    """The chance of a bed before the deadline, and the days from now until it if there is one.

    There is no wait if no rollout gave a bed. Where no prediction can be made there is no number
    at all, and `reason` says why. For a real list, `method` names what was used and `basis` says
    in a sentence how that has done. For a newcomer, `recent_wait_days` is the median wait of the
    class's latest admissions.
    """

    p_admit: float | None = None
    wait_days: Percentiles | None = None
    reason: str | None = None
    method: str | None = None
    basis: str | None = None
    recent_wait_days: float | None = None

    @property
    def beside_recent(self) -> str | None:
        """A sentence that sets a newcomer's wait beside the recent one."""
        if (recent := self.recent_wait_days) is None:
            return None
        text = f"Those admitted lately had waited about {recent:.0f} days."
        gap = self.wait_days.p50 - recent if self.wait_days else 0
        if abs(gap) > max(3, 0.1 * recent):
            way = "longer" if gap > 0 else "shorter"
            text += f" They joined the list as it was then; as it stands now, the wait is {way}."
        return text


@dataclass(frozen=True)
class Waiting:
    """Somebody on the list. `place` counts from 1 within the class."""

    subject: str
    patient_class: str
    place: int
    waited_days: float
    chance: Chance


def chances_on_list(state: State, rollouts: int = ROLLOUTS) -> list[Waiting]:
    """Everybody's chance, from one set of rollouts. `BadInput` if there is no waitlist."""
    predictor, listed = _Predictor(state, rollouts, key_of("waits", state.clock)), []
    for name in class_names(state):
        queue = state.waitlist.joined(name)
        chances = predictor.chances(name, range(len(queue)), whole_pool=True) if queue else ()
        for place, ((subject, joined), chance) in enumerate(zip(queue, chances, strict=True), 1):
            reason = overdue(state, name, joined)
            waited = round((state.clock - joined) / DAY, 3)
            listed.append(
                Waiting(subject, name, place, waited, Chance(reason=reason) if reason else chance)
            )
    return listed


def chance_on_joining(
    state: State, patient_class: str, within_days: float | None = None, rollouts: int = ROLLOUTS
) -> Chance:
    """The chance of somebody who would join now: of a bed in time, and within so many days."""
    class_names(state)
    if within_days is not None and not 0 <= within_days < inf:
        raise BadInput(f"within {within_days:g} days: give a number of days, zero or more")
    predictor = _Predictor(state, rollouts, key_of("waits", state.clock), within_days)
    place = len(state.waitlist.queues.get(patient_class, ()))
    (chance,) = predictor.chances(patient_class, range(place, place + 1))
    waits = RecentClass.in_state(state, patient_class).wait_days[-RECENT_ADMISSIONS:]
    if len(waits) < MIN_WAITS or within_days is not None:
        return chance
    return replace(chance, recent_wait_days=round(float(np.median(waits)), 1))


def chance_of_listing(state: State, patient_class: str, subject: str, seed: int) -> Chance:
    """The chance of one patient on the list. Each rollout stops when that listing ends."""
    place = list(state.waitlist.queues[patient_class]).index(subject)
    return _Predictor(state, ROLLOUTS, seed).chances(patient_class, range(place, place + 1))[0]


class _Predictor:
    def __init__(self, state: State, rollouts: int, seed: int, within: float | None = None) -> None:
        self._state, self._rollouts, self._seed = state, rollouts, seed
        self._within = inf if within is None else within
        self._real = RealList(state) if state.origin == "real" else None
        self._pools: dict[tuple[Played, str], tuple[PoolStart, Futures]] = {}

    def chances(self, name: str, places: range, whole_pool: bool = False) -> list[Chance]:
        """For some places in a class's queue, from 0. The one after the last is a newcomer's."""
        state, real = self._state, self._real
        basis = obstacle(state, name, learns=True) or (real.basis(name) if real else Basis("site"))
        if isinstance(basis, str):
            return [Chance(reason=basis)] * len(places)
        joined = [at for _, at in state.waitlist.joined(name)] + [state.clock]
        skipped = real.passed_over(basis.method, name) if real else 0
        chances = [Chance(reason=PASSED_OVER) for place in places if place < skipped]
        places = places[len(chances) :]
        waited = [(state.clock - joined[place]) / DAY for place in places]
        places = range(places.start - skipped, places.stop - skipped)
        match basis.method:
            case _ if not places:
                pass
            case "site" | "shared_pace" | "own_pace" as method:
                futures, longest = self._played(method, name, places, whole_pool)
                chances += [
                    self._chance(basis, name, admitted.mean(), days[admitted], spent, longest)
                    for admitted, days, spent in zip(
                        futures.admitted.T, futures.days.T, waited, strict=True
                    )
                ]
            case rule:
                chances += self._by_rule(rule, basis, name, places, waited)
        said = str(basis)
        return [replace(c, method=basis.method, basis=said) for c in chances] if real else chances

    def _played(
        self, method: Played, name: str, places: range, whole_pool: bool
    ) -> tuple[Futures, float]:
        """The futures of some places, and the longest that the method lets a patient wait."""
        state, real, ward = self._state, self._real, self._state.site.waitlist
        pool = real.models.pool_of(method, name) if real else ward and ward.classes[name].pool
        assert pool
        if (method, pool) in self._pools:
            start, futures = self._pools[method, pool]
        else:
            start = real.start(method, pool) if real else start_of(state, pool)
            if places.stop > len(start.places(name)):
                start = start.joined_by(name, np.array([state.clock]))
            rollouts = self._rollouts
            if method != "site":
                affordable = LISTINGS_PLAYED // len(start.listings.since)
                rollouts = min(rollouts, max(LEAST_ROLLOUTS, affordable))
            watched = None if whole_pool else start.places(name)[places.start : places.stop]
            futures = start.futures(rollouts, self._seed, watched)
        if whole_pool:
            self._pools[method, pool] = start, futures
            own = start.places(name)
            futures = Futures(futures.admitted[:, own], futures.days[:, own])
        return futures, fixed_deadline(start.site, name)

    def _by_rule(
        self, rule: SimpleRule, basis: Basis, name: str, places: range, waited: list[float]
    ) -> Iterator[Chance]:
        """A rule speaks of a newcomer. Whoever is halfway up the queue has half of that to go."""
        assert self._real
        skipped = self._real.passed_over(rule, name)
        waiting = len(self._real.record.classes[name].waiting) - skipped
        recent = RecentClass.in_state(self._state, name, joining=places.stop <= waiting)
        waits, queue = simple_waits(rule, recent), recent.ahead + 1 - skipped
        for place, spent in zip(places, waited, strict=True):
            days = waits * (place + 1) / queue
            if self._real.is_unordered(name):
                days = waits[waits >= spent] - spent
            if len(days) < min(5, len(waits)) or not len(days):
                yield Chance(reason=OUTLASTED)
                continue
            share = recent.admitted_share ** min(1, (days.mean() + 1) / (waits.mean() + 1))
            deadline = fixed_deadline(self._state.site, name)
            yield self._chance(
                basis, name, share, days, spent, deadline if waits.max() <= deadline + 1 else inf
            )

    def _chance(
        self, basis: Basis, name: str, share: float, days: Floats, spent: float, longest: float
    ) -> Chance:
        """From the share who are admitted and their further waits, after `spent` days so far."""
        limit = self._within
        if basis.correction is not None:
            days = basis.corrected(days).clip(max=max(0, longest - spent))
        if basis.method != "site":  # which need not know the site's deadline
            limit = min(limit, fixed_deadline(self._state.site, name) - spent)
        if not len(in_time := days[days <= limit]):
            return Chance(0.0)
        p_admit = round(float(share) * len(in_time) / len(days), 4)
        waits, ward = percentiles(in_time), self._state.site.waitlist
        if ward and basis.method == "site" and ward.admits_daily(ward.classes[name].pool):
            waits = (waits + _ROUNDING).clip(min=0)  # many wait the very same time
        return Chance(p_admit, Percentiles.of(waits))

"""A site's wards as a network: the ways in, the beds that each tries, and the routes onward.

Wards and ways go by their numbers here. The SimPy twin and the compiled kernel both play this.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.layout import WAYS_IN, arrival_plan
from bus_schemas.site.wards import PatientHome, Route, Ward
from twin.calendar import ONE_DAY, instant
from twin.model.lengths import Lengths, lengths
from twin.model.pools import WardPool, Wards, pools_of

EMERGENCY, ELECTIVE, TRANSFERRED = range(3)
HOME = -1  # in place of the next way: the stay ends
NEVER = 2**62
UNLIMITED, CLOSED = 10**9, -(10**9)  # in place of a ward's beds
MAX_WARM_UP_DAYS = 2000
MAX_HOMES = 2000
MAX_MEAN_SPELLS = 200


class Reach(IntEnum):
    """What a ward is to the patients of one way."""

    NONE = 0
    STOP = 1
    OVERFLOW = 2
    OWN = 3


class WayStop(NamedTuple):
    share: float
    units: list[int]
    stay: Lengths


@dataclass(frozen=True)
class Way:
    """One way into a ward or group: as an emergency, as an elective or from another ward.

    `route` is its demand, if it has any. `onward` pairs running totals of shares with the next
    way, and `steps` has the sets of wards that are tried in turn, of which `own` are no overflow.
    """

    home: str
    kind: int
    specialty: str | None
    settings: PatientHome
    route: Route | None
    stay: Lengths
    onward_stay: Lengths
    onward: list[tuple[float, int]]
    waiting_counts: bool
    stops: list[WayStop]
    steps: list[list[int]]
    own: int

    @property
    def ward(self) -> str | None:
        """The home, if it is a ward and not a group."""
        return self.home if isinstance(self.settings, Ward) else None


class WardNetwork:
    """The wards of a site, and the three ways into each of its homes.

    `capacity` has logged changes of beds by ward and day, which overrule the site's.
    """

    def __init__(self, site: Site, capacity: Mapping[str, Mapping[date, int]] | None = None):
        self.site, self.layout, self._capacity = site, site.layout, capacity or {}
        self.units = self.layout.units
        self.unit_numbers = {unit: number for number, unit in enumerate(self.units)}
        self.home_numbers = {name: number for number, name in enumerate(self.layout.homes)}
        if len(self.home_numbers) > MAX_HOMES:
            raise BadInput(f"wards: more than {MAX_HOMES:,} wards and groups have admissions")
        self.ways = [
            self._way(name, kind) for name in self.home_numbers for kind in range(len(WAYS_IN))
        ]
        self._mean_days = self._whole_stays()
        self.escalation_beds = [
            site.wards[unit].escalation_beds if unit in site.wards else 0 for unit in self.units
        ]
        self.escalate_after = int(site.planning.escalate_after_hours * 3600)
        self.reach = np.zeros((len(self.ways), len(self.units)), np.uint8)
        for row, way in zip(self.reach, self.ways, strict=True):
            row[[unit for stop in way.stops for unit in stop.units]] = Reach.STOP
            row[[unit for step in way.steps for unit in step]] = Reach.OVERFLOW
            row[[unit for step in way.steps[: way.own] for unit in step]] = Reach.OWN
        change = site.change
        self.changed_from = instant(change.since, site.zone) if change.since else -NEVER
        self.changed_until = (
            instant(change.through + ONE_DAY, site.zone) if change.through else NEVER
        )

    @cached_property
    def pools(self) -> list[WardPool]:
        return pools_of(self.site, self.units)

    @cached_property
    def sharing(self) -> dict[str, Wards]:
        """For each ward, those that share the caps of a plan's levers with it."""
        parts = (part for pool in self.pools for part in pool.parts)
        return {unit: part for part in parts for unit in part}

    def way_into(self, home: str, kind: int) -> int:
        return len(WAYS_IN) * self.home_numbers[home] + kind

    def beds(self, first: date, days: int) -> NDArray[np.float64]:
        """The beds by day and ward, less escalation beds: 0 if it is closed, NaN if unknown."""
        beds = np.full((days, len(self.units)), np.nan)
        for column, unit in zip(beds.T, self.units, strict=True):
            ward = self.site.wards.get(unit)
            usual = ward.beds if ward else self.site.change.open[unit].beds
            column[:] = np.nan if usual is None else usual
            changes = {**(ward.beds_from if ward else {}), **self._capacity.get(unit, {})}
            for since in sorted(changes):
                column[max(0, (since - first).days) :] = changes[since]
        return np.where(self._shut(first, days), 0, beds)

    def room(self, first: date, days: int) -> NDArray[np.int64]:
        """How many patients each ward takes, by day: its beds, `CLOSED`, or above `UNLIMITED`."""
        beds = self.beds(first, days)
        limited = ~np.isnan(beds) & np.isin(self.units, list(self.layout.grouped))
        room = np.nan_to_num(beds).astype(np.int64) + UNLIMITED * ~limited
        closed = self._shut(first, days) | (room + self.escalation_beds == 0)
        return np.where(closed, CLOSED, room)

    def first_days(self, before: date) -> dict[str, date]:
        """When each home's admissions begin, so that it is full by a day: ten mean stays earlier.

        Wards that affect each other begin together.
        """
        spans = dict.fromkeys(self.home_numbers, 0)
        for way, mean in zip(self.ways, self._mean_days, strict=True):
            if way.route:
                days = int(10 * (mean + max(0, self.site.change.stay_days))) + 7
                spans[way.home] = max(spans[way.home], min(days, MAX_WARM_UP_DAYS))
        if self.layout.members or self.site.push_back or any(way.onward for way in self.ways):
            spans = dict.fromkeys(spans, max(spans.values(), default=0))
        return {home: before - timedelta(days) for home, days in spans.items()}

    def _whole_stays(self) -> list[float]:
        """Each way's mean days from there to home, leaving aside waits."""
        moves = np.zeros((len(self.ways), len(self.home_numbers)))
        for row, way in zip(moves, self.ways, strict=True):
            for (before, _), (total, to) in pairwise([(0.0, HOME), *way.onward]):
                row[to // len(WAYS_IN)] = total - before
        spells = np.array(
            [
                (1 - onward) * way.stay.mean_days + onward * way.onward_stay.mean_days
                for way, onward in zip(self.ways, moves.sum(1), strict=True)
            ]
        )
        later = slice(TRANSFERRED, None, len(WAYS_IN))
        each = np.column_stack([spells, np.ones(len(spells))])
        # Each ward sends to few others, and a dense solution would grow with the cube of them all.
        rest = splu(csc_array(np.eye(len(self.home_numbers)) - moves[later])).solve(each[later])
        days, counts = (each + csc_array(moves) @ rest).T
        for way, count in zip(self.ways, counts, strict=True):
            if count > MAX_MEAN_SPELLS:
                raise BadInput(
                    f"{'wards' if way.ward else 'groups'}.{way.home}.{WAYS_IN[way.kind]}.next: "
                    f"its patients move {count:,.0f} times on average before they go home, "
                    f"and the limit is {MAX_MEAN_SPELLS}: lower the shares"
                )
        return list(days)

    def _shut(self, first: date, days: int) -> NDArray[np.bool_]:
        change = self.site.change
        holds = np.array([change.holds_on(first + timedelta(day)) for day in range(days)], bool)
        closes, opens = np.isin(self.units, change.close), np.isin(self.units, list(change.open))
        return np.where(holds[:, None], closes, opens)

    def _way(self, name: str, kind: int) -> Way:
        home, layout = self.layout.homes[name], self.layout
        route = (home.emergency, home.elective, None)[kind]
        plan = route or (home.emergency or home.elective if kind != TRANSFERRED else None)
        stops, spell = plan.via if plan else (), plan or arrival_plan(home)
        steps, own = layout.choices(name, kind == ELECTIVE)
        targets = [self.way_into(to, TRANSFERRED) for to in spell.next]
        return Way(
            home=name,
            kind=kind,
            specialty=layout.group_of(name),
            settings=home,
            route=route,
            stay=lengths(spell.stay),
            onward_stay=lengths(spell.onward_stay or spell.stay),
            onward=list(zip(accumulate(spell.next.values()), targets, strict=True)),
            waiting_counts=spell.waiting_counts,
            stops=[
                WayStop(stop.share, self._numbers(layout.wards_of([stop.unit])), lengths(stop.stay))
                for stop in stops
            ],
            steps=[self._numbers(step) for step in steps],
            own=own,
        )

    def _numbers(self, units: list[str]) -> list[int]:
        return [self.unit_numbers[unit] for unit in units]

"""How a site's wards connect: its groups, the order in which beds are tried, and their checks."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches

from bus_schemas.site.demand import WhatIf
from bus_schemas.site.wards import Group, PatientHome, SpellPlan, Ward

WAYS_IN = ("emergency", "elective", "transferred")


class WardLayout:
    """The wards and groups of a site, with the wards that its `[change]` opens.

    `units` lists the wards, `members` gives each group's, and `homes` has every ward and group
    with patients of its own. In a list of places, a name that a group and a ward share means the
    group.
    """

    def __init__(
        self, wards: Mapping[str, Ward], groups: Mapping[str, Group], change: WhatIf
    ) -> None:
        self._wards, self._groups, self._change = wards, groups, change
        self.units = [*wards, *change.open]
        self.members: dict[str, list[str]] = {name: [] for name in groups}
        for unit, ward in wards.items():
            if ward.group:
                self.members.setdefault(ward.group, []).append(unit)
        for name, group in groups.items():
            self.members[name] = self._with_new([*self.members[name], *group.wards])
        for name in self.members.keys() - groups.keys():
            self.members[name] = self._with_new(self.members[name])
        self.grouped = {unit for units in self.members.values() for unit in units}
        self.homes: dict[str, PatientHome] = {
            name: home for name, home in (*wards.items(), *groups.items()) if home.has_patients
        }

    def wards_of(self, places: Iterable[str]) -> list[str]:
        """The wards that some names of groups and wards stand for."""
        return self._with_new(unit for name in places for unit in self.members.get(name, [name]))

    def group_of(self, home: str) -> str | None:
        """The group of a ward, or the name itself if it is a group's."""
        if home not in self._wards or isinstance(self.homes.get(home), Group):
            return home if home in self.members else None
        sharing = (name for name, group in self._groups.items() if home in group.wards)
        return self._wards[home].group or next(sharing, None)

    def choices(self, home: str, elective: bool = False) -> tuple[list[list[str]], int]:
        """The sets of wards that a home's patients try in turn, and how many sets are their own."""
        name = self.group_of(home)
        steps = [self._with_new([home])] if isinstance(self.homes.get(home), Ward) else []
        steps += [self.members[name]] if name else []
        own, group = len(steps), self._groups.get(name or "")
        if group:
            allowed = group.overflow[: group.elective_overflow_steps if elective else None]
            steps += [self.wards_of(places) for places in allowed]
        return steps, own

    def is_outlier(self, unit: str, specialty: str | None) -> bool:
        """Whether a patient of that group lies outside it, and at none of its stops."""
        members = self.members.get(specialty or "")
        if specialty is None or members is None or unit in members:
            return False
        homes = [self.homes[name] for name in (specialty, *members) if name in self.homes]
        routes = [route for home in homes for route in (home.emergency, home.elective) if route]
        stops = [stop.unit for route in routes for stop in route.via]
        return unit not in self.wards_of(stops)

    def check(self) -> None:
        """Raise `ValueError`, naming the key, at the first thing that cannot be played."""
        self._check_names()
        self._check_routes_end()
        closed = set(self._change.close)
        for name in self.homes if closed else ():
            if all(unit in closed for step in self.choices(name)[0] for unit in step):
                raise ValueError(
                    f"change.close: the patients of '{name}' have nowhere to go: "
                    "put its wards in a group with others, or give its group an overflow"
                )

    def _with_new(self, units: Iterable[str]) -> list[str]:
        found = dict.fromkeys(units)
        new = [name for name, ward in self._change.open.items() if ward.like in found]
        return [*found, *(name for name in new if name not in found)]

    def _plans(self) -> Iterator[tuple[str, SpellPlan]]:
        for name, home in self.homes.items():
            for way in WAYS_IN:
                if plan := getattr(home, way):
                    yield f"{'wards' if isinstance(home, Ward) else 'groups'}.{name}.{way}", plan

    def _check_names(self) -> None:
        places = {*self._wards, *self.members}
        _require("change.close", self._change.close, self._wards, "a ward")
        for name, new in self._change.open.items():
            _require(f"change.open.{name}.like", [new.like], self._wards, "a ward")
            if name in places:
                raise ValueError(f"change.open.{name}: a ward or group has this name already")
        for name, group in self._groups.items():
            _require(f"groups.{name}.wards", group.wards, self._wards, "a ward")
            for step in group.overflow:
                _require(f"groups.{name}.overflow", step, places, "a group or a ward")
            if not self.members[name]:
                raise ValueError(f'groups.{name}: it has no ward; give one group = "{name}"')
            if group.has_patients and name in self._wards and self._wards[name].has_patients:
                raise ValueError(f"groups.{name}: a ward with admissions has this name; rename one")
        for key, plan in self._plans():
            stops = [stop.unit for stop in getattr(plan, "via", ())]
            _require(f"{key}.via", stops, places, "a group or a ward")
            _require(f"{key}.next", plan.next, places, "a group or a ward")
            if idle := [name for name in plan.next if name not in self.homes]:
                raise ValueError(f"{key}.next: '{idle[0]}' has no stay; add its transferred table")

    def _check_routes_end(self) -> None:
        onward = {name: arrival_plan(home).next for name, home in self.homes.items()}
        endless = {name for name, shares in onward.items() if sum(shares.values()) > 1 - 1e-6}
        while ending := {
            name
            for name in endless
            if any(share and to not in endless for to, share in onward[name].items())
        }:
            endless -= ending
        for key, plan in self._plans() if endless else ():
            if trapped := [to for to, share in plan.next.items() if share and to in endless]:
                raise ValueError(
                    f"{key}.next: nobody who moves to '{trapped[0]}' ever goes home; "
                    "let the shares of some ward on that route add up to less than 1"
                )


def arrival_plan(home: PatientHome) -> SpellPlan:
    """The stay and onward routes of those who come to a home from another."""
    plan = home.transferred or home.emergency or home.elective
    assert plan is not None, "a home has patients"
    return plan


def _require(key: str, names: Iterable[str], known: Iterable[str], what: str) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, list(known), n=1)
            fix = f"did you mean '{close[0]}'?" if close else f"use {', '.join(sorted(known)[:30])}"
            raise ValueError(f"{key}: '{name}' is not {what}; {fix}")

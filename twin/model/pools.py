"""Which wards can lend each other beds."""

from collections.abc import Sequence
from dataclasses import dataclass

from bus_schemas.site import Site

Wards = tuple[str, ...]


@dataclass(frozen=True)
class WardPool:
    """Wards that share patients or overflow into each other, however indirectly.

    `groups` divides them, so a ward of several groups is under one. A ward without a group is a
    pool with no groups. `assumed` says that a fit only guessed at one of them.
    """

    units: Wards
    groups: dict[str, Wards]
    assumed: bool = False

    @property
    def is_known(self) -> bool:
        """Whether the site says, and does not only guess, where these wards' patients may lie."""
        return bool(self.groups) and not self.assumed

    @property
    def parts(self) -> list[Wards]:
        """The sets of wards that share the caps of the levers."""
        return list(self.groups.values()) or [self.units]


def pools_of(site: Site, units: Sequence[str]) -> list[WardPool]:
    """The pools of some wards, in the order of their first wards."""
    layout, linked = site.layout, {unit: {unit} for unit in units}
    group_of = {unit: name for name in reversed(layout.members) for unit in layout.members[name]}
    group_of |= {unit: ward.group for unit, ward in site.wards.items() if ward.group}
    for name in layout.members:
        steps = site.groups[name].overflow if name in site.groups else ()
        reached = layout.wards_of([name, *(place for step in steps for place in step)])
        joined = {other for unit in reached for other in linked.get(unit, ())}
        linked |= dict.fromkeys(joined, joined)

    pools = []
    for wards in dict.fromkeys(tuple(u for u in units if u in linked[unit]) for unit in units):
        names = dict.fromkeys(group_of[unit] for unit in wards if unit in group_of)
        groups = {name: tuple(u for u in wards if group_of.get(u) == name) for name in names}
        if groups:  # a ward that only takes overflow stands for itself
            taken = {*group_of, *names}
            groups |= {unit: (unit,) for unit in wards if unit not in taken}
        assumed = any(site.groups[name].assumed for name in names if name in site.groups)
        pools.append(WardPool(wards, groups, assumed))
    return pools

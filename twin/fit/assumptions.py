"""What a fit only assumed, in the words that go beside any result that rests on it."""

from collections.abc import Iterable

from bus_schemas.site import Site


def assumptions(site: Site) -> list[str]:
    """A sentence on each group that is marked as assumed."""
    return [
        f"The group '{name}' is assumed, not seen: {listed(site.layout.members[name])} are taken "
        "to lend each other beds. A specialty column, or [groups] in a site file, would settle it."
        for name, group in site.groups.items()
        if group.assumed
    ]


def listed(names: Iterable[str], most: int = 4) -> str:
    """Names in a sentence, with a count in place of those past the first few."""
    each = list(names)
    if len(each) > most + 1:
        each[most:] = [f"{len(each) - most} more"]
    return " and ".join(filter(None, [", ".join(each[:-1]), *each[-1:]]))

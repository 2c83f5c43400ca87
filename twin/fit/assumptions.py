"""What a fit only assumed, in the words that go beside any result that rests on it."""

from bus_schemas.site import Site
from twin.phrases import listed


def assumptions(site: Site) -> list[str]:
    """A sentence on each group that is marked as assumed."""
    return [
        f"The group '{name}' is assumed, not seen: {listed(site.layout.members[name])} are taken "
        "to lend each other beds. A specialty column, or [groups] in a site file, would settle it."
        for name, group in site.groups.items()
        if group.assumed
    ]

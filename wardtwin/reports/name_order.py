"""The order in which people expect names with numbers in them."""

import re


def natural_key(name: str) -> list[str | int]:
    """A sorting key under which "Ward 2" comes before "Ward 10", whatever the letter case."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]

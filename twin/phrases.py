"""Pieces of the sentences that forecasts, fits and plans are told in."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names as "a, b and c". A long list gives the first `most`, and how many more there are."""
    each = list(names)
    if len(each) > most + 1:
        each[most:] = [f"{len(each) - most:,} more"]
    return " and ".join(filter(None, [", ".join(each[:-1]), *each[-1:]]))

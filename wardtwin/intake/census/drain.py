"""How long the beds take to drain, which is how many last days a table of discharges lacks."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate, count

from wardtwin.intake.census.coverage import UNSEEN_SHARE


def bounded(lengths: Mapping[int, int]) -> Counter[int]:
    """How many stays had each length, with none over three times the 99th percentile.

    The rare patient who stays for years says little about how many are in a bed now.
    """
    nights = sorted(lengths)
    ranks = list(accumulate(lengths[each] for each in nights))
    longest = 3 * nights[bisect_right(ranks, int(0.99 * (ranks[-1] - 1)))]
    counts = Counter[int]()
    for each in nights:
        counts[min(each, longest)] += lengths[each]
    return counts


def days_to_drain(lengths: Mapping[int, int]) -> int:
    """The days that it takes 99% of a usual census to leave, given how many stays last how long."""

    def nights_past(days: int) -> int:
        return sum(max(0, length - days) * stays for length, stays in lengths.items())

    allowed = UNSEEN_SHARE * nights_past(0)
    return next(days for days in count(1) if nights_past(days) <= allowed)

"""Returns to a ward from a place whose time lies within the ward's, as an hour in X-ray does."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bus_schemas.messages.facts import Placement


def returns_in(periods: Sequence[tuple[int, float | None]]) -> Iterator[tuple[int, int]]:
    """Each instant at which a period ends within an earlier one, and the position of that one.

    `periods` are in the order of their starts. One with no end lasts until the next begins, and one
    that is known to go on ends at infinity.
    """
    around: list[tuple[int, float]] = []
    for index, (_, left) in enumerate(periods):
        if left is None:
            continue
        around.append((index, left))
        following = periods[index + 1][0] if index + 1 < len(periods) else math.inf
        while around and (at := around[-1][1]) < following:
            while around and around[-1][1] <= at:
                around.pop()
            if around:
                yield int(at), around[-1][0]


def with_returns(rows: list[Placement]) -> list[Placement]:
    """A table's transfers, with a further row for each return.

    A row with no end may merely lack it. So it is returned to only from places whose other rows
    mostly lie within a row that has its end.
    """
    visits: defaultdict[str, list[Placement]] = defaultdict(list)
    for row in rows:
        visits[row.visit].append(row)
    overlapping = [own for own in visits.values() if len(own) > 1 and _overlap(own)]
    if not overlapping:
        return rows
    for own in overlapping:
        own.sort(key=lambda row: (row.entered, row.left is None, -(row.left or 0)))
    side_trips, added, replaced = _side_trips(rows, overlapping), [], set()
    for own in overlapping:
        periods: list[tuple[int, float | None]] = [(row.entered, row.left) for row in own]
        for index in reversed(range(len(own))):
            if own[index].left is None:
                periods[index] = own[index].entered, math.inf
            if own[index].left is None or own[index].location not in side_trips:
                break
        for at, index in returns_in(periods):
            added.append(own[index]._replace(entered=at))
            if own[index + 1].entered == own[index].entered:  # the shorter one came first
                replaced.add(own[index])
    return [row for row in rows if row not in replaced] + added if replaced else rows + added


def _overlap(rows: list[Placement]) -> bool:
    """Whether a row of one visit has not ended when the next begins. It sorts them by start."""
    rows.sort(key=lambda row: row.entered)
    return any(row.left is None or row.left > then.entered for row, then in pairwise(rows))


def _side_trips(rows: list[Placement], overlapping: list[list[Placement]]) -> set[str]:
    """The locations that mostly lie within another row. Those after an open row tell nothing."""
    within, unknown = Counter[str](), Counter[str]()
    for own in overlapping:
        latest, is_open = -math.inf, False
        for row in own:
            if row.left is not None and row.left < latest:
                within[row.location] += 1
            elif is_open or row.left is None:
                unknown[row.location] += 1
            latest, is_open = max(latest, row.left or latest), is_open or row.left is None
    counts = Counter(row.location for row in rows) - unknown
    return {name for name, count in within.items() if 2 * count > counts[name]}

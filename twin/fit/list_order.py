"""What a list's past shows of its order: notice, precedence, and who goes out of turn."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.calendar import DAY
from twin.fit.list_record import OPEN, ClassRecord, Ints

MAX_NOTICE_DAYS = 56  # a longer shortest wait is a queue
RECENT_DAYS = 91
AHEAD_OF_ALL = 0.1  # of the slowest class's time in the queue
WEEKEND_DAYS = 3
BEHIND_DAYS = 3650.0  # a target that puts a class behind every other
MIN_QUEUE = 10
NEAR_THE_HEAD = 0.15  # of the queue: booking lists are never in perfect order
JUDGED_ADMISSIONS = 300


class ClassOrder(NamedTuple):
    """A pool's rule, and for each class, in order of precedence, a target to the same effect."""

    rule: Literal["first_come", "priority", "targets"]
    target_days: dict[str, float]


def notices(waits: Mapping[str, Ints]) -> dict[str, int]:
    """Each class's days of notice, from its waits in whole days and in order of admission.

    It is the shortest wait, if that has stayed the same. A class whose shortest wait is long, or
    moves with its queue, gets the least notice of the others.
    """
    found = {}
    for name, days in waits.items():
        if len(days) >= 2:
            early, late = (np.sort(half)[len(half) // 40] for half in np.array_split(days, 2))
            if abs(early - late) <= 2 and late <= MAX_NOTICE_DAYS:
                found[name] = int(min(early, late))
    least = min(found.values(), default=0)
    return {
        name: found.get(name, min(least, int(days.min(initial=least))))
        for name, days in waits.items()
    }


def class_order(
    classes: Mapping[str, ClassRecord], notice: Mapping[str, int], now: int
) -> ClassOrder:
    """Which class goes first.

    A class that hardly queues while another does, and at times not at all, has priority. Where
    several queue, their waits differ by as much as their targets.
    """
    recent = {name: _recent_waits(each, now) for name, each in classes.items()}
    waits = {n: float(w[len(w) // 4 : len(w) - len(w) // 4].mean()) for n, w in recent.items()}
    unserved = [name for name, each in classes.items() if not each.admitted.any()]
    waits |= dict.fromkeys(unserved, max(waits.values()))
    queued = {name: max(0.0, waits[name] - notice[name]) for name in classes}
    longest = max(waits.values())
    if longest - min(waits.values()) <= max(3, 0.05 * longest):
        return ClassOrder("first_come", dict.fromkeys(classes, 0.0))
    slowest = max(queued.values())
    first = [
        name
        for name, own in recent.items()
        if queued[name] < AHEAD_OF_ALL * slowest
        and own[len(own) // 10] <= notice[name] + WEEKEND_DAYS
    ]
    rest = sorted(classes.keys() - first, key=lambda name: (waits[name], name))
    behind = BEHIND_DAYS if first else 0.0
    targets = {name: round(waits[name]) + 0.0 for name in sorted(first, key=waits.__getitem__)}
    targets |= {name: round(waits[name]) + behind for name in rest}
    return ClassOrder("priority" if len(rest) == 1 else "targets", targets)


def out_of_turn(listings: ClassRecord, notice_days: int) -> tuple[int, int]:
    """How many of a class's latest admissions came from well down its queue, and of how many.

    An admission out of turn falls anywhere in the queue, so `NEAR_THE_HEAD` of them are missed.
    """
    joined, ended = (times[-JUDGED_ADMISSIONS:, None] for times in listings.admissions)
    if not len(joined):
        return 0, 0
    others = listings.ended > ended[0, 0]
    others[np.flatnonzero(listings.ended == OPEN)[: listings.passed_over]] = False
    waiting = listings.ended[others] > ended + DAY // 2
    waiting &= listings.joined[others] <= ended - notice_days * DAY
    ahead, queue = (waiting & (listings.joined[others] < joined)).sum(axis=1), waiting.sum(axis=1)
    is_far = ahead > np.maximum(2, NEAR_THE_HEAD * queue)
    return int(is_far[queue >= MIN_QUEUE].sum()), int((queue >= MIN_QUEUE).sum())


def _recent_waits(listings: ClassRecord, now: int) -> NDArray[np.float64]:
    """Recent waits in days, shortest first or, with no admission, the longest so far."""
    joined, ended = listings.admissions
    if not len(joined):
        return np.array([(now - listings.waiting.min(initial=now)) / DAY])
    count = max(5, int((ended > now - RECENT_DAYS * DAY).sum()))
    return np.asarray(np.sort((ended - joined)[-count:]) / DAY)

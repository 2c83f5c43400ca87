"""Whether a hospital's data gives times of day, or dates alone."""

from datetime import time
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike

from twin.calendar import local_time

DATES_ONLY_SHARE = 0.5


def is_bare_date(at: int, zone: ZoneInfo) -> bool:
    """A date alone is logged as its noon, and some systems write it as its midnight."""
    return local_time(at, zone).time() in (time(), time(12))


def have_times(instants: ArrayLike, zone: ZoneInfo) -> bool:
    """Whether most of the latest of some instants have a time of day. False if there are none."""
    latest = np.sort(instants)[-200:].tolist()
    return sum(is_bare_date(at, zone) for at in latest) < DATES_ONLY_SHARE * len(latest)

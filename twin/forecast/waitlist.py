"""Those who come from the waitlist: as many as it has, and as there are beds for."""

import numpy as np

from twin.forecast.averages import WEEK, Floats, Ints, or_zero, ratio, running_mean
from twin.forecast.days import NIGHTS, ForecastClock, LikeDays

LEVEL_DAYS = 60
LASTING = 0.9  # the share of a departure from that level which is left after a day


def list_allows(usual: Floats, waiting: tuple[Ints, Ints], clock: ForecastClock) -> Floats:
    """The share of the usual admissions that the waitlist can supply, by origin and night ahead."""
    joined, left = (np.searchsorted(each, clock.origins) for each in waiting)
    if not joined[-1]:
        return np.ones(usual.shape[:2])
    joining = (joined[-1] - joined[0]) / (np.count_nonzero(joined[:-1]) or 1)
    supply = (joined - left)[:, None] + joining * np.arange(1, NIGHTS + 1)
    taken = np.diff(np.minimum(usual.sum(2).cumsum(1), supply), prepend=0)
    return ratio(taken, usual.sum(2), 1)


def from_the_list(
    counts: Floats,
    nights: Floats,
    listed: Floats,
    everyone: Floats,
    waiting: tuple[Ints, Ints],
    clock: ForecastClock,
    days: LikeDays,
) -> Floats:
    """How many more or fewer than the usual `listed` come, because the list fills the free beds.

    While a week's patients wait, a ward that is mostly fed by the list returns to its recent
    level, however many leave. `listed` and `everyone` are today's arrivals by night and unit.
    """
    joined, left = (np.searchsorted(each, clock.origins[-1]) for each in waiting)
    weekly = listed[:WEEK].sum(0)
    is_fed = (weekly > everyone[:WEEK].sum(0) / 2) & (joined - left > weekly.sum())
    covered = np.vstack([days.covered, np.ones(counts.shape[1], bool)])
    level = or_zero(running_mean(np.where(covered, counts, np.nan), LEVEL_DAYS))[:, None]
    filled = level + (counts[:, None] - level) * LASTING ** np.arange(1, WEEK + 1)[:, None]
    return np.asarray((filled - nights) * is_fed)

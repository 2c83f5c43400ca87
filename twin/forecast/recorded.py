"""What staff have recorded as done today, as far as the data does not show it yet."""

import numpy as np

from twin.forecast.averages import WEEK, Floats
from twin.forecast.days import ForecastClock
from twin.history import Past
from twin.history.episodes import NEVER
from twin.history.responses import Responses


def recorded_relief(
    responses: Responses,
    at: int,
    past: Past,
    units: list[str],
    retention: Floats,
    clock: ForecastClock,
) -> Floats:
    """By night ahead and unit, the beds that the responses to today's earlier plans will free.

    The data does not say which patients a response means. So that none counts twice, whoever has
    left the ward since the plan is taken for one of them, and so is any booking for today that has
    been moved or cancelled since. Moves between wards free no bed, and are left to the data.
    """
    midnight, tonight = clock.midnights[clock.today : clock.today + 2]
    relief = np.zeros((WEEK, len(units)))
    today = [each for each in responses.values() if midnight <= each.plan.timestamp() < at]
    for unit in {each.unit for each in today if each.done} & set(units):
        own = [each for each in today if each.unit == unit and each.done]
        since = min(each.plan.timestamp() for each in own)
        early, away, put_off = (
            sum(each.done for each in own if each.lever == lever)
            for lever in ("early_discharges", "transfers", "postponements")
        )
        spells, listed, logged = past.spells, past.bookings, past.postponements
        left = (spells.unit == unit) & (since <= spells.ended) & (spells.ended < NEVER)
        gone = int((left & ~spells.moved).sum())
        dropped = (
            (midnight <= listed.planned) & (listed.planned < tonight) & (listed.ended >= since)
        )
        dropped &= ~np.isin(listed.outcome, ("", "admitted")) & np.isin(listed.unit, (unit, ""))
        moved = int(max(dropped.sum(), ((logged.unit == unit) & (logged.began >= since)).sum()))
        column, lasting = units.index(unit), max(0, away - gone) + max(0, put_off - moved)
        relief[:, column] = lasting * retention[column] ** np.arange(WEEK)
        relief[0, column] += max(0, early - max(0, gone - away))
    return relief

"""The next 24 hours: the usual comings and goings, bent to meet the forecast of each midnight."""

from dataclasses import dataclass

import numpy as np

from twin.forecast.arrivals import HOUR, HOURS
from twin.forecast.averages import Floats, Ints, ratio
from twin.forecast.blend import MIN_SD
from twin.forecast.days import ForecastClock
from twin.forecast.nights import Nights


@dataclass(frozen=True)
class Hours:
    """By hour and unit. Each hour ends at one of the `instants`."""

    instants: Ints
    mean: Floats
    sd: Floats
    came: Floats
    left: Floats


def hours_of(
    nights: Nights, flows: tuple[Floats, Floats] | None, clock: ForecastClock, at: int
) -> Hours:
    """`flows` are those expected to come and to leave, by hour of the clock since midnight.

    Without them the census runs straight from one midnight to the next. An hour's variance lies
    between those of its midnights, plus that of not knowing when each patient moves.
    """
    midnights = clock.midnights[clock.today : clock.today + 3]
    start, instants = nights.now, midnights[0] + HOUR * np.arange(1, HOURS + 3)
    variances = np.vstack([np.zeros(len(start)), nights.sd[:2] ** 2])
    days = []
    for day in range(2):
        length = (midnights[day + 1] - midnights[day]) // HOUR
        hours = (
            24 * day + np.arange(length) * 24 // length
        )  # a change of the clocks drops or repeats one
        ins, outs = (each[hours] for each in flows or np.zeros((2, HOURS, len(start))))
        is_ahead = midnights[day] + HOUR * np.arange(1, length + 1) > clock.origins[-1]
        activity = ins + outs + 1e-9 * is_ahead[:, None]
        # As many leave as it takes to meet the midnight, and if none do, more must come.
        leaving = start + ins.sum(0) - nights.mean[day]
        outs = np.maximum(leaving, 0) * _shares(outs + 1e-9 * activity)
        ins = ins + np.maximum(-leaving, 0) * _shares(activity)
        done = _shares(activity).cumsum(0).clip(0, 1)
        variance = variances[day] + done * (variances[day + 1] - variances[day])
        variance += activity.sum(0) * done * (1 - done)
        days.append((start + (ins - outs).cumsum(0), np.sqrt(variance).clip(MIN_SD), ins, outs))
        start = nights.mean[day]
    mean, sd, ins, outs = (np.vstack(each) for each in zip(*days, strict=True))
    shown = np.flatnonzero(instants[: len(mean)] > at)[:24]
    return Hours(instants[shown], mean[shown].clip(0), sd[shown], ins[shown], outs[shown])


def _shares(values: Floats) -> Floats:
    return ratio(values, values.sum(0), 0)

"""Forecasts from who is in the beds: those who stay on, plus those who will come."""

import numpy as np

from agents.planner.series import WEEK, Floats, Ints, ratio, running_mean

ARRIVAL_MEMORY_DAYS = (7, 60)


def from_occupants(by_nights: Floats) -> Floats:
    """Like a model of `series`, from each day's occupants by the nights that they have spent.

    The chance of leaving is a factor for the night times one for the weekday. Transfers into a
    unit count against it, so it can be negative.
    """
    weekday = np.arange(len(by_nights)) % WEEK
    pairs = ~np.isnan(by_nights[:-1, 0] + by_nights[1:, 0])
    before, after, on = by_nights[:-1][pairs], by_nights[1:][pairs], weekday[1:][pairs]
    could_stay = _a_night_on(before)[:, 1:]
    left = could_stay - after[:, 1:]
    overall = left.sum() / max(could_stay.sum(), 1)
    by_night = (left.sum(0) + 10 * overall) / (could_stay.sum(0) + 10)  # few reach some nights
    by_night = np.append(by_night, by_night[-1])
    by_day = ratio(_sums(on, left.sum(1)), _sums(on, before @ by_night), 1)
    stays = np.clip(1 - by_day[:, None] * by_night, 0, 2)

    first_nights = by_nights[:, 0]
    known = ~np.isnan(first_nights)
    usual = ratio(_sums(weekday[known], first_nights[known]), _sums(weekday, known * 1.0), 0)
    due = np.where(known, usual[weekday], np.nan)
    pace = np.mean(
        [
            ratio(running_mean(first_nights, days), running_mean(due, days), 1)
            for days in ARRIVAL_MEMORY_DAYS
        ],
        axis=0,
    )

    occupants, nights = by_nights, []
    for _ in range(WEEK):
        weekday = (weekday + 1) % WEEK
        occupants = _a_night_on(occupants * stays[weekday])
        occupants[:, 0] = pace * usual[weekday]
        nights.append(occupants.sum(1))
    return np.column_stack(nights)


def _a_night_on(by_nights: Floats) -> Floats:
    later = np.zeros_like(by_nights)
    later[:, 1:] = by_nights[:, :-1]
    later[:, -1] += by_nights[:, -1]
    return later


def _sums(weekdays: Ints, values: Floats) -> Floats:
    return np.bincount(weekdays, values, WEEK).astype(float)

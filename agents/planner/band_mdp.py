"""Clissold's Markov decision process on four bands of occupancy, in the order of the paper.

Matrices are indexed by the weekday of the census that they start from, Monday first.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce

import numpy as np

from twin.forecast.averages import WEEK, Floats, Ints, ratio
from twin.forecast.bands import BANDS, HIGH, band_of, band_starts, without_christmas
from twin.forecast.levels import NoForecast

REMOVALS = np.arange(0, 21, 4)

# A reconstruction: these constants give the curves that the paper describes in words.
CALM_REWARD = 0.1
GROWTH = 0.02
PEAK_REMOVALS = (9.7, 13.8)  # in the high and the very high band
COST_SCALES = (46.0, 25.5)
IDLE_PENALTIES = (0.05, 0.06)


@dataclass(frozen=True)
class Transitions:
    """Each observed step from one midnight to the next, and the bands of the whole series."""

    weekday: Ints
    before: Ints
    after: Ints
    starts: Floats


def observe(census: Floats, last: date, capacity: float | None = None) -> Transitions:
    """The steps of a series that ends on `last`. No step crosses a gap or Christmas week."""
    census = without_christmas(census, last).round()
    weekday = (last.weekday() + np.arange(1 - len(census), 1)) % WEEK
    seen = ~np.isnan(census[:-1] + census[1:])
    if len(np.unique(weekday[:-1][seen])) < WEEK:
        raise NoForecast("the paper's model needs censuses of consecutive days, on every weekday")
    before, after = census[:-1][seen].astype(int), census[1:][seen].astype(int)
    return Transitions(weekday[:-1][seen], before, after, band_starts(census, capacity))


def daily_matrices(steps: Transitions) -> Floats:
    """Section 2.3. A band that a weekday never saw borrows the row of the nearest that it did."""
    return _pooled(steps, np.array([0])).squeeze(0)


def weekly_matrices(daily: Floats) -> Floats:
    """Section 2.4: from each weekday to the same day of the next week."""
    return np.array([reduce(np.matmul, np.roll(daily, -day, axis=0)) for day in range(WEEK)])


def steady_states(daily: Floats) -> Floats:
    """Section 2.5: each weekday's long-run share of the bands."""
    bands = len(BANDS)
    sums_to_one = np.append(np.zeros(bands), 1)
    return np.array(
        [
            np.linalg.lstsq(np.vstack([week.T - np.eye(bands), np.ones(bands)]), sums_to_one)[0]
            for week in weekly_matrices(daily)
        ]
    ).clip(0, 1)


def band_shares(steps: Transitions, starts: Floats) -> Floats:
    """How often each weekday was in each band."""
    counts = np.zeros((WEEK, len(BANDS)))
    np.add.at(counts, (steps.weekday, band_of(steps.before, starts)), 1)
    return ratio(counts, counts.sum(1, keepdims=True))


def validation_index(census: Floats, last: date) -> Floats:
    """Section 2.6: the steady states of the first two thirds against the last third's shares.

    A band that the steady state never reaches has no relative gap, and is left out of the mean.
    """
    held_out = len(census) // 3
    fitted = observe(census[:-held_out], last - timedelta(held_out))
    steady = steady_states(daily_matrices(fitted)).round(9)
    observed = band_shares(observe(census[-held_out:], last), fitted.starts)
    index: Floats = np.nanmean(ratio(observed - steady, steady) ** 2, axis=1)
    return index


def rewards() -> Floats:
    """Section 3.1, by band and action: a linear benefit less an exponential cost.

    Low and medium allow no removal.
    """
    table = np.full((len(BANDS), len(REMOVALS)), -np.inf)
    table[:HIGH, 0] = CALM_REWARD
    table[HIGH:] = reward_curves(REMOVALS.astype(float))
    return table


def reward_curves(removed: Floats) -> Floats:
    peak, scale, penalty = np.array([PEAK_REMOVALS, COST_SCALES, IDLE_PENALTIES])[:, :, None]
    benefit = GROWTH * np.exp(GROWTH * peak) * removed
    curves: Floats = scale * (benefit - np.expm1(GROWTH * removed)) - penalty
    return curves


def matrices_under_actions(steps: Transitions) -> Floats:
    """Section 3.2, by action and weekday."""
    return _pooled(steps, REMOVALS)


def backward_induction(matrices: Floats, reward: Floats) -> tuple[Ints, Floats]:
    """Section 4.1: the best action by day and band, and the first day's values."""
    days, value = matrices.shape[1], np.zeros(len(reward))
    policy = np.zeros((days, len(reward)), np.int64)
    for day in reversed(range(days)):
        returns = reward + (matrices[:, day] @ value).T
        policy[day], value = returns.argmax(1), returns.max(1)
    return policy, value


def under_policy(matrices: Floats, policy: Ints) -> Floats:
    """Section 5: the daily matrices when each band takes its action."""
    return matrices[policy, np.arange(WEEK)[:, None], np.arange(len(BANDS))]


def _pooled(steps: Transitions, removals: Ints) -> Floats:
    """Removing n from a census s borrows the steps seen from s - n, or from the nearest census.

    The paper weighs a band's censuses by the steady state of the chain over weekday and census,
    closed into one cycle. A cycle enters each state as often as it leaves it, so that steady
    state is how often each census was seen, and nothing needs solving.
    """
    bands = np.eye(len(BANDS))
    matrices = np.empty((len(removals), WEEK, len(BANDS), len(BANDS)))
    for day in range(WEEK):
        today = steps.weekday == day
        levels, level, seen = np.unique(
            steps.before[today], return_inverse=True, return_counts=True
        )
        rows = np.zeros((len(levels), len(BANDS)))
        np.add.at(rows, (level, band_of(steps.after[today], steps.starts)), 1 / seen[level])
        weights = bands[band_of(levels, steps.starts)].T * seen
        filled = np.flatnonzero(weights.any(1))
        weights = weights[filled[_nearest(filled, np.arange(len(BANDS)))]]
        borrowed = rows[_nearest(levels, levels - removals[:, None])]
        matrices[:, day] = weights / weights.sum(1, keepdims=True) @ borrowed
    return matrices


def _nearest(known: Ints, wanted: Ints) -> Ints:
    """The positions of the closest in a sorted array; of two as close, the lower."""
    return np.searchsorted((known[1:] + known[:-1]) / 2, wanted)

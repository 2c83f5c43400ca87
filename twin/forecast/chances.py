"""Chances by several factors at once, in which a rare kind of case borrows from the rest."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from twin.forecast.averages import Floats, Ints

SWEEPS = 4
MAX_STEP = 2.0  # in log odds


def fit_chances(trials: Floats, successes: Floats, factors: Sequence[tuple[Ints, float]]) -> Floats:
    """The chance of each row, by a logistic regression with a normal prior on every term.

    A factor gives each row's level, and the prior deviation of its terms. A row with no trials is
    only predicted. The terms are found by Newton steps, one factor at a time.
    """
    if not successes.any():
        return np.zeros(len(trials))
    odds = np.full(len(trials), logit((successes.sum() + 0.1) / (trials.sum() + 0.2)))
    (seen,) = np.nonzero(trials)
    tried, won, fitted = trials[seen], successes[seen], odds[seen]
    terms = [(levels[seen], sd**-2, np.zeros(levels.max() + 1)) for levels, sd in factors]
    for _ in range(SWEEPS):
        for levels, ridge, term in terms:
            chance = expit(fitted)
            expected = tried * chance
            slope = np.bincount(levels, won - expected, len(term)) - ridge * term
            curvature = np.bincount(levels, expected * (1 - chance), len(term)) + ridge
            step = (slope / curvature).clip(-MAX_STEP, MAX_STEP)
            term += step
            fitted += step[levels]
    for (levels, _), (_, _, term) in zip(factors, terms, strict=True):
        odds += term[levels]
    return np.asarray(expit(odds))

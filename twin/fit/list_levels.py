"""The present level of a weekly count that may drift or jump, with its uncertainty.

The level is the hidden state of a Markov chain on a grid, and is filtered by fortnights. A short
run of odd weeks so moves it a little, and a long one all the way.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

JUMPS = 0.01  # a fortnight
JUMP = 0.25  # the deviation of a jump, as a share of the level
DRIFT = 0.017  # the deviation of a fortnight's drift, in a count that drifts
DRIFTING = 0.3  # the chance that it does, before any week is seen
ODD_WEEKS, ODD_BY = 0.03, 0.3  # their share, and their deviation as a share of the level
_GRID = np.arange(-90, 91) / 100  # logarithms of the level, less that of the latest weeks


def _moves(deviation: float) -> Floats:
    chances = np.exp(-0.5 * (np.subtract.outer(_GRID, _GRID) / deviation) ** 2) + 1e-12
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


_STEADY_AND_DRIFTING = [
    (1 - JUMPS) * usual + JUMPS * _moves(JUMP) for usual in (np.eye(len(_GRID)), _moves(DRIFT))
]


def present_levels(weekly: Floats, chances: Floats, at_random: bool) -> Floats:
    """Quantiles of the count that a week can now be expected to have.

    Parameters
    ----------
    weekly
        The counts, oldest first.
    chances
        Which quantiles to give.
    at_random
        Whether the counts vary at least as Poisson's do. Arrivals do, and operations need not.
    """
    if not weekly.any():
        return np.zeros(len(chances))
    levels = max(weekly[-8:].mean(), weekly.mean() / 2) * np.exp(_GRID)
    likelihoods = _likelihoods(weekly, levels, at_random) + 1e-30
    pairs = np.arange(-(len(weekly) % 2), len(weekly), 2).clip(0)
    likelihoods = np.multiply.reduceat(likelihoods, pairs)
    beliefs, evidence = [], np.log([1 - DRIFTING, DRIFTING])
    for index, moves in enumerate(_STEADY_AND_DRIFTING):
        belief = np.ones(len(levels))
        for likelihood in likelihoods:
            belief = (belief @ moves) * likelihood
            total = belief.sum()
            belief /= total
            evidence[index] += np.log(total)
        beliefs.append(belief)
    below = (np.exp(evidence - evidence.max()) @ beliefs).cumsum()
    return np.asarray(levels[np.searchsorted(below, chances * below[-1])])


def _likelihoods(weekly: Floats, levels: Floats, at_random: bool) -> Floats:
    """By week and level. Counts vary as neighbouring weeks differ, in proportion to their level."""
    usual, counts = 1.0 if at_random else 0.2, weekly[:, None]
    spread = (np.diff(weekly) ** 2).sum() / 2 / weekly.mean()
    dispersion = max(at_random, (spread + 2 * usual) / (len(weekly) + 1))
    deviances = 2 * (counts * np.log(counts.clip(1e-9) / levels) - counts + levels)
    odd = dispersion + ODD_BY**2 * weekly.mean()
    return np.asarray(
        (1 - ODD_WEEKS) * np.exp(-deviances / 2 / dispersion)
        + ODD_WEEKS * np.sqrt(dispersion / odd) * np.exp(-deviances / 2 / odd)
    )


def closures(weekly: Floats) -> Floats:
    """Each week's share of the usual count if the theatre was all but shut, and otherwise 1.

    Over three such weeks running are a change of pace.
    """
    usual = float(np.median(weekly))
    noise = 1.5 * float(np.median(abs(weekly - usual)))
    is_quiet = weekly < min(0.55 * usual, usual - 3.5 * noise, usual - 5)
    runs = np.cumsum(~is_quiet)
    is_quiet &= np.bincount(runs, is_quiet)[runs] <= 3
    return np.where(is_quiet, weekly / max(1, usual), 1.0)

"""A level that wanders: a first-order autoregression behind noisy daily figures."""

from dataclasses import dataclass
from math import exp, log

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, cho_solve_banded, cholesky_banded
from scipy.optimize import minimize

Floats = NDArray[np.float64]

MAX_PERSISTENCE = 0.99
EVIDENCE = 1.0  # the log likelihood that a level must gain over none
_ROUNDS, _MOST_RATIO = 3, 50
_LOG_SD = (log(0.001), log(1.0))
_LOG_FORGETTING = (log(1 - MAX_PERSISTENCE), log(0.6))
_LOG_SCALE = (log(0.01), log(10.0))


@dataclass(frozen=True)
class WanderingLevel:
    """The logarithm of a factor on demand.

    It has the deviation `sd`, and keeps `persistence` of itself from day to day. `daily_sd` is the
    deviation of a further factor that each day has for itself.
    """

    sd: float = 0.0
    persistence: float = 0.0
    daily_sd: float = 0.0

    def followed(self, counts: Floats, expected: Floats) -> tuple[Floats, Floats]:
        """The level's mean and variance on each day, given the counts through that day.

        This is Kalman's filter. A day on which nothing is expected tells nothing.
        """
        means, variances, mean, variance = [], [], 0.0, self.sd**2
        keeps, whole, daily = self.persistence, self.sd**2, self.daily_sd**2
        for count, usual in zip(counts.tolist(), expected.tolist(), strict=True):
            mean, variance = keeps * mean, whole + keeps**2 * (variance - whole)
            if usual > 0 and whole:
                due = usual * exp(mean + (variance - whole) / 2)
                middle = (count + due) / 2  # about their logarithmic mean, and safe at zero
                gain = variance / (variance + daily + 1 / middle)
                mean, variance = mean + gain * (count - due) / middle, (1 - gain) * variance
            means.append(mean)
            variances.append(variance)
        return np.array(means), np.array(variances)

    def ahead(self, mean: float, variance: float, days: Floats) -> tuple[Floats, Floats]:
        """The expected factor so many days after a known level, and its relative variance."""
        keeps = self.persistence**days
        explained = keeps**2 * (self.sd**2 - variance)
        return np.exp(keeps * mean - explained / 2), np.expm1(
            self.sd**2 - explained + self.daily_sd**2
        )


@dataclass(frozen=True)
class Regression:
    """Coefficients with their covariance, and the level behind them, smoothed over all days."""

    coefficients: Floats
    covariance: Floats
    level: WanderingLevel
    smoothed: Floats
    log_likelihood: float


class LevelRegression:
    """A regression with normal priors, whose errors are a wandering level plus noise.

    The level and the scale of each family of priors are chosen by marginal likelihood, so a slow
    swing is not mistaken for a season, and a term that the data does not bear out shrinks to zero.

    `prior_sd` is for each column of `design`. `families` numbers the columns whose priors are
    scaled together from 1, and is 0 for those that stand as given.
    """

    def __init__(self, design: Floats, prior_sd: Floats, families: NDArray[np.int64]) -> None:
        self._design, self._prior_sd = design, prior_sd
        kinds, self._families = np.unique(np.append(families, 0), return_inverse=True)
        self._scales = len(kinds) - 1
        self._best = np.array([log(0.05), log(0.1), log(0.03), *[0.0] * self._scales])

    def solve_counts(self, counts: Floats, expected: Floats) -> Regression:
        """Fit Poisson counts, with a log link, as multiples of `expected`. A 0 there is a gap."""
        fitted = np.zeros(len(counts))
        for _ in range(_ROUNDS):  # each solves the regression as linearised about the last
            due = expected * np.exp(fitted)
            ratios = np.minimum(counts / np.maximum(due, 1e-9), _MOST_RATIO)
            solved = self._solve(fitted + ratios - 1, due)
            fitted = np.clip(self._design @ solved.coefficients + solved.smoothed, -10, 3)
        return solved

    def _solve(self, values: Floats, weights: Floats) -> Regression:
        """Fit values whose noise has the variance `1 / weights`. A weight of 0 marks a gap."""

        def at(point: Floats) -> Regression:
            level = WanderingLevel(exp(point[0]), 1 - exp(point[1]), exp(point[2]))
            return self._at(values, weights, level, point[3:])

        self._best = minimize(
            lambda point: -at(point).log_likelihood,
            self._best,
            bounds=[_LOG_SD, _LOG_FORGETTING, _LOG_SD] + [_LOG_SCALE] * self._scales,
            options={"ftol": 1e-6, "eps": 1e-5},
        ).x
        best = at(self._best)
        steady = WanderingLevel(daily_sd=float(np.hypot(best.level.sd, best.level.daily_sd)))
        plain = self._at(values, weights, steady, self._best[3:])
        return best if best.log_likelihood > plain.log_likelihood + EVIDENCE else plain

    def _at(
        self, values: Floats, weights: Floats, level: WanderingLevel, log_scales: Floats
    ) -> Regression:
        weights = weights / (1 + weights * level.daily_sd**2)
        columns = np.column_stack([self._design, values])
        smoothed, volume = np.zeros(columns.shape), -np.log(weights[weights > 0]).sum()
        if level.sd:  # the level's precision has three diagonals, so the cost is linear in days
            keeps, days = level.persistence, len(values)
            step = level.sd**2 * (1 - keeps**2)
            bands = np.array([np.full(days, 1 + keeps**2), np.full(days, -keeps)]) / step
            bands[0, [0, -1]] = 1 / step
            bands[0] += weights
            root = cholesky_banded(bands, lower=True)
            smoothed = cho_solve_banded((root, True), columns * weights[:, None])
            volume += 2 * np.log(root[0]).sum() + days * log(step) - log(1 - keeps**2)
        products = (columns.T * weights) @ (columns - smoothed)
        prior = (self._prior_sd * np.exp(np.append(0.0, log_scales))[self._families[:-1]]) ** 2
        factor = cho_factor(products[:-1, :-1] + np.diag(1 / prior))
        covariance = cho_solve(factor, np.eye(len(prior)))
        coefficients = covariance @ products[:-1, -1]
        volume += 2 * np.log(np.diag(factor[0])).sum() + np.log(prior).sum()
        misfit = products[-1, -1] - coefficients @ products[:-1, -1]
        path = smoothed[:, -1] - smoothed[:, :-1] @ coefficients
        return Regression(coefficients, covariance, level, path, -float(volume + misfit) / 2)

"""How often a year of daily looks finds an agent better that is not, and how soon a good one.

Real gains are those of the reference admitter and, with `--data`, of a log's planner, with their
mean taken out and drawn again in runs of whole days.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy.signal import lfilter

from replay.scorecard import admitter, delay, forecasts, planner
from replay.scorecard.findings import verdict_on
from tests.support.scored import card_of, played
from tests.support.sites import reference
from twin.confidence_sequence import RunningMean
from wardtwin.api.scorecard import score_log
from wardtwin.home import Home

DAYS, TRIALS = 365, 200
ADMITTER_SEEDS, ADMITTER_DAYS = 3, 30


class NullCase(NamedTuple):
    """`draw` gives a year's gains, with a row for each day and a mean of zero."""

    draw: Callable
    block_days: float
    unseen: float = 0.0


def wandering(random, persistence, days=DAYS):
    """A standard normal series in which each day keeps a share of the last."""
    shocks = random.normal(size=days + 200) * np.sqrt(1 - persistence**2)
    return lfilter([1], [1, -persistence], shocks)[200:, None]


def skewed(normal):
    """Mostly small gains and a long tail of losses."""
    return np.exp(0.5 * 0.75**2) - np.exp(0.75 * normal)


def missed_by_both(random):
    """Two equally good forecasts, each off by what the last one to seven days brought."""
    shocks = random.standard_t(4, (2, DAYS + 7))
    windows = np.lib.stride_tricks.sliding_window_view(shocks + shocks[::-1] / 2, 7, axis=1)
    errors = abs(windows[:, :DAYS, ::-1].cumsum(axis=2))
    return errors[0] - errors[1]


def rare_losses(random):
    return random.normal(3.6, 5, (DAYS, 2)) - 120 * (random.random((DAYS, 2)) < 0.03)


NIGHTS, LISTINGS = forecasts.BLOCK_DAYS, delay.BLOCK_DAYS
NULLS = {
    "admitter, normal": NullCase(lambda r: r.normal(size=(DAYS, 8)), 1),
    "admitter, days correlated by 0.5": NullCase(lambda r: wandering(r, 0.5), 1),
    "admitter, rare large losses": NullCase(rare_losses, 1, unseen=120),
    "planner, overlapping forecasts": NullCase(missed_by_both, NIGHTS),
    "planner, days correlated by 0.9": NullCase(lambda r: wandering(r, 0.9), NIGHTS),
    "planner, correlated and skewed": NullCase(lambda r: skewed(wandering(r, 0.8)), NIGHTS),
    "delay, days correlated by 0.95": NullCase(lambda r: wandering(r, 0.95), LISTINGS),
    "delay, correlated and skewed": NullCase(lambda r: skewed(wandering(r, 0.9)), LISTINGS),
}


def found_better(case, trials=TRIALS, every=1, gain=0.0):
    """In how many trials some look of the year says `better`."""
    random, found = np.random.default_rng(1), 0
    for _ in range(trials):
        gains = case.draw(random) + gain
        days, each = np.indices(gains.shape)[0].ravel(), gains.ravel()
        ends = np.arange(gains.shape[1], gains.size + 1, every * gains.shape[1])
        # No interval is as narrow as two plain standard errors, so other looks need no work.
        sums, squares = each.cumsum()[ends - 1], (each**2).cumsum()[ends - 1]
        ends = ends[sums > 2 * np.sqrt(abs(squares - sums**2 / ends))]
        looks = (
            RunningMean.of(days[:end], each[:end], case.block_days, case.unseen).interval
            for end in ends
        )
        found += any(verdict_on(look) == "better" for look in looks)
    return found


def redrawn(gains, run_days):
    """A case's `draw`, from real gains with a row for each day."""

    def draw(random):
        starts = random.integers(len(gains), size=(DAYS // run_days + 1, 1))
        return (gains - gains.mean())[(starts + np.arange(run_days)).ravel()[:DAYS] % len(gains)]

    return draw


def reference_admitter(folder):
    """Print when it is first found better, and return the null case of its gains."""
    sessions, firsts = [], []
    for seed in range(1, ADMITTER_SEEDS + 1):
        site = reference(wards=False, waitlist=False)
        home = played(folder / str(seed), site, "shadow", ADMITTER_DAYS, seed)
        with mock.patch.object(admitter, "_gain", wraps=admitter._gain) as seen:
            card_of(home)
        own = seen.call_args.args[0]
        days = sorted({day for day, _ in own})
        looks = {day: admitter._gain([each for each in own if each[0] <= day]) for day in days}
        better = [day for day in days if verdict_on(looks[day].interval) == "better"]
        firsts.append((better[0] - site.start).days + 1 if better else None)
        sessions += [played for _, played in sorted(own, key=lambda each: each[0])]
    print(f"The reference admitter is first found better on day {firsts}, by seed")
    gains = np.reshape([each.agent.ledger - each.staff.ledger for each in sessions], (-1, 8))
    return NullCase(redrawn(gains, 1), 1, np.std([each.staff.ledger for each in sessions]))


def real_planner(data):
    with mock.patch.object(planner, "gain_in_error", wraps=planner.gain_in_error) as seen:
        score_log(Home(data), savings=False)
    nights, rule = seen.call_args_list[0].args
    gains = abs(nights[rule] - nights["actual"]) - abs(nights["p50"] - nights["actual"])
    _, day, counts = np.unique(nights["night"], return_inverse=True, return_counts=True)
    return NullCase(redrawn((np.bincount(day, gains) / counts)[:, None], 56), NIGHTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a data directory with imported stays")
    data = parser.parse_known_args()[0].data
    with TemporaryDirectory() as name:
        cases = NULLS | {"admitter, the reference's gains": reference_admitter(Path(name))}
    if data:
        cases["planner, the log's gains"] = real_planner(data)
    for name, case in cases.items():
        print(f"{name:35} better in {found_better(case)} of {TRIALS} trials", flush=True)


if __name__ == "__main__":
    main()

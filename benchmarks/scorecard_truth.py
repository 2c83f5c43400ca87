"""Is the scorecard's gain the true one, and does its interval hold what a long run gives?"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.scored import card_of, mean_ledger, played
from tests.support.sites import reference, small

DAYS = 60
SHORT_RUNS, SHORT_DAYS = 60, 14


def against_live_runs(folder):
    print(f"The reference clinic, {DAYS} days, seed 1. Target: equal, and within 10 a session")
    for name in ("hdqn", "threshold", "admit_all", "admit_nobody"):
        site = reference(wards=False, waitlist=False, agents={"admitter": name})
        shadow, live = (played(folder / f"{name}-{m}", site, m, DAYS) for m in ("shadow", "live"))
        score = card_of(shadow).admitter
        truth = mean_ledger(live) - mean_ledger(shadow)
        print(
            f"{name:13} scorecard {score.estimated.gain:+.2f}, true {truth:+.2f}: {score.verdict}"
        )


def coverage(folder):
    site = small(wards=False, waitlist=False)
    gains = [
        card_of(
            played(folder / str(seed), site, "shadow", SHORT_DAYS, seed)
        ).admitter.estimated.gain
        for seed in range(SHORT_RUNS)
    ]
    overall = sum(gain.value for gain in gains) / len(gains)
    print(
        f"One provider, {SHORT_DAYS} days: {sum(overall in gain for gain in gains)} of "
        f"{SHORT_RUNS} intervals hold the mean of all runs, {overall:+.2f}. Target: 95% or more"
    )


def main():
    with TemporaryDirectory() as name:
        against_live_runs(Path(name))
        coverage(Path(name))


if __name__ == "__main__":
    main()

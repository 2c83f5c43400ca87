"""Is the scorecard's gain the true one?"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.scored import card_of, mean_ledger, played
from tests.support.sites import reference

DAYS = 60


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


def main():
    with TemporaryDirectory() as name:
        against_live_runs(Path(name))


if __name__ == "__main__":
    main()

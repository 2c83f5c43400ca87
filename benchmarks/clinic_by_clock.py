"""A clinic whose visits vary: the HDQN beside the thresholds, and the scorecard beside the truth.

Visits have the mean and the deviation of 6,637 consultations in Feng et al., Data 2023, 8, 47.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from agents.admitter.flat import admitting_below
from agents.admitter.hdqn_training import train
from agents.admitter.model_file import DEFAULT_SEED, Admitter, provider_groups
from agents.admitter.sessions import ledgers
from tests.support.scored import card_of, mean_ledger, played
from tests.support.sites import small
from twin.estimates import mean_of
from wardtwin.api.training import adopt
from wardtwin.home import Home

TRIALS, DAYS, SESSIONS = 20, 28, 20_000
DEMAND = {
    "visit_minutes": {"mean": 802 / 60, "sd": 373 / 60},
    "punctuality": {"mean_minutes": -5, "sd_minutes": 10, "late_after_minutes": 10},
    "walk_ins_per_slot": 0.6,
}
SITE = small(
    wards=False,
    waitlist=False,
    clinic={"slots": 12, "slot_minutes": 15, "demand": DEMAND},
    agents={"admitter": "hdqn"},
)


def against_thresholds(network):
    own = ledgers(network.rules, SESSIONS, network, 7)
    others = {k: ledgers(network.rules, SESSIONS, admitting_below(k), 7) for k in range(6)}
    best = max(others, key=lambda limit: others[limit].mean())
    lead = mean_of((own - others[best]).tolist())
    print(f"HDQN {own.mean():.1f} a session; the best threshold, {best}, is behind by {lead:.1f}")
    print(f"the staff rule gets {others[SITE.clinic.staff_admit_below].mean():.1f}")


def against_live_runs(folder, model):
    gains, truths, staff = [], [], []
    for seed in range(TRIALS):
        homes = {}
        for mode in ("shadow", "live"):
            adopt(Home(folder / f"{mode}-{seed}"), "admitter", "hdqn", model)
            homes[mode] = played(folder / f"{mode}-{seed}", SITE, mode, DAYS, seed)
        gains.append(card_of(homes["shadow"]).admitter.estimated.gain)
        staff.append(mean_ledger(homes["shadow"]))
        truths.append(mean_ledger(homes["live"]) - staff[-1])
    held = sum(truth in gain for truth, gain in zip(truths, gains, strict=True))
    overall = sum(np.mean(truths) in gain for gain in gains)
    print(
        f"{held} of {TRIALS} shadow intervals hold their paired live run's gain, and {overall} the "
        f"mean of all. Mean gains: {np.mean([g.value for g in gains]):+.1f} in shadow, "
        f"{np.mean(truths):+.1f} live; intervals reach "
        f"{np.mean([g.high - g.value for g in gains]):.1f} either way. "
        f"In SimPy the staff rule gets {np.mean(staff):.1f}"
    )


def main():
    ((providers, rules),) = provider_groups(SITE.clinic, scored=False).items()
    network = train(rules, DEFAULT_SEED)
    against_thresholds(network)
    with TemporaryDirectory() as name:
        against_live_runs(Path(name), Admitter({providers: network}).to_model())


if __name__ == "__main__":
    main()

"""The deployed HDQN, trained from scratch on three seeds, against the exact optimum."""

import time

from agents.admitter import solver
from agents.admitter.flat import admitting_below
from agents.admitter.hdqn_training import train
from agents.admitter.rules import WALK_INS_PER_SLOT, plain_site, rules_of
from tests.support.clinics import LONG, clinic_site

SEEDS, BOOKS = (1, 2, 3), 200
SESSIONS = {
    "plain, light": (plain_site(WALK_INS_PER_SLOT["light"]), "0.50"),
    "plain, heavy": (plain_site(WALK_INS_PER_SLOT["heavy"]), "0.50"),
    "full clinic": (clinic_site(), "1"),
    "16 slots, a quarter unbooked": (clinic_site(**LONG), "none"),
}


def main():
    for name, (site, target) in SESSIONS.items():
        rules = rules_of(site)
        books = solver.sample_books(rules, BOOKS)
        best = solver.optimum(rules, books)
        fixed = max(solver.expected_ledger(rules, books, admitting_below(k)) for k in range(1, 5))
        print(f"{name}: optimum {best:.2f}, best threshold {best - fixed:.2f} below it")
        for seed in SEEDS:
            began = time.process_time()
            network = train(rules, seed)
            seconds = time.process_time() - began
            gap = abs(best - solver.expected_ledger(rules, books, network))
            print(
                f"  seed {seed}: {gap:.2f} below it (target {target}), "
                f"trained in {seconds:.0f} s of one core (target 300)",
                flush=True,
            )


if __name__ == "__main__":
    main()

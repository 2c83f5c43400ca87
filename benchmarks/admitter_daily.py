"""Demand in the plain session turns from light to heavy, and the admitter learns from the log."""

from tempfile import TemporaryDirectory

from agents.admitter import solver
from agents.admitter.model_file import admitter_in
from agents.admitter.rules import WALK_INS_PER_SLOT, plain_site, rules_of
from bus_schemas.site.file import changed
from tests.support.logs import events
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

SEEDS, LIGHT_DAYS, HEAVY_DAYS = (1, 2, 3), 7, (7, 14, 28, 60)
LIGHT, HEAVY = (
    changed(plain_site(rate), {"clinic": {"daily_learning": True}})
    for rate in WALK_INS_PER_SLOT.values()
)


def under_heavy_demand(home, state):
    network = admitter_in(home.models.load(state.agents["admitter"].model)).network_of("provider_a")
    rules = rules_of(HEAVY)
    return solver.expected_ledger(rules, solver.sample_books(rules, 1), network)


def main():
    for seed in SEEDS:
        with TemporaryDirectory() as data:
            home = Home(data)
            frozen = under_heavy_demand(home, simulate(home, Run(LIGHT, seed=seed, days=0)))
            print(f"seed {seed}: frozen {frozen:.2f} (expected about -55)")
            simulate(home, Run(days=LIGHT_DAYS))
            for days in HEAVY_DAYS:
                state = simulate(home, Run(HEAVY, days=LIGHT_DAYS + days))
                print(f"  after {days} days: {under_heavy_demand(home, state):.2f}", flush=True)
            changes = len(events(home, "model.changed"))
            print(f"  the target is -45.50 after 60 days; the model changed {changes} times")


if __name__ == "__main__":
    main()

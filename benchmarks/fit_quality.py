"""Does `fit` recover a simulated site within its intervals?"""

import sys
from collections import defaultdict

from tests.support.fits import fitted_settings, recovered
from tests.support.sites import reference
from twin.fit.site_file import dotted

DAYS = 730
SEEDS = 10
ONE_PROVIDER = {"providers": {f"provider_{letter}": False for letter in "bcd"}}


def recovery(seeds):
    site, kinds = reference(clinic=ONE_PROVIDER), defaultdict(list)
    for seed in range(1, seeds + 1):
        for key, truth, interval in recovered(site, fitted_settings(site, seed, DAYS)):
            kinds[f"{key[0]}: {key[-1]}"].append((truth, interval))
            if truth not in interval:
                print(f"seed {seed}: {dotted(key)} is {truth:g}, fitted as {interval:.4g}")
    print(f"\n{seeds} runs of the reference hospital with one provider, {DAYS} days each")
    print(f"{'setting':32}{'inside the 95% interval':>26}{'mean relative error':>22}")
    kinds["all"] = [each for found in kinds.values() for each in found]
    for kind, found in kinds.items():
        inside = sum(truth in interval for truth, interval in found)
        errors = [interval.value / truth - 1 for truth, interval in found if truth] or [0]
        print(f"{kind:32}{f'{inside} of {len(found)}':>26}{sum(errors) / len(errors):>+22.2%}")


def main():
    recovery(int(sys.argv[1]) if len(sys.argv) > 1 else SEEDS)


if __name__ == "__main__":
    main()

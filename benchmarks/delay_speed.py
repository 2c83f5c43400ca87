"""The speed of the compiled ward: rollouts, the paper's training set, and its start."""

import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from agents.delay.chances import ROLLOUTS, chance_on_joining, chances_on_list
from agents.delay.examples import paper_examples
from agents.delay.paper import policy as paper
from tests.support.rig import environment
from tests.support.sites import reference
from twin.sim.opening import opening_state

START = """
import time
from agents.delay.rollouts import POLICY
began = time.perf_counter()
POLICY.warm_up()
print(time.perf_counter() - began)
"""


def seconds(function, *arguments):
    times = []
    for _ in range(9):
        began = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - began)
    return median(times)


def main():
    state = opening_state(reference(clinic=False, wards=False), seed=1)
    ward = state.site.waitlist
    for name in ward.classes:
        took = seconds(chance_on_joining, state, name)
        print(f"{ROLLOUTS} rollouts for a newcomer, {name}: {1000 * took:.1f} ms (target 50)")
    waiting, took = len(chances_on_list(state)), seconds(chances_on_list, state)
    print(f"{ROLLOUTS} rollouts for all {waiting} on the list: {1000 * took:.1f} ms (target 50)")
    took = seconds(paper_examples, ward, 1, paper.DAYS)
    print(f"the paper's training set of {paper.DAYS:,} days: {took:.2f} s (target 2)")
    with TemporaryDirectory() as cache:
        for start in ("first start, compiling", "next start, from the cache"):
            env = environment(NUMBA_CACHE_DIR=cache)
            took = float(subprocess.check_output([sys.executable, "-c", START], env=env))
            print(f"{start}: {took:.2f} s")


if __name__ == "__main__":
    main()

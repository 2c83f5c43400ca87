"""How long the admitter takes to decide."""

import time
from statistics import median
from tempfile import TemporaryDirectory

from agents.admitter.deciding import HDQN, OPTIMAL
from agents.policy import quietly
from tests.support.clinics import clinic_site, run_simpy
from wardtwin.api.clinic_training import adopt_no_show
from wardtwin.api.training import current_model
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

SITE = clinic_site()


def milliseconds(policy, model):
    taken = []

    def timed(state, question):
        began = time.perf_counter()
        action = policy.decide(state, question, model)
        taken.append(1000 * (time.perf_counter() - began))
        return action

    run_simpy(SITE, 1, 14, timed)
    return median(taken)


def main():
    print(f"HDQN: {milliseconds(HDQN, HDQN.model_for(SITE, None, quietly)):.2f} ms (target 1)")
    with TemporaryDirectory() as data:
        simulate(Home(data), Run(clinic_site("threshold"), days=120))
        found, _ = adopt_no_show(Home(data), None)
        scoring = HDQN.model_for(SITE, current_model(Home(data), "admitter", "hdqn"), quietly)
    print(f"with no-show scores by {found.winner}: {milliseconds(HDQN, scoring):.2f} ms (target 1)")
    print(f"the exact solver: {milliseconds(OPTIMAL, None):.2f} ms")


if __name__ == "__main__":
    main()

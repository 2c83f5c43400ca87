"""One ward on one core: our kernel beside a plain SimPy model and Ciw."""

import random
import time
from statistics import fmean, median, stdev

import ciw
import simpy

from bus_schemas.site import Site
from twin.calendar import DAY
from twin.kernel.play import play
from twin.sim.opening import empty_before

BEDS, PER_DAY, MEAN, SD, DEADLINE, DAYS = 35, 4.45, 12.0, 6.0, 60, 2500
SHAPE, SCALE = (MEAN / SD) ** 2, SD**2 / MEAN
COUNTED = (250, DAYS - DEADLINE)  # those who join between these days
RUNS = 15

PATIENTS = {
    "pool": "beds",
    "arrivals_per_day": PER_DAY,
    "deadline_days": DEADLINE,
    "stay": {"mean_days": MEAN, "sd_days": SD},
}
SITE = Site(
    waitlist={"unit": "ward", "pools": {"beds": {"beds": BEDS}}, "classes": {"all": PATIENTS}}
)


def ours(seed):
    """Each model returns the share who get a bed, and their mean wait in days."""
    state = empty_before(SITE, "ward")
    played = play(state, seed, state.clock + DAYS * DAY)
    day = (played.joined - state.clock) / DAY
    counted = (day > COUNTED[0]) & (day < COUNTED[1])
    waits = (played.ended - played.joined)[counted & played.admitted] / DAY
    return len(waits) / counted.sum(), waits.mean()


def plain_simpy(seed):
    draws, env, outcomes = random.Random(seed), simpy.Environment(), []
    beds = simpy.Resource(env, BEDS)

    def patient():
        joined = env.now
        with beds.request() as bed:
            admitted = bed in (yield bed | env.timeout(DEADLINE))
            outcomes.append((joined, admitted, env.now - joined))
            if admitted:
                yield env.timeout(draws.gammavariate(SHAPE, SCALE))

    def arrivals():
        while True:
            yield env.timeout(draws.expovariate(PER_DAY))
            env.process(patient())

    env.process(arrivals())
    env.run(until=DAYS)
    return summary(outcomes)


def with_ciw(seed):
    ciw.seed(seed)
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(PER_DAY)],
        service_distributions=[ciw.dists.Gamma(SHAPE, SCALE)],
        reneging_time_distributions=[ciw.dists.Deterministic(DEADLINE)],
        number_of_servers=[BEDS],
    )
    run = ciw.Simulation(network)
    run.simulate_until_max_time(DAYS)
    records = run.get_all_records(include_incomplete=True)
    return summary((r.arrival_date, r.record_type != "renege", r.waiting_time) for r in records)


def summary(outcomes):
    counted = [each for each in outcomes if COUNTED[0] < each[0] < COUNTED[1]]
    waits = [wait for _, admitted, wait in counted if admitted]
    return len(waits) / len(counted), fmean(waits)


def main():
    models = {"wardtwin": (ours, 1), "plain SimPy": (plain_simpy, 50), "Ciw": (with_ciw, 100)}
    seconds, results = {name: [] for name in models}, {name: [] for name in models}
    for seed in range(RUNS + 1):
        for name, (model, _) in models.items():
            began = time.perf_counter()
            result = model(seed)
            if seed:  # the first run loads the compiled code
                seconds[name].append(time.perf_counter() - began)
                results[name].append(result)
    for name, (_, target) in models.items():
        share, wait = (
            f"{fmean(each):.3f} ± {2 * stdev(each) / RUNS**0.5:.3f}"
            for each in zip(*results[name], strict=True)
        )
        ratio = median(seconds[name]) / median(seconds["wardtwin"])
        against = f", {ratio:.0f} times ours (target {target})" if target > 1 else ""
        print(
            f"{name}: {1000 * median(seconds[name]):.1f} ms{against}; admitted {share}, wait {wait}"
        )


if __name__ == "__main__":
    main()

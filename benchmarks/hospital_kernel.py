"""A network of 25 wards with transfers and blocking, on one core: our kernel beside Ciw.

Patients who find their first ward full are lost, and a transfer keeps its bed until the next is
free. Routes run one way, because Ciw has no swap for wards that block each other. Times are CPU
time, and ours include building the kernel's tables from the site.
"""

import time
from pathlib import Path
from statistics import median

import ciw
import numpy as np

from bus_schemas.site import Site
from bus_schemas.site.file import read_site
from twin.calendar import DAY
from twin.kernel.hospital import HospitalKernel
from twin.model.network import WardNetwork
from twin.sim.opening import opening_state, run_by_staff

DAYS, RUNS, OUR_RUNS = 365, 5, 100
EXAMPLE = Path(__file__).parents[1] / "examples" / "hospitals" / "600-beds.toml"
ASSESSMENT, INTENSIVE, GENERAL = range(3), range(3, 5), range(5, 25)
BEDS = [34] * 3 + [12] * 2 + [24] * 20
PER_DAY = [28.0] * 3 + [0.5] * 2 + [1.0] * 20
MEAN_DAYS = [0.8] * 3 + [3.0] * 2 + [5.0] * 20
SHAPE = 2
ROUTES = np.zeros((25, 25))
ROUTES[np.ix_(ASSESSMENT, INTENSIVE)] = 1 / 64
ROUTES[np.ix_(ASSESSMENT, GENERAL)] = 5 / 128
ROUTES[np.ix_(INTENSIVE, GENERAL)] = 3 / 64


def network(copies=1):
    wards = {}
    for copy in range(copies):
        for ward, mean in enumerate(MEAN_DAYS):
            elective = {
                "per_weekday": [PER_DAY[ward]] * 7,
                "stay": {"mean_days": mean, "sd_days": mean / SHAPE**0.5},
                "next": {f"w{copy}-{to}": share for to, share in enumerate(ROUTES[ward]) if share},
            }
            name = f"w{copy}-{ward}"
            wards[name] = {"beds": BEDS[ward], "group": name, "elective": elective}
    return Site(wards=wards)


SITE = network()
WARM_UP = (SITE.start - min(WardNetwork(SITE).first_days(SITE.start).values())).days


def figures(ward, began, ended, lost):
    """Each ward's mean patients over the counted days, and the patients lost a day."""
    days = np.clip(ended, 0, DAYS) - np.clip(began, 0, DAYS)
    return np.append(np.bincount(ward, days, 25), lost) / DAYS


def ours(seed):
    began = time.process_time()
    result = HospitalKernel(SITE, SITE.start, DAYS).play(seed)
    seconds, spells, opens = time.process_time() - began, result.spells, result.midnights[0]
    times = (spells.began - opens) / DAY, (spells.ended - opens) / DAY
    return seconds, figures(spells.unit, *times, result.cancellations.sum())


def with_ciw(seed):
    began = time.process_time()
    ciw.seed(seed)
    run = ciw.Simulation(
        ciw.create_network(
            arrival_distributions=[ciw.dists.Exponential(rate) for rate in PER_DAY],
            service_distributions=[ciw.dists.Gamma(SHAPE, mean / SHAPE) for mean in MEAN_DAYS],
            routing=ROUTES.tolist(),
            number_of_servers=BEDS,
            queue_capacities=[0] * 25,
        )
    )
    run.simulate_until_max_time(WARM_UP + DAYS)
    seconds, records = time.process_time() - began, run.get_all_records(include_incomplete=True)
    lost = sum(r.record_type == "rejection" and r.arrival_date > WARM_UP for r in records)
    spells = [
        (r.node - 1, r.arrival_date - WARM_UP, (r.exit_date or np.inf) - WARM_UP)
        for r in records
        if r.record_type != "rejection"
    ]
    ward, came, left = np.transpose(spells)
    return seconds, figures(ward.astype(int), came, left, lost)


def beside_ciw():
    ours(0)  # loads the compiled code
    sides = {
        "wardtwin": [ours(seed) for seed in range(OUR_RUNS)],
        "Ciw": [with_ciw(seed) for seed in range(RUNS)],
    }
    seconds = {name: median(each for each, _ in runs) for name, runs in sides.items()}
    found = {name: np.array([each for _, each in runs]) for name, runs in sides.items()}
    parts = {
        "assessment": ASSESSMENT,
        "intensive": INTENSIVE,
        "general": GENERAL,
        "lost a day": [25],
    }
    for name, runs in found.items():
        sums = {part: runs[:, list(columns)].sum(1) for part, columns in parts.items()}
        said = (
            f"{part} {each.mean():.2f} ± {2 * each.std(ddof=1) / len(each) ** 0.5:.2f}"
            for part, each in sums.items()
        )
        print(f"{name}: {1000 * seconds[name]:.1f} ms a year; {', '.join(said)}")
    error = found["wardtwin"].std(0, ddof=1) * (1 / RUNS + 1 / OUR_RUNS) ** 0.5
    gaps = np.abs(found["wardtwin"].mean(0) - found["Ciw"].mean(0)) / error
    ratio = seconds["Ciw"] / seconds["wardtwin"]
    print(f"{ratio:.0f} times as fast (target 100); largest of 26 gaps {gaps.max():.1f} errors")
    print(f"unblocked, assessment would hold {3 * PER_DAY[0] * MEAN_DAYS[0]:.1f} at most")


def seconds_a_year(site, seed):
    began = time.process_time()
    HospitalKernel(site, site.start, DAYS).play(seed)
    return time.process_time() - began


def ten_times_the_wards():
    large = network(10)
    pairs = [(seconds_a_year(SITE, seed), seconds_a_year(large, seed)) for seed in range(21)]
    small, big = np.median(pairs, 0)
    print(f"250 wards: {1000 * big:.0f} ms a year, {big / small:.1f} times 25 (target 12)")


def the_example():
    site = read_site(EXAMPLE)
    kernel = median(seconds_a_year(site, seed) for seed in range(9))
    state, began = opening_state(site, 0), time.process_time()
    events = sum(1 for _ in run_by_staff(state, 0, state.clock + 28 * DAY))
    simpy = (time.process_time() - began) * DAYS / 28
    print(f"600-bed example: kernel {1000 * kernel:.0f} ms a year, SimPy {simpy:.1f} s", end=" ")
    print(f"for {events * DAYS // 28:,} events")


def main():
    beside_ciw()
    ten_times_the_wards()
    the_example()


if __name__ == "__main__":
    main()

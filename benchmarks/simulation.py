"""The whole reference hospital: a logged year with all agents, and ten times the size."""

import os
import subprocess
import time
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.rig import command, environment
from tests.support.sites import reference
from twin.calendar import DAY
from twin.sim.opening import opening_state, run_by_staff
from wardtwin.studies import Scenario

SCALED_DAYS = 56


def logged_year():
    with TemporaryDirectory() as data:
        began = time.perf_counter()
        run = subprocess.Popen(
            command("simulate", "--days", 365, "--data", data), env=environment()
        )
        _, status, usage = os.wait4(run.pid, 0)
        assert status == 0
    print(f"a logged year with all agents: {time.perf_counter() - began:.0f} s (target 180)")
    print(f"its peak memory: {usage.ru_maxrss / 1e6:.2f} GB (target 1.5)")


def tenfold():
    keys = ("wards.*.beds", "wards.*.emergency.per_weekday", "wards.*.elective.per_weekday")
    keys += ("waitlist.pools.*.beds", "waitlist.classes.*.arrivals_per_day")
    site = reference(clinic={"providers": {f"more_{number}": {} for number in range(36)}})
    return Scenario.of("tenfold", dict.fromkeys(keys, "+900%")).applied_to(site)


def by_staff(site, seed):
    began = time.perf_counter()
    state = opening_state(site, seed)
    events = sum(1 for _ in run_by_staff(state, seed, state.clock + SCALED_DAYS * DAY))
    return time.perf_counter() - began, events


def main():
    logged_year()
    runs = [(by_staff(reference(), seed), by_staff(tenfold(), seed)) for seed in range(3)]
    (small, few), (large, many) = (
        map(median, zip(*size, strict=True)) for size in zip(*runs, strict=True)
    )
    print(f"{SCALED_DAYS} days by staff rules: {small:.1f} s for {few:,} events")
    print(f"ten times the size: {large:.1f} s for {many:,}, {large / small:.1f} times (target 12)")


if __name__ == "__main__":
    main()

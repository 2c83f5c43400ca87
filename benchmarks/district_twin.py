"""Does a twin fitted to an invented hospital's extracts predict that hospital's true effects?

The hospital is ../shared/cases/district.py, which shares no model with wardtwin. The arguments are
its seeds, by default 1. The times are on the wall clock, so run it alone.
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import wardtwin
from tests.support import rig

DAYS = "2026-01-01", "2026-11-30"
EFFECTS = [
    ("half a day less", {"change.stay_days": -0.5}, {"stay": -0.5}, "occupied_beds"),
    ("10% more emergencies", {"change.emergency_demand": 1.1}, {"demand": 1.1}, "occupied_beds"),
    ("Ward 7 closed", {"change.close": ["Ward 7"]}, {"close": "Ward 7"}, "outliers"),
]


def timed(name, *words):
    """Run a command, print its time and its largest process's memory, and return its JSON."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "wardtwin", *map(str, words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds, own = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"  {name}: {seconds:.0f} s ({own:.0f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB")
    return json.loads(output)


def one_seed(district, seed, folder):
    play, truth = district["play"], district["truth"]
    patients = play(seed)
    district["write"](patients, folder, "2024-06-01", "2026-12-01")
    tables = {
        kind: folder / f"{kind}.csv" for kind in ("stays", "transfers", "emergency", "bookings")
    }
    hospital = wardtwin.Hospital(folder / "data", country="GB-ENG")
    hospital.load(**tables, capacity=folder / "beds.csv", since="2024-06-01", as_of="2026-11-30")
    data = "--data", folder / "data"
    print(" ", timed("fit", "fit", *data, "--out", folder / "site.toml")["summary"])
    timed("a year's study", "compare", *data, "--set", "change.emergency_demand=+10%")

    true = truth(patients, *DAYS)
    for name, change, options, metric in EFFECTS:
        study = hospital.compare(change, since=DAYS[0], through=DAYS[1], jobs=1)
        rows = study.set_index(["metric", "group"])
        twin = rows.value[metric, "all units"] - rows.baseline[metric, "all units"]
        real = truth(play(seed, **options), *DAYS)[metric] - true[metric]
        print(f"  {name}, {metric}: {twin:+.1f}, truly {real:+.1f} ({twin / real - 1:+.0%})")
    gaps = {u: rows.baseline["occupied_beds", u] - mean for u, mean in true["units"].items()}
    worst = max(gaps, key=lambda unit: abs(gaps[unit]))
    print(f"  the worst ward's mean census: {worst}, {gaps[worst]:+.2f}")

    def winter_over_summer(mean_census):
        return sum(
            sign * mean_census(f"{year}-{month}-01", f"{year}-{month}-31") / 0.92 / 2
            for year in (2025, 2026)
            for month, sign in (("01", 1), ("07", -1))
        )

    def true_difference(patients):
        return winter_over_summer(lambda *days: truth(patients, *days)["occupied_beds"])

    january, july = (
        hospital.beds_needed(f"2027-{month}-01", f"2027-{month}-31", "92%").beds[0]
        for month in ("01", "07")
    )
    beds = dict(district["BEDS"])
    district["BEDS"].update({unit: 1000 + count for unit, count in beds.items()})
    unlimited = true_difference(play(seed))
    district["BEDS"].update(beds)
    print(
        f"  January needs {january} beds and July {july}: {january - july:+}.\n"
        f"  In 2025 and 2026 that was "
        f"{unlimited:+.0f} with a bed for everybody, and {true_difference(patients):+.0f} as it ran"
    )


def main():
    path = rig.SHARED / "cases/district.py"
    if not path.exists():
        return print(f"Left out: there is no {path}")
    district = runpy.run_path(str(path))
    for seed in map(int, sys.argv[1:] or [1]):
        print(f"Seed {seed}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            one_seed(district, seed, Path(folder))


if __name__ == "__main__":
    main()

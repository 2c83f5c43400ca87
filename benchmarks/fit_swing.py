"""Does a twin fitted to real stays swing as the hospital does, and does its range hold?"""

import sys
import tempfile
from datetime import date, timedelta

import numpy as np

import wardtwin
from replay.log.history import history_of
from tests.support import rig
from twin.fit.calibration import swing
from twin.fit.check import BAND_DAYS, MOST_RUNS, band
from twin.fit.data import Data
from twin.fit.origins import runs_from
from twin.fit.site import fit_settings
from twin.kernel.hospital import HospitalKernel

# Each has its file and zone, the days before the first origin, and the days between origins.
HOSPITALS = {
    "HDHI": ("hdhi-stays.csv", "Asia/Kolkata", 182, 28),
    "Rambam": ("rambam-stays.csv.gz", "Asia/Jerusalem", 56, 14),
}
BASELINE_DAYS = 56


def one_hospital(name, data, first_origin, step):
    days = sorted(data.stay_days)
    census = np.array([data.records.level(day) for day in days], float)
    weekdays = np.array([day.weekday() for day in days])
    site = fit_settings(data, days[0], days[-1]).site()
    kernel = HospitalKernel(site, days[0], len(days))
    swings = [swing(kernel.play(seed).census.sum(axis=1), weekdays) for seed in range(MOST_RUNS)]
    real = swing(census, weekdays)
    print(f"{name}: a swing of {real:.1f}; the twin's is {np.mean(swings) / real:.2f} times that")
    scores = {"the twin": [], f"the last {BASELINE_DAYS} nights": []}
    origins = range(first_origin, len(days) - BAND_DAYS + 1, step)
    for origin in origins:
        site = fit_settings(data, date.min, days[origin] - timedelta(1)).site()
        runs = runs_from(data.records, site, days[origin], BAND_DAYS, MOST_RUNS)
        bands = (
            band([run.census.sum(axis=1) for run in runs]),
            band(census[origin - BASELINE_DAYS : origin]),
        )
        nights = census[origin : origin + BAND_DAYS]
        for found, (low, high) in zip(scores.values(), bands, strict=True):
            missed = np.maximum(low - nights, 0) + np.maximum(nights - high, 0)
            found.append([missed == 0, high - low + 10 * missed])
    print(f"  from {len(origins)} origins, the 80% range of")
    for method, found in scores.items():
        inside, score = np.mean(found, axis=(0, 2))
        last_week = np.mean(np.array(found)[:, 0, -7:])
        print(
            f"  {method} held {inside:.1%} ({last_week:.0%} in week 4); interval score {score:.1f}"
        )


def main():
    for name in sys.argv[1:] or HOSPITALS:
        file, zone, *origins = HOSPITALS[name]
        if not (path := rig.SHARED / "data/stays" / file).exists():
            print(f"{name} is left out: there is no {path}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            hospital = wardtwin.Hospital(folder, timezone=zone)
            hospital.load(stays=path)
            with hospital.log as log:
                state = log.state()
                one_hospital(name, Data([], state, state.site, history_of(log)), *origins)


if __name__ == "__main__":
    main()

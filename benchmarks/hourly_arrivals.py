"""The demand model's pinball loss on a Welsh emergency department's hourly arrivals.

It follows Rostami-Tabar, Browell and Svetunkov (2023): 48 hours ahead, from origins 12 hours
apart, over the quantiles 0.05 to 0.95. The model is fitted once, to the days before the year that
is scored. With `--earlier` that is the year before the paper's, on which settings are chosen.
"""

import sys
import time
from datetime import date, timedelta

import holidays
import numpy as np
import pandas as pd

from tests.support import rig
from twin.fit.arrivals import ExpectedCounts, fit_arrivals

SHARES = np.arange(1, 20)[:, None] / 20
RECENT_DAYS = 200


def pinball(quantiles, real):
    return np.nanmean(np.maximum(SHARES * (real - quantiles), (SHARES - 1) * (real - quantiles)))


def main():
    path = rig.SHARED / "data/emergency/wales-hourly-arrivals.csv.gz"
    if not path.exists():
        return print(f"Left out: there is no {path}")
    rows = pd.read_csv(path)
    clock = pd.to_datetime(rows.arrival_1h.str[:19])  # the local clock, in spite of the Z
    table = rows.pivot_table("n_attendance", clock.dt.date, clock.dt.hour)
    first, counts = table.index[0], table.to_numpy(float)
    begins = (date(2017 if "--earlier" in sys.argv else 2018, 3, 1) - first).days
    calendar = dict(holidays.country_holidays("GB", "WLS", years=range(2014, 2020)))
    started = time.process_time()
    model = fit_arrivals(first, counts[:begins], calendar)
    print(f"Fitted to {begins} days in {time.process_time() - started:.2f} s: {model.level}")
    ours, baseline = [], []
    for origin in range(24 * begins, 24 * (begins + 365) - 47, 12):
        day, hour = divmod(origin, 24)
        recent = counts[day - RECENT_DAYS : day + 1].copy()
        recent[-1, hour:] = np.nan
        now = model.seen(first + timedelta(day - RECENT_DAYS), recent)
        ahead = now.hourly(first + timedelta(day), 3)
        ahead = ExpectedCounts(*(each.ravel()[hour : hour + 48] for each in ahead))
        hours = origin + np.arange(48)
        ours.append(pinball(ahead.quantile(SHARES), counts.ravel()[hours]))
        weeks = counts.ravel()[hours - 168 * np.arange(1, 53)[:, None]]
        baseline.append(pinball(np.quantile(weeks, SHARES[:, 0], axis=0), counts.ravel()[hours]))
    print(f"{len(ours)} origins from {first + timedelta(begins)}, pinball loss:")
    print(f"  the demand model                       {np.mean(ours):.4f}")
    print(f"  the same hour of the last 52 weeks     {np.mean(baseline):.4f}")


if __name__ == "__main__":
    main()

"""A small real-style hospital that is short of beds, as extracts taken at any time."""

from functools import cache

import numpy as np
import pandas as pd

from tests.support.hospitals import command
from wardtwin.home import Home

FIRST, DAY = pd.Timestamp("2025-01-01"), "2025-03-04"
BEDS = {"Ward 10": 30, "Ward 2": 30, "Ward 1": 34}


@cache
def stays():
    """Nine weeks of three wards, each with about 36 patients."""
    draw, count = np.random.default_rng(3), 1700
    admitted = FIRST + pd.to_timedelta(np.sort(draw.integers(0, 64 * 1440, count)), "min")
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(count)],
            "ward": draw.choice(list(BEDS), count),
            "route": draw.choice(["emergency", "elective"], count, p=[0.4, 0.6]),
            "admitted": admitted,
            "discharged": admitted + pd.to_timedelta(draw.gamma(2, 2950, count).round(), "min"),
        }
    )


def in_bed(at):
    return stays().query("admitted < @at <= discharged")


def load(folder, as_of, rows=None):
    """Import the extract of a time, and give the wards their beds."""
    home, is_new = Home(folder / "data"), not (folder / "data").exists()
    known = (stays() if rows is None else rows).query("admitted < @as_of")
    file = folder / "stays.csv"
    known.assign(discharged=known.discharged.where(known.discharged < as_of)).to_csv(
        file, index=False
    )
    command("import", "stays", file, "--since", FIRST.date(), "--as-of", as_of, "--data", home.path)
    for unit, beds in BEDS.items() if is_new else ():
        command("capacity", unit, beds, "--from", FIRST.date(), "--data", home.path)
    return home

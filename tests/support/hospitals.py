"""Two small hospitals for the tests and examples of the Python API."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import wardtwin
from wardtwin.cli import app

LAST_DAY = pd.Timestamp("2025-04-30")
BEDS = pd.DataFrame({"unit": ["medical", "surgical"], "beds": [20, 14], "date": "2025-01-01"})


def invented_stays():
    """Four months of two wards, as an extract taken at the end of April."""
    draw, count = np.random.default_rng(1), 720
    minutes = np.sort(draw.integers(0, 120 * 1440, count))
    admitted = pd.Timestamp("2025-01-01") + pd.to_timedelta(minutes, "min")
    discharged = admitted + pd.to_timedelta(draw.gamma(2, 2.4 * 1440, count).round(), "min")
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(count)],
            "ward": draw.choice(["medical", "surgical"], count, p=[0.6, 0.4]),
            "route": draw.choice(["emergency", "elective"], count, p=[0.7, 0.3]),
            "admitted": admitted,
            "discharged": discharged.where(discharged.normalize() <= LAST_DAY),
        }
    )


def imported_hospital(folder):
    hospital = wardtwin.Hospital(folder)
    hospital.load(stays=invented_stays(), capacity=BEDS, as_of=LAST_DAY.date())
    return hospital


def simulated_hospital(folder):
    """Three days of the reference hospital's wards."""
    site = folder / "wards.toml"
    site.write_text('extends = "reference"\nclinic = false\n')
    command("simulate", "--site", site, "--days", 3, "--data", folder)
    return wardtwin.Hospital(folder)


def command(*words):
    """Run a command in this process, and return what it printed."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout

"""Each ward's forecasts beside repeating its last count, in two simulated hospitals.

The reference hospital's are those that its planner gives. The district's come from its extracts,
with and without the booking list. It takes about three minutes.
"""

import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import ttest_1samp

import wardtwin
from bus_schemas.messages.configuration import AgentSetup, Configured
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.site.file import reference_site
from replay.log.history import history_of
from replay.unlogged import run_unlogged
from tests.support.rig import SHARED
from twin.calendar import DAY, instant
from twin.forecast.site import forecast
from twin.history import History
from twin.history.columns import Columns
from twin.history.episodes import PlannedAdmission
from twin.sim.opening import opening_state
from twin.state import Draft

REFERENCE_DAYS, SEEDS = 75, (1, 2)
DISTRICT_DAYS = [date(2026, 6, 1) + timedelta(n) for n in range(0, 176, 2)]
SURGICAL = [f"Ward {number}" for number in range(14, 22)]
BLOCK = 7  # forecasts, since neighbours share their nights


def errors(forecasts, state):
    """For each ward and forecast, the mean error of its nights and that of the last count."""
    found, days = defaultdict(list), state.census.days
    for each in forecasts:
        for unit, outlook in each.units.items():
            if outlook.nights[-1].date in days:
                actual = np.array(
                    [days[night.date].units[unit].occupied for night in outlook.nights]
                )
                guesses = [night.p50 for night in outlook.nights], outlook.last_census
                found[unit].append([np.abs(guess - actual).mean() for guess in guesses])
    return {unit: np.array(each) for unit, each in found.items()}


def tell(name, found):
    for unit, each in found.items():
        blocks = np.diff(each[: len(each) // BLOCK * BLOCK]).reshape(-1, BLOCK).mean(1)
        low, high = ttest_1samp(blocks, 0).confidence_interval()
        ours, last = each.mean(0)
        gain = f"gain {low:+.2f} to {high:+.2f}"
        print(f"{name}, {unit}: {ours:.2f} / {last:.2f} = {ours / last:.2f}; {gain}")


def reference():
    site, found = reference_site().model_copy(update={"clinic": None}), defaultdict(list)
    for seed in SEEDS:
        state, agents = opening_state(site, seed), {"planner": AgentSetup(policy="bed_count")}
        state.record(
            Draft(
                Configured(site=site, origin="simulated", mode="shadow", agents=agents), state.clock
            )
        )
        events = run_unlogged(state, seed, state.clock + REFERENCE_DAYS * DAY)
        plans = [event.data for event in events if isinstance(event.data, OccupancyPlanned)]
        for unit, each in errors([plan.forecast for plan in plans], state).items():
            found[unit].append(each)
    tell("reference", {unit: np.vstack(each) for unit, each in found.items()})


def import_district(folder, since):
    subprocess.run(
        [sys.executable, SHARED / "cases/district.py", folder, "--since", since], check=True
    )
    hospital = wardtwin.Hospital(folder / "data", timezone="UTC", country="GB-ENG")
    tables = {
        kind: folder / f"{kind}.csv" for kind in ("stays", "transfers", "emergency", "bookings")
    }
    hospital.load(**tables, capacity=folder / "beds.csv", since=since, as_of="2026-12-01 00:00")
    return hospital


def district(state, history):
    archive = history.archive | {"bookings": Columns.of(PlannedAdmission, {})}
    unbooked = History(replace(history.recent, bookings={}), history.notes, archive)
    found, without = (
        errors(
            [
                forecast(state, instant(day, state.site.zone), each).forecast
                for day in DISTRICT_DAYS
            ],
            state,
        )
        for each in (history, unbooked)
    )
    tell("district", found)
    pairs = np.column_stack(
        [np.mean([each[ward][:, 0] for ward in SURGICAL], 0) for each in (found, without)]
    )
    tell("district", {"surgical wards, with and without bookings": pairs})


def main() -> None:
    reference()
    with TemporaryDirectory() as folder, import_district(Path(folder), "2024-06-01").log as log:
        district(log.state(), history_of(log))


if __name__ == "__main__":
    main()

"""How long a night's plan and forecast take, with five years of stays behind them."""

import time
from datetime import timedelta
from statistics import median

from agents.planner.advice import POLICY
from agents.planner.history import COLUMNS
from benchmarks.fast_wards import Patients
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site import Site
from bus_schemas.site.file import changed, reference_site
from twin.calendar import instant
from twin.state import Draft, State
from twin.state.census import REMEMBERED_DAYS, UnitDay

REPEATS = 7


def hospital(units: int, beds: int) -> Site:
    """Wards like the reference hospital's general medicine, scaled to that many beds."""
    ward = reference_site().wards["general_medicine"].model_dump(exclude_none=True)
    for route in ("emergency", "elective"):
        ward[route]["per_weekday"] = [beds / 200 * rate for rate in ward[route]["per_weekday"]]
    return Site(wards={f"ward_{number}": ward | {"beds": beds} for number in range(units)})


def night_seconds(site: Site) -> float:
    state = State()
    premises = Configured(site=site, origin="simulated", mode="shadow")
    state.record(Draft(premises, instant(site.start, site.zone)))
    tables = {
        unit: Patients(site, unit, 1, site.start, REMEMBERED_DAYS).table.astype(int).tolist()
        for unit in site.wards
    }
    for row in range(REMEMBERED_DAYS):
        today = {
            unit: UnitDay(
                **dict(zip(COLUMNS, table[row], strict=False)), by_nights=table[row][len(COLUMNS) :]
            )
            for unit, table in tables.items()
        }
        units = {unit: day.occupied for unit, day in today.items()}
        census = CensusTaken(
            date=site.start + timedelta(row), occupied=sum(units.values()), units=units
        )
        state.census.today = today
        state.census.take(census)
    event = state.number(Draft(census, instant(census.date + timedelta(1), site.zone)))
    seconds = []
    for _ in range(REPEATS):
        started = time.process_time()
        plan = POLICY.decide(state, event, None)
        seconds.append(time.process_time() - started)
    assert isinstance(plan, OccupancyPlanned) and len(plan.units) == len(site.wards)
    return median(seconds)


def main() -> None:
    reference = reference_site()
    # The waitlist ward is forecast too, so a general ward of its size stands in for it.
    third = hospital(1, 39).wards["ward_0"].model_dump(exclude_none=True)
    sites = {
        "the reference hospital": (changed(reference, {"wards": {"third": third}}), "about 50"),
        "1,000 beds in one unit": (hospital(1, 1000), "under 1,000"),
        "1,000 beds in 40 units": (hospital(40, 25), "under 1,000"),
    }
    for name, (site, target) in sites.items():
        print(f"{name}: {1000 * night_seconds(site):.0f} ms of CPU a night (target: {target} ms)")


if __name__ == "__main__":
    main()

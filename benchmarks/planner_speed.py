"""How long a night's plan and forecast take, once the forecast has all its weeks of stays."""

import time
from statistics import median

from agents.planner.advice import POLICY
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site import Site
from bus_schemas.site.file import reference_site
from twin.calendar import DAY
from twin.history.episodes import RECENT_DAYS
from twin.sim.opening import opening_state, run_by_staff

REPEATS = 5


def hospital(units: int, beds: int, groups: int = 0) -> Site:
    """Wards like the reference hospital's general medicine, scaled to that many beds.

    With `groups`, they form that many, each of which overflows into all the others.
    """
    ward = reference_site().wards["general_medicine"].model_dump(exclude_none=True)
    for route in ("emergency", "elective"):
        ward[route]["per_weekday"] = [beds / 200 * rate for rate in ward[route]["per_weekday"]]
    names = [f"group_{number}" for number in range(groups)]
    wards = {
        f"ward_{number}": ward | {"beds": beds, "group": names[number % groups] if groups else None}
        for number in range(units)
    }
    overflow = {name: {"overflow": [[each for each in names if each != name]]} for name in names}
    return Site(wards=wards, groups=overflow)


def night_seconds(site: Site) -> float:
    state = opening_state(site, 1)
    events = run_by_staff(state, 1, state.clock + RECENT_DAYS * DAY + DAY // 2)
    *_, census = (event for event in events if isinstance(event.data, CensusTaken))
    seconds = []
    for _ in range(REPEATS):
        started = time.process_time()
        plan = POLICY.decide(state, census, None)
        seconds.append(time.process_time() - started)
    assert isinstance(plan, OccupancyPlanned) and len(plan.units) == len(site.wards)
    return median(seconds)


def main() -> None:
    sites = {
        "the reference hospital": reference_site().model_copy(update={"clinic": None}),
        "1,000 beds in 40 units": hospital(40, 25),
        "the same in 10 groups": hospital(40, 25, 10),
    }
    for name, site in sites.items():
        print(f"{name}: {1000 * night_seconds(site):.0f} ms of CPU a night")


if __name__ == "__main__":
    main()

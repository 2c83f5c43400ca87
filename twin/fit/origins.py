"""Playing a fitted site onward from a day in the past, with the patients who were really there."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from bus_schemas.messages.configuration import Configured, Opened
from bus_schemas.messages.emergency import EmergencyArrived
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
from twin.calendar import instant, local_time
from twin.history import History
from twin.history.episodes import NEVER
from twin.kernel.hospital import HospitalKernel
from twin.kernel.hospital_run import HospitalResult
from twin.state import Draft, State

FIRST_SEED = 1001


def runs_from(
    history: History, site: Site, first: date, days: int, runs: int
) -> Iterator[HospitalResult]:
    """Runs of a site's wards over some days, from who was there as the first of them began."""
    kernel = HospitalKernel(site, first, days, _state_at(history, site, first))
    return (kernel.play(FIRST_SEED + first.toordinal() * runs + run) for run in range(runs))


def _state_at(history: History, site: Site, day: date) -> State:
    now, zone = instant(day, site.zone), site.zone
    spells, visits = history.spells.at(now, now), history.visits.at(now, now)
    lying = spells[(spells.ended == NEVER) & np.isin(spells.unit, list(site.wards))]
    stays = [
        {
            "subject": f"{number:016x}",
            "time": local_time(spell.admitted, zone),
            "data": Admitted.model_validate(
                {"unit": spell.unit, "route": spell.route, "specialty": spell.specialty or None}
            ),
            "entered": None if spell.first else local_time(spell.began, zone),
        }
        for number, spell in enumerate(lying.rows())
    ]
    waiting = [
        {
            "subject": f"{number:016x}",
            "time": local_time(visit.began, zone),
            "data": EmergencyArrived(),
            "decided": None if visit.decided == NEVER else local_time(visit.decided, zone),
        }
        for number, visit in enumerate(visits.rows() if site.emergency else (), len(stays))
    ]
    state = State()
    state.record(Draft(Configured(site=site, origin="real", mode="shadow"), now))
    state.record(Draft(Opened.model_validate({"stays": stays, "visits": waiting}), now))
    return state

"""Playing a fitted site onward from a day in the past, with the patients who were really there."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from bus_schemas.messages.configuration import Configured, Opened, OpeningListing
from bus_schemas.messages.emergency import EmergencyArrived
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
from twin.calendar import instant, local_time
from twin.history import History
from twin.history.episodes import NEVER
from twin.kernel.hospital import HospitalKernel
from twin.kernel.hospital_run import HospitalResult
from twin.sim.opening import empty_state, opening, run_by_staff
from twin.state import Draft, State

FIRST_SEED = 1001


def runs_from(
    history: History, site: Site, first: date, days: int, runs: int
) -> Iterator[HospitalResult]:
    """Runs of a site's wards over some days, from who was there as the first of them began."""
    kernel = HospitalKernel(site, first, days, _state_at(history, site, first))
    return (kernel.play(FIRST_SEED + first.toordinal() * runs + run) for run in range(runs))


def list_from(history: History, site: Site, seed: int, until: int) -> History:
    """A run of a site's waitlist from its `start`, with those who were really waiting then.

    A list that grows has no usual length, so only its beds are filled by a warm-up.
    """
    assert site.waitlist
    now, opened, played = instant(site.start, site.zone), opening(site, seed), History()
    waiting = tuple(
        OpeningListing(
            subject=subject,
            time=local_time(each.joined, site.zone),
            data=Joined(patient_class=each.patient_class),
        )
        for subject, each in sorted(history.listings.items(), key=lambda item: item[1].joined)
        if each.joined < now <= (each.ended or now) and each.patient_class in site.waitlist.classes
    )
    if history.listings:
        opened = opened.model_copy(update={"listings": waiting})
    state = empty_state(site, now)
    played.see(state.record(Draft(opened, now)))
    for event in run_by_staff(state, seed, until):
        played.see(event)
    return played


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

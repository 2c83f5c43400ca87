"""Running a hospital under its staff rules, and the running state that a log opens with."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from bus_schemas.messages.bookings import BookingMade
from bus_schemas.messages.clinic import Booked
from bus_schemas.messages.configuration import (
    Configured,
    Opened,
    OpeningBooking,
    OpeningElective,
    OpeningListing,
    OpeningStay,
    OpeningVisit,
)
from bus_schemas.messages.emergency import EmergencyArrived
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
from bus_schemas.site.base import Duration
from twin.calendar import ONE_DAY, instant, local_time
from twin.model.lengths import lengths
from twin.model.network import MAX_WARM_UP_DAYS, WardNetwork
from twin.sim.agenda import Agenda
from twin.sim.arrivals import HOME_VISITS
from twin.sim.clinic_draws import ClinicDraws, session_starts
from twin.sim.hospital import SimulatedHospital, midnights, require_simulable
from twin.sim.waitlist import SimulatedWaitlist
from twin.sim.wards import SimulatedWards
from twin.state import Draft, State


def opening(site: Site, seed: int) -> Opened:
    """The hospital as `site.start` begins, after each unit has run long enough to fill."""
    require_simulable(site)
    state = _warmed_up(site, seed)

    def time_of(at: int | None) -> datetime | None:
        return None if at is None else local_time(at, site.zone)

    return Opened(
        stays=tuple(
            OpeningStay(
                subject=subject,
                time=local_time(stay.admitted, site.zone),
                data=Admitted(
                    unit=stay.unit,
                    route=stay.route,
                    patient_class=stay.patient_class,
                    bed=state.wards.beds[stay.unit][subject],
                    specialty=stay.specialty,
                    pathway=stay.pathway,
                ),
                entered=time_of(stay.entered),
                spell_began=time_of(stay.spell_began),
            )
            for subject, stay in state.wards.stays.items()
        ),
        visits=tuple(
            OpeningVisit(
                subject=subject,
                time=local_time(visit.arrived, site.zone),
                data=EmergencyArrived(),
                decided=time_of(visit.decided),
                specialty=visit.specialty,
                home=visit.home,
            )
            for subject, visit in state.emergency.items()
        ),
        electives=tuple(
            OpeningElective(
                subject=subject,
                time=local_time(each.booked, site.zone),
                data=BookingMade(
                    planned=local_time(each.planned, site.zone),
                    unit=each.unit,
                    specialty=each.specialty,
                ),
            )
            for subject, each in state.bookings.items()
        ),
        listings=tuple(
            OpeningListing(
                subject=subject,
                time=local_time(listing.joined, site.zone),
                data=Joined(patient_class=name),
            )
            for name, queue in state.waitlist.queues.items()
            for subject, listing in queue.items()
        ),
        bookings=tuple(_bookings(site, seed)),
        turns=state.waitlist.turns,
    )


def opening_state(site: Site, seed: int) -> State:
    """The state in which a simulation with no agents begins."""
    state = empty_state(site, instant(site.start, site.zone))
    state.record(Draft(opening(site, seed), state.clock))
    return state


def run_by_staff(state: State, seed: int, until: int) -> Iterator[Message]:
    """Move a state that names no agents through the instant `until`, and yield its events."""
    events: list[Message] = []

    def record(draft: Draft) -> Message:
        events.append(state.record(draft))
        return events[-1]

    hospital = SimulatedHospital(state, seed, record)
    while hospital.next_at() <= until:
        hospital.step()
        yield from events
        events.clear()


def empty_before(site: Site, unit: str) -> State:
    """An empty hospital, early enough for the waitlist's ward `unit` to fill by `site.start`.

    That is ten mean stays and three deadlines.
    """
    assert site.waitlist and site.waitlist.unit == unit, "it is the waitlist's ward"
    spans = [
        10 * _mean(each.stay) + 3 * _mean(each.deadline_days)
        for each in site.waitlist.classes.values()
    ]
    days = min(int(max(spans, default=0)) + 7, MAX_WARM_UP_DAYS)
    return empty_state(site, instant(site.start - timedelta(days), site.zone))


def empty_state(site: Site, at: int) -> State:
    """A simulated hospital with no agents and nobody in it."""
    state = State()
    state.record(Draft(Configured(site=site, origin="simulated", mode="shadow"), at))
    return state


def _warmed_up(site: Site, seed: int) -> State:
    """The general wards and the waitlist's run apart, since neither waits on the other."""
    warm, opens = State(), instant(site.start, site.zone)
    if site.wards:
        network = WardNetwork(site)
        first_days = network.first_days(site.start)
        warm = empty_state(site, instant(min(first_days.values()) - ONE_DAY, site.zone))
        agenda = Agenda(warm, seed, warm.record)
        SimulatedWards(agenda, first_days | {HOME_VISITS: site.start - timedelta(7)})
        agenda.start(midnights(agenda))
        agenda.run_through(opens)
        by_ward = sorted(warm.wards.stays.items(), key=lambda s: network.unit_numbers[s[1].unit])
        warm.wards.stays = dict(by_ward)
    if site.waitlist:
        state = empty_before(site, site.waitlist.unit)
        agenda = Agenda(state, seed, state.record)
        SimulatedWaitlist(agenda, site.waitlist)
        agenda.run_through(opens)
        warm.waitlist = state.waitlist
        warm.wards.stays |= state.wards.stays
        warm.wards.beds |= state.wards.beds
    return warm


def _mean(days: Duration | float | str) -> float:
    if isinstance(days, Duration):
        return lengths(days).mean_days
    return 0.0 if isinstance(days, str) else days


def _bookings(site: Site, seed: int) -> Iterator[OpeningBooking]:
    if site.clinic is None:
        return
    opens = instant(site.start, site.zone)
    providers = {name: ClinicDraws(site.clinic, name, seed) for name in site.clinic.providers}
    for ahead in range(site.clinic.booking_horizon_days + 2):
        for starts in session_starts(site.clinic, site.start + timedelta(ahead), site.zone):
            session = local_time(starts, site.zone)
            for provider, draws in providers.items():
                for subject, slot, made_at in draws.appointments(starts):
                    if made_at <= opens < starts:
                        booked = Booked(
                            provider=provider,
                            session=session,
                            slot=slot,
                            traits=draws.traits(subject),
                        )
                        time = local_time(made_at, site.zone)
                        yield OpeningBooking(subject=subject, time=time, data=booked)

"""A state as the model reads it: who is in a bed, who waits for one, and who is on the way.

It serves a real hospital's present as well as a simulation that resumes.
"""

from collections.abc import Iterator
from datetime import date

from bus_schemas.site.wards import Group, Ward
from twin.calendar import local_day
from twin.draws import number_of
from twin.model import arrivals
from twin.model.network import ELECTIVE, EMERGENCY, HOME, NEVER, TRANSFERRED, WardNetwork
from twin.model.patients import NO_STOP, Patient, PatientDraws, WardArrival
from twin.model.push_back import MOST_PUSH
from twin.state import State
from twin.state.wards import OpenStay


def occupants(network: WardNetwork, state: State) -> Iterator[Patient]:
    """Those in the network's wards, in the spell in which their last event left them."""
    for subject, stay in state.wards.stays.items():
        unit = network.unit_numbers.get(stay.unit)
        if unit is None or (home := _home_of(network, stay)) is None:
            continue
        settings, entered = network.layout.homes[home], stay.entered or stay.admitted
        kind = ELECTIVE if stay.route == "elective" else EMERGENCY
        if (path := stay.pathway) and path.home == home:
            spell, stop, began = path.spell, path.stop, stay.spell_began or stay.admitted
        else:
            spell = int(bool(stay.entered and isinstance(settings, Ward) and settings.transferred))
            stops = [] if spell else network.ways[network.way_into(home, kind)].stops
            stop = next((index for index, each in enumerate(stops) if unit in each.units), None)
            began = entered if spell else stay.admitted
        way = network.way_into(home, TRANSFERRED if spell else kind)
        if stop is None or stop >= len(network.ways[way].stops):
            stop = NO_STOP
        yield Patient(subject, way, stay.admitted, spell, unit, stop, stay.admitted, began, entered)


def catch_up(draws: PatientDraws, patient: Patient, now: int) -> int:
    """Draw an occupant's spell, and return since when they wait for another bed, or `NEVER`."""
    draws.draw_spell(patient)
    since = draws.stop_ends(patient)
    while patient.onward != HOME and patient.ready <= now:
        since = patient.ready
        draws.move_on(patient, since)
    return since if since <= now else NEVER


def boarders(draws: PatientDraws, state: State) -> list[Patient]:
    """Those who wait in the emergency department for a bed, in the order of their decisions."""
    found = []
    for subject, visit in state.emergency.items():
        if visit.decided is not None:
            ways = _ways_for(draws.network, EMERGENCY, visit.home, visit.specialty)
            if ways:
                way = arrivals.likely_way(draws, subject, visit.arrived, ways, visit.arrived)
                found.append(Patient(subject, way, visit.decided))
    return sorted(found, key=lambda patient: (patient.asked, number_of(patient.subject)))


def undecided(draws: PatientDraws, state: State) -> Iterator[WardArrival]:
    """Those in the emergency department without a decision. A simulated one is drawn again."""
    department, zone = draws.network.site.emergency, state.site.zone
    ways = _ways_for(draws.network, EMERGENCY) + [HOME] * bool(
        department and department.not_admitted
    )
    drawn: dict[date, dict[str, int]] = {}
    for subject, visit in state.emergency.items() if department and ways else ():
        if visit.decided is not None:
            continue
        day = local_day(visit.arrived, zone)
        if day not in drawn and state.origin == "simulated":
            came = (*draws.arrivals(day, EMERGENCY, 1 + MOST_PUSH), *draws.home_visits(day))
            drawn[day] = {each.subject: each.way for each in came}
        way = drawn.get(day, {}).get(subject)
        if way is None:
            way = arrivals.likely_way(draws, subject, visit.arrived, ways, draws.known_open)
        yield WardArrival(visit.arrived, subject, way)


def booked(draws: PatientDraws, state: State) -> Iterator[tuple[WardArrival, int]]:
    """The electives who are booked or postponed, each with when it is withdrawn, or `NEVER`.

    A site that does not book ahead draws all its electives, and so leaves a real list aside.
    """
    network, put_off = draws.network, state.wards.postponed
    for subject, away in put_off.items():
        if (home := away.home or away.unit) in network.layout.homes:
            yield WardArrival(away.at, subject, network.way_into(home, ELECTIVE)), NEVER
    for subject, booking in state.bookings.items() if network.site.bookings else ():
        ways = _ways_for(network, ELECTIVE, booking.unit, booking.specialty)
        if ways and subject not in put_off and booking.planned > state.clock:
            way = ways[0]
            if len(ways) > 1:
                way = arrivals.likely_way(draws, subject, booking.planned, ways, booking.planned)
            elective = WardArrival(booking.planned, subject, way)
            yield elective, arrivals.withdrawn_at(draws, elective, booking.booked)


def readmissions(draws: PatientDraws, state: State) -> Iterator[WardArrival]:
    """Those whom a plan sent home early, and who are yet to come back."""
    for subject, away in state.wards.sent_home_early.items():
        again = arrivals.readmission(draws, subject, away.home or away.unit, away.at)
        if again and again.at > state.clock:
            yield again


def _home_of(network: WardNetwork, stay: OpenStay) -> str | None:
    """Where a patient belongs. Failing any word of it, to the first home that uses their ward."""
    homes = network.layout.homes
    if stay.pathway and stay.pathway.home in homes:
        return stay.pathway.home
    if isinstance(homes.get(stay.specialty or ""), Group):
        return stay.specialty
    if isinstance(homes.get(stay.unit), Ward):
        return stay.unit
    reach = network.reach[:, network.unit_numbers[stay.unit]]
    return network.ways[int(reach.argmax())].home if reach.any() else None


def _ways_for(
    network: WardNetwork, kind: int, home: str | None = None, specialty: str | None = None
) -> list[int]:
    """The ways of one kind by which a patient of that home or specialty may have come."""
    if home in network.layout.homes:
        return [network.way_into(home, kind)]
    used = [number for number, way in enumerate(network.ways) if way.route and way.kind == kind]
    if whole := [w for w in used if network.ways[w].home == specialty and not network.ways[w].ward]:
        return whole
    specialty = specialty or (network.layout.group_of(home) if home else None)
    return [way for way in used if specialty and network.ways[way].specialty == specialty] or used

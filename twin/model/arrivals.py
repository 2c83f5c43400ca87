"""Random draws before a bed: the emergency department, bookings, postponements and readmissions."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate

import numpy as np

from twin.calendar import DAY, local_day
from twin.draws import Subjects, number_of
from twin.model.holidays import weekday_played
from twin.model.lengths import Lengths, lengths
from twin.model.network import EMERGENCY, HOME, NEVER
from twin.model.patients import PatientDraws, WardArrival, time_on

_READMISSION_NAMES = Subjects("readmission")


def time_in_department(draws: PatientDraws, way: int) -> Lengths | None:
    """The time to the decision to admit, or with `HOME` to leaving, if the site gives it."""
    department = draws.network.site.emergency
    if department and way != HOME:
        return lengths(department.to_decision)
    return lengths(department.not_admitted.stay) if department and department.not_admitted else None


def decided_at(draws: PatientDraws, arrival: WardArrival) -> int:
    """When an emergency asks for a bed, or goes home. With no department, that is on arrival."""
    table = time_in_department(draws, arrival.way)
    if table is None:
        return arrival.at
    return draws.ends_at(table, draws.streams.decisions, arrival.subject, 0, arrival.at)


def likely_way(draws: PatientDraws, subject: str, at: int, ways: Sequence[int], now: int) -> int:
    """One of some ways for a real patient who came `at`, by their rates that day.

    Until `now`, the patient has been in the emergency department without a decision.
    """
    rates, spent = draws.rates(local_day(at, draws.network.site.zone)), np.array((now - at) / DAY)
    weights = [rates[way] + 1e-9 for way in ways]
    for index, way in enumerate(ways if now > at else ()):
        if table := time_in_department(draws, way):
            weights[index] *= float(np.exp(-table.hazard(spent)))
    ends = list(accumulate(weights))
    return ways[
        bisect_right(ends, draws.streams.decisions.uniform(number_of(subject), 2) * ends[-1])
    ]


def booked_at(draws: PatientDraws, elective: WardArrival) -> int:
    """When an elective is booked, at a site that books ahead."""
    bookings = draws.network.site.bookings
    assert bookings is not None, "the site books ahead"
    share = draws.streams.bookings.uniform(number_of(elective.subject), 0)
    notice_days = bookings.min_days + share * (bookings.max_days - bookings.min_days)
    return elective.at - int(notice_days * DAY)


def is_withdrawn(draws: PatientDraws, elective: WardArrival) -> bool:
    bookings, number = draws.network.site.bookings, number_of(elective.subject)
    return bool(bookings and draws.streams.bookings.uniform(number, 1) < bookings.withdrawn_share)


def withdrawn_at(draws: PatientDraws, elective: WardArrival, booked: int) -> int:
    """When a booking is cancelled for a reason other than beds, or `NEVER`."""
    if not is_withdrawn(draws, elective):
        return NEVER
    share = draws.streams.bookings.uniform(number_of(elective.subject), 2)
    at = booked + 1 + int(share * (elective.at - booked - 2))
    return at if at > draws.known_open else NEVER


def postponed(draws: PatientDraws, elective: WardArrival) -> WardArrival:
    """The elective on a new date within the site's range, chosen in proportion to its lists."""
    site, route = draws.network.site, draws.network.ways[elective.way].route
    assert route is not None, "only a way with electives has any postponed"
    day, number = local_day(elective.at, site.zone), number_of(elective.subject)
    delays = range(site.planning.postpone_min_days, site.planning.postpone_max_days + 1)
    days = [day + timedelta(delay) for delay in delays]
    ends = list(accumulate(route.per_weekday[weekday_played(site, each)] + 1e-9 for each in days))
    returns = draws.streams.returns
    later = days[bisect_right(ends, returns.uniform(number, 0) * ends[-1])]
    return elective._replace(at=time_on(later, site.zone, route.hours, returns.uniform(number, 1)))


def readmission(draws: PatientDraws, subject: str, home: str, sent_home: int) -> WardArrival | None:
    """The new stay, if any, of a patient who was discharged early. It goes straight to a bed."""
    network, number, returns = draws.network, number_of(subject), draws.streams.returns
    planning = network.site.planning
    if returns.uniform(number, 2) >= planning.readmitted_share or home not in network.layout.homes:
        return None
    after = int(returns.uniform(number, 3) * planning.readmitted_within_days * DAY)
    way = network.way_into(home, EMERGENCY)
    return WardArrival(sent_home + 1 + after, _READMISSION_NAMES.name(number), way)

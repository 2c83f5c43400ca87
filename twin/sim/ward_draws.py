"""What chance has in store for a general ward: admissions, discharges and returns."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from bus_schemas.site import Site
from twin.calendar import DAY, ONE_DAY, instant, local_day
from twin.draws import Stream, Subjects, number_of
from twin.model.lengths import lengths

ROUTES: tuple[Literal["emergency", "elective"], ...] = ("emergency", "elective")
PLAIN_ATTEMPTS = 40


class Admission(NamedTuple):
    at: int
    subject: str
    route: Literal["emergency", "elective"]


class WardDraws:
    """One ward's draws. None depends on a decision."""

    def __init__(self, site: Site, unit: str, seed: int) -> None:
        self._ward, self._planning, self._zone = site.wards[unit], site.planning, site.zone
        self._arrivals = {route: Stream(seed, "admissions", unit, route) for route in ROUTES}
        self._names = {route: Subjects("stay", unit, route) for route in ROUTES}
        self._stays, self._hours = Stream(seed, "stays"), Stream(seed, "discharge hours")
        self._delays, self._returns = Stream(seed, "discharge days"), Stream(seed, "returns")
        self._readmission_names = Subjects("readmission")

    def admissions(self, day: date) -> Iterator[Admission]:
        for name in ROUTES:
            if route := getattr(self._ward, name):
                ordinal, expected = day.toordinal(), route.per_weekday[day.weekday()]
                points = self._arrivals[name].poisson_points(ordinal, expected)
                for index, point in enumerate(points):
                    at = self._time_on(day, route.hours, point)
                    yield Admission(at, self._names[name].name(ordinal, index), name)

    def stays(self, first: date, days: int) -> Iterator[tuple[Admission, int]]:
        """Each admission of a ward that opens empty and is left to its staff, and its end."""
        opens = instant(first, self._zone)
        for ahead in range(days):
            for admission in self.admissions(first + timedelta(ahead)):
                at, subject, route = admission
                if at > opens:
                    yield admission, self.discharge_at(subject, route, at, opens)

    def discharge_at(self, subject: str, route: str, admitted: int, known_open: int) -> int:
        """When a stay ends that is known to outlast `known_open`.

        The patient's first draw stands if it fits, so a resumed run repeats itself. Later attempts
        serve a patient of a real ward, and at last draw a stay longer than the time spent.
        """
        ward, patient = self._ward, number_of(subject)
        way = (ward.elective if route == "elective" else None) or ward.emergency or ward.elective
        assert way is not None, "`require_simulable` refuses a ward with no route"
        table, attempt = lengths(way.stay), 0
        while True:
            spent_days = (known_open - admitted) / DAY if attempt >= PLAIN_ATTEMPTS else 0.0
            days = table.draw(self._stays.exponential(patient, attempt), spent_days)
            leaves = self._leaving(patient + attempt, admitted, admitted + max(1, int(days * DAY)))
            if leaves > known_open:
                return leaves
            attempt += 1

    def postponed_until(self, admission: Admission) -> int:
        """A new date within the site's range, on weekdays in proportion to their lists."""
        elective, planning = self._ward.elective, self._planning
        assert elective is not None, "only an elective is postponed"
        day, patient = local_day(admission.at, self._zone), number_of(admission.subject)
        delays = range(planning.postpone_min_days, planning.postpone_max_days + 1)
        days = [day + timedelta(delay) for delay in delays]
        ends = list(accumulate(elective.per_weekday[each.weekday()] + 1e-9 for each in days))
        later = days[bisect_right(ends, self._returns.uniform(patient, 0) * ends[-1])]
        return self._time_on(later, elective.hours, self._returns.uniform(patient, 1))

    def readmission(self, subject: str, sent_home: int) -> Admission | None:
        """The new stay, if any, of a patient who was discharged early."""
        patient, planning = number_of(subject), self._planning
        if self._returns.uniform(patient, 2) >= planning.readmitted_share:
            return None
        after = self._returns.uniform(patient, 3) * planning.readmitted_within_days * DAY
        name = self._readmission_names.name(patient)
        return Admission(sent_home + 1 + int(after), name, "emergency")

    def _leaving(self, patient: int, admitted: int, ready: int) -> int:
        ward, day, waited = self._ward, local_day(ready, self._zone), 0
        while True:
            if self._delays.uniform(patient, waited) < ward.discharge_chance[day.weekday()]:
                if ward.discharge_hours is None:
                    return ready + waited * DAY
                leaves = self._time_on(day, ward.discharge_hours, self._hours.uniform(patient))
                if leaves > admitted:
                    return leaves
            day, waited = day + ONE_DAY, waited + 1

    def _time_on(self, day: date, hours: tuple[float, ...], share: float) -> int:
        """The instant by which `share` of a day's weight has passed."""
        ends = _running_total(hours)
        weight = share * ends[-1]
        hour = bisect_right(ends, weight)
        through = hour + 1 - (ends[hour] - weight) / hours[hour]
        begins = instant(day, self._zone)
        seconds = instant(day + ONE_DAY, self._zone) - begins
        return begins + min(int(through / 24 * seconds), seconds - 1)


@lru_cache(maxsize=1024)
def _running_total(weights: tuple[float, ...]) -> list[float]:
    return list(accumulate(weights))

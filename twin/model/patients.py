"""Random draws for the wards' patients: who comes, how long each spell lasts, and what follows.

No draw depends on a decision or on where a patient lies, so two policies meet the same patients.
`twin.kernel.ward_draws` repeats these draws bit for bit.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from itertools import accumulate
from math import floor
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from twin.calendar import DAY, ONE_DAY, instant, local_day
from twin.draws import Stream, Subjects, number_of
from twin.model.demand import DemandCalendar, level_factors
from twin.model.holidays import weekday_played
from twin.model.lengths import Lengths
from twin.model.network import EMERGENCY, HOME, NEVER, WardNetwork, Way

PLAIN_ATTEMPTS = 40  # then a spell is drawn as longer than the time spent
ATTEMPTS_PER_SPELL = 2**20
NO_STOP = -1
ROUTE_NAMES = ("emergency", "elective")
_DAYS_AT_ONCE = 32


class WardArrival(NamedTuple):
    """A patient who comes by one of the network's ways, or with `HOME` only to be seen."""

    at: int
    subject: str
    way: int


@dataclass(slots=True, eq=False)
class Patient:
    """A patient who has a bed or wants one, in the `spell` of that number.

    `asked` is when they first asked for a bed. The spell has no `began` while they wait for its
    bed, unless that wait counts. It is drawn to end at `ready`, and to lead to the way `onward`.
    """

    subject: str
    way: int
    asked: int
    spell: int = 0
    unit: int | None = None
    stop: int = NO_STOP
    admitted: int = NEVER
    began: int | None = None
    entered: int = NEVER
    ready: int = NEVER
    onward: int = HOME
    attempt: int = 0


class Streams(NamedTuple):
    """The sources of chance that are keyed by patient."""

    stays: Stream
    discharge_hours: Stream
    discharge_days: Stream
    routes: Stream
    stops: Stream
    stop_stays: Stream
    decisions: Stream
    bookings: Stream
    returns: Stream
    stay_changes: Stream

    @staticmethod
    def of(seed: int) -> "Streams":
        return Streams(*(Stream(seed, name.replace("_", " ")) for name in Streams._fields))


def arrival_stream(way: Way, seed: int) -> Stream:
    return Stream(seed, "admissions", way.home, ROUTE_NAMES[way.kind])


def arrival_names(way: Way) -> Subjects:
    return Subjects("stay", way.home, ROUTE_NAMES[way.kind])


class PatientDraws:
    """The draws of one run. What was under way at `known_open` is drawn to outlast that instant."""

    def __init__(self, network: WardNetwork, seed: int, known_open: int = -NEVER) -> None:
        self.network, self.known_open, self.streams = network, known_open, Streams.of(seed)
        self._site, self._zone, self._seed = network.site, network.site.zone, seed
        self._rates: dict[int, np.ndarray] = {}

    def rates(self, day: date) -> list[float]:
        """A day's expected arrivals by way. The last, at `HOME`, is of those only to be seen."""
        block, row = divmod(day.toordinal(), _DAYS_AT_ONCE)
        if block not in self._rates:
            first = day - timedelta(row)
            calendar = DemandCalendar(self.network, first, _DAYS_AT_ONCE)
            levels = level_factors(self._site, self._seed, first, _DAYS_AT_ONCE)
            kinds = [*(way.kind for way in self.network.ways), EMERGENCY]
            rates = np.column_stack([calendar.rates, calendar.home_visits])
            self._rates[block] = rates * levels[:, kinds]
        return list(self._rates[block][row].tolist())

    def arrivals(self, day: date, kind: int, factor: float = 1.0) -> Iterator[WardArrival]:
        """The emergencies or the electives of a day, at `factor` times their rates."""
        rates = self.rates(day)
        for number, way in enumerate(self.network.ways):
            if way.route and way.kind == kind:
                sources = arrival_stream(way, self._seed), arrival_names(way)
                yield from self._come(
                    day, *sources, rates[number] * factor, way.route.hours, number
                )

    def home_visits(self, day: date) -> Iterator[WardArrival]:
        """Those who come to the emergency department on a day, and are not admitted."""
        if self._site.emergency and (visits := self._site.emergency.not_admitted):
            sources = Stream(self._seed, "home visits"), Subjects("home visit")
            yield from self._come(day, *sources, self.rates(day)[HOME], visits.hours, HOME)

    def draw_spell(self, patient: Patient) -> None:
        """Draw when a spell that has begun is to end, and what follows it.

        The patient's first draw stands if it outlasts `known_open`, so a resumed run repeats
        itself. Later attempts serve a patient of a real ward.

        Where patients go home at set hours, only the day on which they are ready counts. So a
        change of half a day is a whole day for half of them, unless a day is more than they stay.
        """
        network, number, began = self.network, number_of(patient.subject), patient.began
        assert began is not None, "only a spell that has begun has an end"
        changed = network.changed_from <= patient.admitted < network.changed_until
        stay_days = self._site.change.stay_days if changed else 0.0
        patient.attempt = 0
        while True:
            spent = (self.known_open - began) / DAY if patient.attempt >= PLAIN_ATTEMPTS else 0.0
            days, onward = self._spell(number, patient.way, patient.spell, patient.attempt, spent)
            added, rest, spell = stay_days, onward, patient.spell
            while rest != HOME and added <= 0 and stay_days:  # a cut may take whole later spells
                spell += 1
                later, rest = self._spell(number, rest, spell, 0, 0.0)
                added += later
            if onward != HOME:
                onward, added = (HOME, added) if added < 0 else (onward, 0.0)
            has_hours = network.ways[patient.way].settings.discharge_hours
            if added and has_hours and days + floor(added) > 0:
                added = floor(added + self.streams.stay_changes.uniform(number))
            end = began + max(1, int((days + max(added, 0.0)) * DAY))
            if onward == HOME and began <= self.known_open:
                end = self.leaves_at(patient, end, began)
            if end > self.known_open:
                patient.ready, patient.onward = began + max(1, int((days + added) * DAY)), onward
                return
            patient.attempt += 1

    def leaves_at(self, patient: Patient, ready: int, after: int) -> int:
        """When a patient who is ready to go home does so, at the first chance after `after`."""
        settings = self.network.ways[patient.way].settings
        key, day, waited = (
            number_of(patient.subject) + patient.attempt,
            local_day(ready, self._zone),
            0,
        )
        while True:
            chance = settings.discharge_chance[weekday_played(self._site, day)]
            if self.streams.discharge_days.uniform(key, waited) < chance:
                leaves = ready + waited * DAY
                if hours := settings.discharge_hours:
                    leaves = time_on(
                        day, self._zone, hours, self.streams.discharge_hours.uniform(key)
                    )
                if leaves > after:
                    return leaves
            day, waited = day + ONE_DAY, waited + 1

    def move_on(self, patient: Patient, at: int) -> None:
        """End a spell that leads to another. The patient still lies in the old bed."""
        waiting_counts = self.network.ways[patient.way].waiting_counts
        patient.way, patient.spell, patient.stop = patient.onward, patient.spell + 1, NO_STOP
        patient.began, patient.ready, patient.onward = None, NEVER, HOME
        if waiting_counts:
            patient.began = at
            self.draw_spell(patient)

    def takes_stop(self, patient: Patient, stop: int) -> bool:
        share = self.network.ways[patient.way].stops[stop].share
        return self.streams.stops.uniform(number_of(patient.subject), stop) < share

    def stop_ends(self, patient: Patient) -> int:
        """When a patient has spent their time at the stop where they lie."""
        if patient.stop == NO_STOP:
            return NEVER
        table = self.network.ways[patient.way].stops[patient.stop].stay
        stream, counter = self.streams.stop_stays, 2 * patient.stop
        return self.ends_at(table, stream, patient.subject, counter, patient.entered)

    def ends_at(
        self, table: Lengths, stream: Stream, subject: str, counter: int, began: int
    ) -> int:
        """When something ends that began then. It uses the draws `counter` and the next."""
        number = number_of(subject)
        end = began + max(1, int(table.draw(stream.exponential(number, counter)) * DAY))
        if end > self.known_open:
            return end
        days = table.draw(stream.exponential(number, counter + 1), (self.known_open - began) / DAY)
        return max(began + int(days * DAY), self.known_open + 1)

    def _spell(
        self, number: int, way_number: int, spell: int, attempt: int, spent_days: float
    ) -> tuple[float, int]:
        way, counter = self.network.ways[way_number], spell * ATTEMPTS_PER_SPELL + attempt
        chance = self.streams.routes.uniform(number, counter) if way.onward else 1.0
        onward = next((to for total, to in way.onward if chance < total), HOME)
        table = way.stay if onward == HOME else way.onward_stay
        return table.draw(self.streams.stays.exponential(number, counter), spent_days), onward

    def _come(
        self,
        day: date,
        stream: Stream,
        names: Subjects,
        expected: float,
        hours: tuple[float, ...],
        way: int,
    ) -> Iterator[WardArrival]:
        for index, point in enumerate(stream.poisson_points(day.toordinal(), expected)):
            at = time_on(day, self._zone, hours, point)
            yield WardArrival(at, names.name(day.toordinal(), index), way)


def time_on(day: date, zone: ZoneInfo, hours: tuple[float, ...], share: float) -> int:
    """The instant by which `share` of a day's weight has passed."""
    ends = running_total(hours)
    weight = share * ends[-1]
    hour = bisect_right(ends, weight)
    through = hour + 1 - (ends[hour] - weight) / hours[hour]
    begins = instant(day, zone)
    seconds = instant(day + ONE_DAY, zone) - begins
    return begins + min(int(through / 24 * seconds), seconds - 1)


@lru_cache(maxsize=1024)
def running_total(weights: tuple[float, ...]) -> Sequence[float]:
    return list(accumulate(weights))

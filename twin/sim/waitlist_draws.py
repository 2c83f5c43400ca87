"""Random draws for the waitlist ward: arrivals, deadlines, stays and who goes out of turn."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from bus_schemas.site import Site
from bus_schemas.site.base import Duration
from bus_schemas.site.clinic import Clinic
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY, ONE_DAY, instant
from twin.draws import Stream, Subjects, number_of
from twin.model.lengths import lengths
from twin.sim.clinic_draws import ClinicDraws, session_starts


class Arrival(NamedTuple):
    at: int
    subject: str
    patient_class: str
    referral: str | None = None


def ends_at(duration: Duration, stream: Stream, subject: str, began: int, known_open: int) -> int:
    """When something ends that began at `began`, and is known to outlast `known_open`.

    The patient's own first draw stands if it fits, so a resumed run repeats itself. Otherwise,
    as for a patient of a real ward, a second draw is conditional on the time spent.
    """
    table, patient = lengths(duration), number_of(subject)
    end = began + max(1, int(table.draw(stream.exponential(patient, 0)) * DAY))
    if end > known_open:
        return end
    days = table.draw(stream.exponential(patient, 1), (known_open - began) / DAY)
    return max(began + int(days * DAY), known_open + 1)


class WaitlistDraws:
    """The ward's draws. None depends on a decision."""

    def __init__(self, site: Site, ward: Waitlist, seed: int) -> None:
        self._ward, self._zone, self._clinic = ward, site.zone, site.clinic
        self.listings = {name: Stream(seed, "listings", name) for name in ward.classes}
        self.names = {name: Subjects("listing", name) for name in ward.classes}
        self.stays, self.deadlines = Stream(seed, "stays"), Stream(seed, "deadlines")
        self.order = {pool: Stream(seed, "order", pool) for pool in ward.pools}
        self._referrals, self._referral_names = Stream(seed, "referrals"), Subjects("referral")
        self._total_per_day = ward.arrivals_per_day
        self._providers: list[ClinicDraws] = []
        self._referral_chance = self._referred_share = 0.0
        visits = _punctual_visits_per_day(site.clinic) if site.clinic else 0.0
        if site.clinic and visits and self._total_per_day and ward.referral_share:
            self._providers = [ClinicDraws(site.clinic, p, seed) for p in site.clinic.providers]
            self._referral_chance = min(1.0, ward.referral_share * self._total_per_day / visits)
            self._referred_share = self._referral_chance * visits / self._total_per_day

    @property
    def has_referrals(self) -> bool:
        return bool(self._providers)

    def direct_per_day(self, patient_class: str) -> float:
        """The rate of those who join without a referral."""
        return self._ward.classes[patient_class].arrivals_per_day * (1 - self._referred_share)

    def arrivals(self, day: date) -> Iterator[Arrival]:
        """Those who join on a day, directly or by referral."""
        begins, seconds = self._span(day)
        ordinal = day.toordinal()
        for name, stream in self.listings.items():
            points = stream.poisson_points(ordinal, self.direct_per_day(name))
            for index, point in enumerate(points):
                subject = self.names[name].name(ordinal, index)
                yield Arrival(begins + int(point * seconds), subject, name)
        yield from self.referred(day)

    def referred(self, day: date) -> Iterator[Arrival]:
        """Those who join on a day because the clinic referred them the day before."""
        begins, seconds = self._span(day)
        for visit in self._referring_visits(day - ONE_DAY):
            patient = number_of(visit)
            at = begins + int(self._referrals.uniform(patient, 1) * seconds)
            name = self._class_at(self._referrals.uniform(patient, 2))
            yield Arrival(at, self._referral_names.name(patient), name, visit)

    def discharge_at(self, subject: str, patient_class: str, admitted: int, known_open: int) -> int:
        stay = self._ward.classes[patient_class].stay
        return ends_at(stay, self.stays, subject, admitted, known_open)

    def deadline_at(
        self, subject: str, patient_class: str, joined: int, known_open: int
    ) -> int | None:
        deadline = self._ward.classes[patient_class].deadline_days
        if isinstance(deadline, Duration):
            return ends_at(deadline, self.deadlines, subject, joined, known_open)
        return None if deadline == "none" else joined + int(deadline * DAY)

    def _span(self, day: date) -> tuple[int, int]:
        begins = instant(day, self._zone)
        return begins, instant(day + ONE_DAY, self._zone) - begins

    def _referring_visits(self, day: date) -> Iterator[str]:
        # Only punctual booked patients refer: every policy sees them, so all meet the same list.
        for starts in session_starts(self._clinic, day, self._zone) if self._clinic else ():
            for draws in self._providers:
                for subject, _, _ in draws.appointments(starts):
                    refers = self._referrals.uniform(number_of(subject)) < self._referral_chance
                    if refers and draws.fate(subject) in ("early", "on_time"):
                        yield subject

    def _class_at(self, uniform: float) -> str:
        remaining = uniform * self._total_per_day
        for name, patient_class in self._ward.classes.items():
            remaining -= patient_class.arrivals_per_day
            if remaining < 0:
                return name
        return name


def _punctual_visits_per_day(clinic: Clinic) -> float:
    slots_per_day = len(set(clinic.open_days)) / 7 * len(clinic.session_starts) * clinic.slots
    demands = map(clinic.demand_of, clinic.providers)
    return slots_per_day * sum(
        each.booked_share * (1 - each.absent_share) * (1 - each.late_share) for each in demands
    )

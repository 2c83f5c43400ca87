"""Random draws for the clinic: bookings, their fates, walk-ins and the lengths of visits."""

from collections.abc import Iterator
from datetime import date
from statistics import NormalDist
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from bus_schemas.site.clinic import Clinic
from twin.calendar import DAY, instant
from twin.draws import Stream, Subjects, number_of
from twin.model.lengths import lengths
from twin.sim.clinic_traits import absence_chance, traits_at

Fate = Literal["cancels", "absent", "early", "late", "on_time"]


class DrawnBooking(NamedTuple):
    subject: str
    slot: int
    made_at: int


class ClinicDraws:
    """One provider's draws. None depends on a decision."""

    def __init__(self, clinic: Clinic, provider: str, seed: int) -> None:
        self.clinic, self.demand = clinic, clinic.demand_of(provider)
        self.slot_seconds = 60 * clinic.slot_minutes
        self._bookings = Stream(seed, "bookings", provider)
        self._fates = Stream(seed, "fates")
        self._walk_ins = Stream(seed, "walk-ins", provider)
        self._booked_names = Subjects("appointment", provider)
        self._walk_in_names = Subjects("walk-in", provider)

    def appointments(self, starts: int) -> Iterator[DrawnBooking]:
        """The bookings of a session, each made from one day to the booking horizon ahead."""
        for slot in range(self.clinic.slots):
            if self._bookings.uniform(starts, 2 * slot) < self.demand.booked_share:
                spread = self._bookings.uniform(starts, 2 * slot + 1)
                lead_days = 1 + spread * (self.clinic.booking_horizon_days - 1)
                subject = self._booked_names.name(starts, slot)
                yield DrawnBooking(subject, slot, starts - int(lead_days * DAY))

    def traits(self, subject: str) -> dict[str, float | str] | None:
        """What the clinic knows of a booked patient, if it bears on attendance at this site."""
        if not self.demand.risk_spread:
            return None
        return traits_at(self._fates.uniform(number_of(subject), 3))

    def fate(self, subject: str) -> Fate:
        demand, patient = self.demand, number_of(subject)
        comes = self._fates.uniform(patient, 0)
        absence = absence_chance(demand, self.traits(subject))
        if comes < absence:
            cancels = comes < absence * demand.cancel_share / demand.absent_share
            return "cancels" if cancels and self.clinic.cancel_notice_slots else "absent"
        if usual := demand.punctuality:
            return "late" if self._minutes_after(subject) > usual.late_after_minutes else "on_time"
        timing = self._fates.uniform(patient, 1)
        if timing < demand.late_share:
            return "late"
        return "early" if timing < demand.late_share + demand.early_share else "on_time"

    def comes_at(self, subject: str, starts: int, slot: int) -> int:
        """When a patient comes whose punctuality is drawn: before the next slot, however late."""
        seconds = min(round(60 * self._minutes_after(subject)), self.slot_seconds - 1)
        return starts + slot * self.slot_seconds + seconds

    def visit_seconds(self, subject: str) -> int:
        if (usual := self.demand.visit_minutes) is None:
            return self.slot_seconds
        days = lengths(usual.duration).draw(self._fates.exponential(number_of(subject), 4))
        return max(1, round(days * DAY))

    def _minutes_after(self, subject: str) -> float:
        usual, draw = self.demand.punctuality, self._fates.uniform(number_of(subject), 1)
        assert usual
        return usual.mean_minutes + usual.sd_minutes * NormalDist().inv_cdf(draw or 0.5)

    def just_before(self, subject: str, starts: int, slot: int) -> int:
        """An instant strictly between the opening of `slot` and of the one before."""
        ahead = 1 + int(self._fates.uniform(number_of(subject), 2) * (self.slot_seconds - 1))
        return starts + slot * self.slot_seconds - ahead

    def walk_ins(self, starts: int, slot: int) -> list[str]:
        """Those who ask to be seen at a slot."""
        opens = starts + slot * self.slot_seconds
        count = len(self._walk_ins.poisson_points(opens, self.demand.walk_ins_per_slot))
        return [
            self._walk_in_names.name(opens, each)
            for each in range(min(count, self.demand.max_walk_ins_per_slot))
        ]


def session_starts(clinic: Clinic, day: date, zone: ZoneInfo) -> list[int]:
    if not clinic.opens_on(day.weekday()):
        return []
    return [instant(day, zone, start) for start in clinic.session_starts]

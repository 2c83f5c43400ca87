"""Patients on their way to a bed: those in the emergency department, and booked electives."""

from dataclasses import dataclass

from bus_schemas.messages.bookings import BookingMade
from bus_schemas.messages.emergency import AgeBand, EmergencyArrived
from twin.calendar import DAY

LONGEST_VISIT = 7 * DAY  # after which a real emergency visit that is still open has lost its end


@dataclass(slots=True)
class EmergencyVisit:
    """A patient in the emergency department, who is boarding once `decided`."""

    arrived: int
    area: str | None = None
    triage: str | None = None
    age_band: AgeBand | None = None
    decided: int | None = None
    specialty: str | None = None
    home: str | None = None

    @staticmethod
    def of(data: EmergencyArrived, at: int) -> "EmergencyVisit":
        return EmergencyVisit(at, data.area, data.triage, data.age_band)


@dataclass(slots=True)
class BookedElective:
    """A planned admission that still stands."""

    booked: int
    planned: int
    unit: str | None = None
    specialty: str | None = None

    @staticmethod
    def of(data: BookingMade, at: int) -> "BookedElective":
        return BookedElective(at, int(data.planned.timestamp()), data.unit, data.specialty)

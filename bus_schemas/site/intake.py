"""The `[intake]` section: what this hospital's words mean, and when to doubt its data."""

from typing import Annotated, Literal

from pydantic import Field

from bus_schemas.site.base import Days, Name, Section

Status = Literal[
    "booked", "arrived", "seen", "no_show", "cancelled", "entered_in_error", "waitlisted"
]


class Intake(Section):
    """Words are matched without regard to letter case.

    `locations` gives a location's unit, or `false` if it is no bed; `classes` says whether a
    patient class is in a bed. A patient in one of `bed_kept_in` keeps the bed they came from.
    """

    default_unit: Name = "hospital"  # of a stay that names none
    locations: dict[Name, Name | Literal[False]] = {}
    bed_kept_in: tuple[Name, ...] = ("PACU", "recovery", "theatre", "theatres", "operating room")
    classes: dict[Name, bool] = {}
    routes: dict[Name, Literal["emergency", "elective", "waitlist", "other"]] = {}
    providers: dict[Name, Name | Literal[False]] = {}
    specialties: dict[Name, Name | Literal[False]] = {}
    statuses: dict[Name, Status] = {}  # of appointments in HL7
    late_after_minutes: Annotated[float, Field(ge=0, le=1440)] = 15
    stale_after_minutes: Annotated[float, Field(gt=0, le=100_000)] = 240
    longest_stay_days: Days | None = None

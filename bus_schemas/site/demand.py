"""The `[demand]`, `[emergency]`, `[bookings]`, `[push_back]` and `[change]` sections."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bus_schemas.site.base import (
    Amount,
    Beds,
    Duration,
    Name,
    Names,
    RatePerWeekday,
    Section,
    WeightPerHour,
)

Weekday = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
Factor = Annotated[float, Field(ge=0, le=100)]
# Twelve factors are by month. Any other number divides the year into equal parts.
Season = Annotated[tuple[Factor, ...], Field(min_length=1, max_length=366)]


class Trend(Section):
    """Growth by `per_year` (0.03 for 3%) between two dates, and none outside them.

    The factor is 1 on `through`, so the rates of the site are those of that day and after.
    """

    per_year: Annotated[float, Field(ge=-0.9, le=10)]
    since: date
    through: date

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since > self.through:
            raise ValueError("since must not be after through")
        return self


class DemandPattern(Section):
    """Factors on every emergency rate, or on every elective rate.

    `holiday` applies on public holidays, and the next two on the other days just before and after
    one, all on top of `demand.holidays_like`. The wandering level multiplies by
    exp(level_sd * z - level_sd^2 / 2), where z is the level that all wards share, and `daily_sd`
    does the like with a z that is new each day.
    """

    season: Season | None = None
    trend: Trend | None = None
    holiday: Factor = 1.0
    holiday_eve: Factor = 1.0
    after_holiday: Factor = 1.0
    level_sd: Annotated[float, Field(ge=0, le=1)] = 0.0
    daily_sd: Annotated[float, Field(ge=0, le=1)] = 0.0


class KnownLevel(Section):
    """The standard level z on one day, such as the last of the data."""

    day: date
    z: Annotated[float, Field(ge=-10, le=10)]


class WardDemand(Section):
    """How admissions vary beyond the week.

    A public holiday has the rates and discharge chances of the weekday `holidays_like`, and the
    day before it those of `holiday_eves_like`. All wards share one standard level z, which keeps
    `level_memory` of itself from day to day.
    """

    emergency: DemandPattern = DemandPattern()
    elective: DemandPattern = DemandPattern()
    holidays_like: Weekday | None = None
    holiday_eves_like: Weekday | None = None
    level_memory: Annotated[float, Field(ge=0, le=0.995)] = 0.9
    level_known: KnownLevel | None = None


class HomeVisits(Section):
    """Visits to the emergency department that end without an admission."""

    per_weekday: RatePerWeekday
    hours: WeightPerHour = (1.0,) * 24
    stay: Duration


class EmergencyDepartment(Section):
    """The way in for every emergency admission, whose `hours` are then those of arriving here."""

    to_decision: Duration
    not_admitted: HomeVisits | None = None


class Bookings(Section):
    """Electives are booked ahead, with a notice spread evenly between two numbers of days.

    `withdrawn_share` of bookings are cancelled before their day for reasons other than beds. The
    elective rates count only the others.
    """

    min_days: Annotated[int, Field(ge=1, le=365)] = 7
    max_days: Annotated[int, Field(ge=1, le=365)] = 42
    withdrawn_share: Annotated[float, Field(ge=0, le=0.9)] = 0.0

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.min_days > self.max_days:
            raise ValueError("min_days must not pass max_days")
        return self


class PushBack(Section):
    """How a full hospital holds its census down.

    For each 1% by which the wards' midnight census passes `usual_census`, stays run `discharges`
    percent faster and `admissions` percent fewer emergencies come that day. Below it, the reverse.
    """

    usual_census: Annotated[float, Field(gt=0)]
    discharges: Annotated[Amount, Field(le=20)] = 0.0
    admissions: Annotated[Amount, Field(le=20)] = 0.0


class NewWard(Section):
    """A ward that takes patients wherever the ward that it is `like` does."""

    beds: Beds
    like: Name


class WhatIf(Section):
    """A what-if change, which holds from the day `from` through the day `through`.

    `stay_days` is added once to each whole stay that begins on those days.
    """

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    stay_days: Annotated[float, Field(ge=-365, le=365)] = 0.0
    emergency_demand: Factor = 1.0
    elective_demand: Factor = 1.0
    close: Names = ()
    open: dict[Name, NewWard] = {}
    since: Annotated[date | None, Field(alias="from")] = None
    through: date | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.through and self.since > self.through:
            raise ValueError("from must not be after through")
        return self

    def holds_on(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.through or date.max)

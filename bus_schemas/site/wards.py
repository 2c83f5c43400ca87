"""The `[wards.<unit>]` and `[planning]` sections: general wards, and the levers on them."""

from datetime import date, time
from typing import Annotated, Self

from pydantic import Field, model_validator

from bus_schemas.site.base import (
    Amount,
    Beds,
    Duration,
    RatePerWeekday,
    Section,
    Share,
    WeightPerHour,
)


class Route(Section):
    """One way into a ward. Weekdays start with Monday, and hours with 00:00."""

    per_weekday: RatePerWeekday
    hours: WeightPerHour = (1.0,) * 24
    stay: Duration


class Ward(Section):
    """A general ward. It takes everyone, so its census can pass its beds.

    A patient who is ready to leave does so with that weekday's `discharge_chance`, and otherwise
    tries again the next day. Without `discharge_hours` the stay ends at the hour it was drawn.
    `beds_from` gives the beds from a date on, where they change.
    """

    beds: Beds | None = None
    beds_from: dict[date, Beds] = {}
    emergency: Route | None = None
    elective: Route | None = None
    discharge_chance: Annotated[tuple[Share, ...], Field(min_length=7, max_length=7)] = (1.0,) * 7
    discharge_hours: WeightPerHour | None = None

    @model_validator(mode="after")
    def _patients_can_leave(self) -> Self:
        if max(self.discharge_chance) < 0.01:
            raise ValueError("discharge_chance must be at least 0.01 on some weekday")
        return self


class Planning(Section):
    """The planner's levers. The unit of cost is one patient-night above the safe level."""

    safe_share: Annotated[float, Field(gt=0, le=1)] = 0.92
    over_capacity_cost: Amount = 3.0
    huddle_time: time = time(8, 30)
    round_time: time = time(11)

    early_discharge_cost: Amount = 0.4
    early_discharge_cap_share: Share = 0.2
    readmitted_share: Share = 0.1
    readmitted_within_days: Annotated[int, Field(ge=1, le=60)] = 7

    postpone_cost: Amount = 1.5
    postpone_cap_share: Share = 0.5
    postpone_min_days: Annotated[int, Field(ge=1, le=60)] = 7
    postpone_max_days: Annotated[int, Field(ge=1, le=60)] = 21

    transfer_cost: Amount = 4.0
    transfer_cap: Beds = 4

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.postpone_min_days > self.postpone_max_days:
            raise ValueError("postpone_min_days must not pass postpone_max_days")
        return self

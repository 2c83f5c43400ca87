"""The `[wards.<unit>]`, `[groups.<name>]` and `[planning]` sections."""

from datetime import date, time
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bus_schemas.site.base import (
    Amount,
    Beds,
    Duration,
    Name,
    Names,
    RatePerWeekday,
    Section,
    Share,
    WeightPerHour,
)
from bus_schemas.site.demand import Season


class SpellPlan(Section):
    """How long patients stay, and where they go afterwards.

    `next` gives the share who move on to each ward or group, and the rest go home. Those who move
    on stay `onward_stay`, if it is given, and keep their bed until the next is free. With
    `waiting_counts` that wait is part of the next spell, and so makes no stay longer.
    """

    stay: Duration
    next: dict[Name, Share] = {}
    onward_stay: Duration | None = None
    waiting_counts: bool = False

    @field_validator("next")
    @classmethod
    def _adds_up(cls, shares: dict[str, float]) -> dict[str, float]:
        if (total := sum(shares.values())) > 1 + 1e-6:
            raise ValueError(f"the shares add up to {total:g}: keep them to 1; the rest go home")
        return shares


class RouteStop(Section):
    """A ward or group that `share` of the patients pass on the way to their own, if it has room."""

    unit: Name
    share: Share = 1.0
    stay: Duration


class Route(SpellPlan):
    """Admissions of one kind. Weekdays start with Monday, and hours with 00:00.

    The time at the stops of `via` is part of `stay`, so a short stay ends at a stop. `season`
    stands in for that of `[demand]`.
    """

    per_weekday: RatePerWeekday
    hours: WeightPerHour = (1.0,) * 24
    season: Season | None = None
    via: Annotated[tuple[RouteStop, ...], Field(max_length=16)] = ()


class PatientHome(Section):
    """A ward or a group as the place where patients belong, wherever they lie.

    A patient who is ready to leave does so with that weekday's `discharge_chance`, and otherwise
    tries again the next day. Without `discharge_hours` the stay ends at the hour it was drawn.
    Without `transferred`, those who come from another ward stay as emergencies do.
    """

    emergency: Route | None = None
    elective: Route | None = None
    transferred: SpellPlan | None = None
    discharge_chance: Annotated[tuple[Share, ...], Field(min_length=7, max_length=7)] = (1.0,) * 7
    discharge_hours: WeightPerHour | None = None

    @model_validator(mode="after")
    def _patients_can_leave(self) -> Self:
        if max(self.discharge_chance) < 0.01:
            raise ValueError("discharge_chance must be at least 0.01 on some weekday")
        return self

    @property
    def has_patients(self) -> bool:
        return bool(self.emergency or self.elective or self.transferred)


class Ward(PatientHome):
    """A general ward. In a group it takes no more than its beds; in none it takes everyone.

    `beds_from` gives the beds from a date on, where they change. `escalation_beds` come on top.
    """

    beds: Beds | None = None
    beds_from: dict[date, Beds] = {}
    group: Name | None = None
    escalation_beds: Beds = 0


class Group(PatientHome):
    """Wards that share their patients, such as a specialty's. A patient gets the emptiest.

    Its wards are those that name it, and those in `wards`, which it may share with other groups.
    When they are full, each step of `overflow` is tried in turn: a list of groups and wards, of
    which the emptiest ward is taken. Electives try only the first `elective_overflow_steps`.
    A fit marks a group as `assumed` if the data only hinted at it.
    """

    wards: Names = ()
    overflow: tuple[Names, ...] = ()
    elective_overflow_steps: Annotated[int, Field(ge=0)] | None = None
    assumed: bool = False


class Planning(Section):
    """The planner's levers. The unit of cost is one patient-night above the safe level."""

    safe_share: Annotated[float, Field(gt=0, le=1)] = 0.92
    over_capacity_cost: Amount = 3.0
    huddle_time: Annotated[
        tuple[time, ...],
        Field(max_length=24),
        BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    ] = (time(8, 30), time(12), time(16))
    round_time: time = time(11)
    escalate_after_hours: Annotated[float, Field(ge=0, le=1000)] = 4.0  # of boarding; a staff rule

    outlier_cost: Amount = 0.5  # a night
    boarding_cost: Amount = 0.25  # an hour
    cancellation_cost: Amount = 4.0
    escalation_cost: Amount = 1.0  # a bed and day
    move_cost: Amount = 0.25
    move_cap: Beds = 2  # by ward and plan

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

    # Why advice was not taken. Staff choose among these, so that no free text reaches the log.
    response_reasons: Annotated[Names, Field(min_length=1, max_length=50)] = (
        "not clinically safe",
        "not enough staff",
        "no transport or care at home",
        "no bed elsewhere",
        "no longer needed",
        "came too late",
        "other",
    )

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.postpone_min_days > self.postpone_max_days:
            raise ValueError("postpone_min_days must not pass postpone_max_days")
        return self

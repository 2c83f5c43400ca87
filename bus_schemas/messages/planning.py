"""The planner's answers: a forecast, and a plan that carries one."""

import datetime as dt
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from bus_schemas.messages.actions import Action, Question
from bus_schemas.messages.envelope import Count, Part, Reason
from bus_schemas.site.base import Amount, Name, Share


class HuddleCalled(Question):
    """A bed meeting of `planning.huddle_time` begins on `date`, and is due a new plan."""

    TYPE = "huddle.called"
    ASKS = "planner"

    date: dt.date


class NightParts(Part):
    """Who makes up a night's mean. `adjustment` is what the past censuses and the beds add."""

    staying: Amount
    moving_in: Amount
    from_emergency: Amount
    booked: Amount
    from_waitlist: Amount
    to_come: Amount
    adjustment: float


class Hour(Part):
    """The census on the hour, and the patients who come and go since the hour before."""

    time: AwareDatetime
    mean: Amount
    p10: Amount
    p50: Amount
    p90: Amount
    admissions: Amount | None = None
    discharges: Amount | None = None


class Night(Part):
    """The census at the midnight that ends `date`, if no lever is pulled from now on.

    A night is crowded if its census passes `crowded_above`. That is the safe level where the
    capacity is known, and otherwise the top of the medium band. The flows and `parts` need
    stays. A ward's flows include its transfers, and the first night's run from the moment of the
    forecast. Where the beds cannot be passed, `elsewhere` is how many more would want one.
    """

    date: dt.date
    mean: Amount
    sd: Amount
    p10: Amount
    p50: Amount
    p90: Amount
    crowded_above: Amount
    p_crowded: Share
    capacity: Amount | None = None
    p_over_capacity: Share | None = None
    admissions: Amount | None = None
    discharges: Amount | None = None
    elsewhere: Amount | None = None
    parts: NightParts | None = None


class Outlook(Part):
    """The coming hours and midnights of one unit, of a group, or of all together.

    `band_starts` are the levels at which medium, high and very high begin. `now` is the count
    that the forecast starts from.
    """

    measure: Literal["beds", "percent"]
    last_census: Amount
    band_starts: tuple[Amount, Amount, Amount]
    nights: Annotated[tuple[Night, ...], Field(min_length=1, max_length=7)]
    now: Amount | None = None
    hours: Annotated[tuple[Hour, ...], Field(max_length=24)] = ()


class Forecast(Part):
    """The 24 hours after `made_at`, and the seven midnights after the census of `after`.

    `uses` names the data that it rests on, and `warnings` say what it lacks.
    """

    after: dt.date
    made_at: AwareDatetime | None = None
    total: Outlook | None = None
    units: dict[Name, Outlook] = {}
    groups: dict[Name, Outlook] = {}
    uses: tuple[Name, ...] = ()
    warnings: tuple[Reason, ...] = ()


class OccupancyForecast(Action):
    """The forecast from the moment of a bed meeting. It leaves the day's plan as it is."""

    TYPE = "action.occupancy_forecast"
    SENDERS = ("planner",)

    forecast: Forecast


class Levers(Part):
    """What one unit should do in the rest of the day.

    `escalation_beds` is how many of those beds to have open. `moves_out` counts patients who are
    due home tomorrow and move to a free bed of another group, and `moves_back` outliers who move
    from here to a ward of their own group.
    """

    early_discharges: Count = 0
    postponements: Count = 0
    transfers: Count = 0
    escalation_beds: Count = 0
    moves_out: Count = 0
    moves_back: Count = 0

    @property
    def total(self) -> int:
        """How many patients the levers remove from the hospital."""
        return self.early_discharges + self.postponements + self.transfers

    @property
    def is_idle(self) -> bool:
        return not (self.total or self.escalation_beds or self.moves_out or self.moves_back)


class WardMove(Part):
    """Where some of a unit's `moves_out` or `moves_back` go."""

    unit: Name
    to: Name
    lever: Literal["moves_out", "moves_back"]
    patients: Count


class Grounds(Part):
    """Why a unit gets its levers.

    `actions` has a sentence for each lever that is used, and `advice` joins them. The risks are the
    chances that the coming night is crowded. Where the beds are known, `shortfall` is how many
    patients above the safe level are still expected once the plan is carried out, and `elsewhere`
    how many will then need a bed on another ward.
    """

    advice: Reason
    reason: Reason
    risk_without: Share
    risk_with: Share
    shortfall: Count = 0
    elsewhere: Count = 0
    actions: dict[Name, Reason] = {}


class PoolBeds(Part):
    """Tonight in some wards that lend each other beds, without and with the plan.

    `assumed` says that a fit only guessed at one of their `groups`.
    """

    groups: tuple[Name, ...]
    units: tuple[Name, ...]
    assumed: bool = False
    beds: Count
    safe: Count
    mean_without: Amount
    mean_with: Amount
    risk_without: Share
    risk_with: Share


class OccupancyPlanned(Action):
    """What to do in the rest of `date`. It replaces what is undone of that day's earlier plan.

    `remove` is how many patients the levers remove from the hospital. `summary` gives the answer in
    sentences, and `attention` the units that need something, fullest first. `unhelped` has the
    other units that are likely to be crowded tonight, each with the reason for leaving it alone.
    Of its units, the default planner's `forecast` has only the nights.
    """

    TYPE = "action.occupancy_planned"
    SENDERS = ("planner",)

    date: dt.date
    remove: Count
    units: dict[Name, Levers] = {}
    moves: tuple[WardMove, ...] = ()
    grounds: dict[Name, Grounds] = {}
    summary: tuple[Reason, ...] = ()
    attention: tuple[Name, ...] = ()
    unhelped: dict[Name, Reason] = {}
    pools: tuple[PoolBeds, ...] = ()
    forecast: Forecast | None = None

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.remove != sum(levers.total for levers in self.units.values()):
            raise ValueError("remove must be the total of the levers under units")
        return self

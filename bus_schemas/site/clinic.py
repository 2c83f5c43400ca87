"""The `[clinic]` section."""

from datetime import time
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bus_schemas.site.base import Amount, Duration, Name, Section, Share

MAX_WALK_INS_PER_SLOT = 20


class ClinicCosts(Section):
    """The prices of the ledger. Idle time, overtime and waiting are priced per slot."""

    booked_fee: Amount
    walk_in_fee: Amount
    idle: Amount
    overtime: Amount
    booked_wait: Amount
    walk_in_wait: Amount
    turned_away: Amount
    overtime_earns_fee: bool = False


class VisitMinutes(Section):
    """The distribution of a visit's length. With no `sd`, every visit lasts the `mean`."""

    shape: Literal["gamma", "lognormal"] = "gamma"
    mean: Annotated[float, Field(ge=0.5, le=480)]
    sd: Annotated[float, Field(ge=0, le=480)] = 0.0

    @property
    def duration(self) -> Duration:
        if not self.sd:
            return Duration(shape="fixed", mean_days=self.mean / 1440)
        return Duration(shape=self.shape, mean_days=self.mean / 1440, sd_days=self.sd / 1440)


class Punctuality(Section):
    """A normal distribution of how long after the appointment a patient comes."""

    mean_minutes: Annotated[float, Field(ge=-240, le=240)]
    sd_minutes: Annotated[float, Field(ge=0, le=240)]
    late_after_minutes: Annotated[float, Field(ge=0, le=1440)] = 15


class Demand(Section):
    """Who comes to a provider, when, and for how long.

    By default a visit takes one slot. `punctuality` replaces `early_share` and `late_share`.
    """

    booked_share: Share = 1.0
    cancel_share: Share  # of bookings
    no_show_share: Share  # of bookings
    early_share: Share  # of those who come
    late_share: Share  # of those who come
    risk_spread: Share = 0.0  # how far a simulated booking's traits move its chance of absence
    walk_ins_per_slot: Annotated[float, Field(ge=0, le=100)]
    max_walk_ins_per_slot: Annotated[int, Field(ge=0, le=MAX_WALK_INS_PER_SLOT)] = 2
    visit_minutes: VisitMinutes | None = None
    punctuality: Punctuality | None = None

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.cancel_share + self.no_show_share > 1:
            raise ValueError("cancel_share and no_show_share must add up to at most 1")
        if self.early_share + self.late_share > 1:
            raise ValueError("early_share and late_share must add up to at most 1")
        return self

    @property
    def absent_share(self) -> float:
        return self.cancel_share + self.no_show_share

    @property
    def by_clock(self) -> bool:
        """Whether visits begin whenever the provider is free, and not as slots open."""
        return self.visit_minutes is not None or self.punctuality is not None


class Provider(Section):
    """A provider, with any demand and costs that differ from the clinic's."""

    demand: Demand | None = None
    costs: ClinicCosts | None = None


class Clinic(Section):
    """An outpatient clinic: every provider holds every session."""

    providers: dict[Name, Provider]
    open_days: tuple[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], ...]
    session_starts: tuple[time, ...]
    slots: Annotated[int, Field(ge=1, le=64)]
    slot_minutes: Annotated[int, Field(ge=1, le=240)]
    booking_horizon_days: Annotated[int, Field(ge=1, le=365)] = 14
    cancel_notice_slots: Annotated[int, Field(ge=0, le=64)] = 2
    overtime_guard_slots: Amount | Literal[False] = 2.0
    staff_admit_below: Annotated[int, Field(ge=0)] = 3
    daily_learning: bool = False
    currency: Annotated[str, Field(min_length=1, max_length=12)] | None = None  # like £ or EUR
    demand: Demand
    costs: ClinicCosts

    @model_validator(mode="after")
    def _sessions_follow_each_other(self) -> Self:
        if any(start.tzinfo for start in self.session_starts):
            raise ValueError("session_starts are local times: leave out the UTC offset")
        minutes = [start.hour * 60 + start.minute for start in self.session_starts]
        for start, following in zip(minutes, [*minutes[1:], 24 * 60], strict=False):
            if start + self.slots * self.slot_minutes > following:
                raise ValueError(
                    "each of session_starts must leave slots x slot_minutes before the next, "
                    "and before midnight"
                )
        return self

    def opens_on(self, weekday: int) -> bool:
        """Monday is 0."""
        return ("mon", "tue", "wed", "thu", "fri", "sat", "sun")[weekday] in self.open_days

    def demand_of(self, provider: str) -> Demand:
        return self.providers.get(provider, _PLAIN).demand or self.demand

    def costs_of(self, provider: str) -> ClinicCosts:
        return self.providers.get(provider, _PLAIN).costs or self.costs


_PLAIN = Provider()

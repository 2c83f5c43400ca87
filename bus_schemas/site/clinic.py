"""The `[clinic]` section."""

from datetime import time
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bus_schemas.site.base import Amount, Name, Section, Share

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


class Demand(Section):
    """Who comes to a provider."""

    booked_share: Share = 1.0
    cancel_share: Share  # of bookings
    no_show_share: Share  # of bookings
    early_share: Share  # of those who come
    late_share: Share  # of those who come
    risk_spread: Share = 0.0  # how far a simulated booking's traits move its chance of absence
    walk_ins_per_slot: Annotated[float, Field(ge=0, le=100)]
    max_walk_ins_per_slot: Annotated[int, Field(ge=0, le=MAX_WALK_INS_PER_SLOT)] = 2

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

"""The default planner: each unit's week as an MDP on its bed count, and the advice in words."""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor

import numpy as np

from agents.models import Model
from agents.planner.bed_mdp import Solution, Week, p_above, solve
from agents.policy import Policy
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.planning import (
    Forecast,
    Grounds,
    HuddleCalled,
    Levers,
    OccupancyForecast,
    OccupancyPlanned,
    Outlook,
)
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site.wards import Planning, Ward
from twin.calendar import ONE_DAY, instant
from twin.forecast.averages import WEEK, Floats, by_weekday, or_zero
from twin.forecast.levels import NoForecast
from twin.forecast.outlook import UnitForecast
from twin.forecast.site import SiteForecast, forecast
from twin.history import History
from twin.state import State

ORDINARY_DAYS = 26 * WEEK
DETAILED_OUTLOOKS = 120  # more would not fit in a message with their hours and parts


@dataclass(frozen=True)
class Scope:
    """Whom the levers can reach on each coming day. `electives` is `None` if they are unknown."""

    electives: Floats | None
    due: Floats
    caps: list[Levers]


def scope_of(ahead: UnitForecast, planning: Planning, ward: Ward | None = None) -> Scope:
    """From the stays, or else the site file's rates, or else what the census alone proves."""
    census, electives = ahead.census, None
    routes = [route for route in (ward.emergency, ward.elective) if route] if ward else []
    if ahead.flows:
        electives, due = ahead.flows.electives, ahead.flows.due
    elif ward and routes:
        rates = ward.elective.per_weekday if ward.elective else (0.0,) * WEEK
        electives = np.array([rates[day.weekday()] for day in ahead.dates])
        admissions = np.sum([route.per_weekday for route in routes], axis=0)
        tomorrow = [(day + ONE_DAY).weekday() for day in ahead.dates]
        due = np.maximum(admissions[tomorrow] - np.diff(ahead.mean, append=ahead.mean[0]), 0)
    else:  # at least as many are discharged as the census falls by
        falls = np.maximum(-np.diff(census, prepend=np.nan), 0)
        due = np.roll(or_zero(by_weekday(falls, ORDINARY_DAYS / WEEK)), -1)

    held, caps = int(census[-1]), []
    for day in range(WEEK):
        early = min(floor(planning.early_discharge_cap_share * due[day]), held)
        listed_today = 0 if electives is None else electives[day]
        # Only a known lack of beds is a reason to send a patient to another hospital.
        transfers = 0 if ahead.capacity[day] is None else planning.transfer_cap
        caps.append(
            Levers(
                early_discharges=early,
                postponements=floor(planning.postpone_cap_share * listed_today),
                transfers=min(transfers, held - early),
            )
        )
    return Scope(electives, due, caps)


def week_of(ahead: UnitForecast, scope: Scope, planning: Planning) -> Week:
    ordinary = ahead.usual[~np.isnan(ahead.usual)][-ORDINARY_DAYS:]
    return Week(
        ahead.mean,
        ahead.sd,
        ahead.retention,
        ahead.safe,
        ahead.full,
        scope.caps,
        ordinary,
        planning,
    )


def scopes(state: State, surveyed: SiteForecast) -> dict[str, Scope]:
    """The units that have levers: general wards whose census is in beds."""
    site = state.site
    return {
        unit: scope_of(ahead, site.planning, site.wards.get(unit))
        for unit, ahead in surveyed.units.items()
        if ahead.measure == "beds" and not (site.waitlist and unit == site.waitlist.unit)
    }


def solutions(state: State, surveyed: SiteForecast, reach: dict[str, Scope]) -> dict[str, Solution]:
    planning = state.site.planning
    return {
        unit: solve(week_of(surveyed.units[unit], scope, planning)) for unit, scope in reach.items()
    }


def planned(
    surveyed: SiteForecast, reach: dict[str, Scope], units: dict[str, Levers]
) -> OccupancyPlanned:
    """The message that gives those levers, with their grounds and the forecast."""
    return OccupancyPlanned(
        date=surveyed.forecast.after + ONE_DAY,
        remove=sum(levers.total for levers in units.values()),
        units=units,
        grounds={
            unit: _grounds(surveyed.units[unit], reach[unit], levers)
            for unit, levers in units.items()
        },
        forecast=_for_the_bus(surveyed.forecast),
    )


def _for_the_bus(whole: Forecast) -> Forecast:
    def brief(outlook: Outlook) -> Outlook:
        nights = tuple(night.model_copy(update={"parts": None}) for night in outlook.nights)
        return outlook.model_copy(update={"hours": (), "nights": nights})

    if len(whole.units) + len(whole.groups) <= DETAILED_OUTLOOKS:
        return whole
    units = {unit: brief(outlook) for unit, outlook in whole.units.items()}
    return whole.model_copy(update={"units": units, "groups": {}})


def in_words(levers: Levers, electives: float | None = None) -> str:
    def some(count: int, thing: str) -> str:
        return f"{count} {thing}" + "s" * (count != 1)

    parts = []
    if levers.postponements:
        among = "" if electives is None else f" of about {electives:.0f}"
        parts.append(f"postpone {levers.postponements}{among} electives")
    if levers.early_discharges:
        parts.append(some(levers.early_discharges, "early discharge"))
    if levers.transfers:
        parts.append(some(levers.transfers, "transfer") + " out")
    if len(parts) > 1:
        parts[-1] = f"and {parts[-1]}"
    return ", ".join(parts) or "nothing to do"


def chance(probability: float) -> str:
    """A normal curve is too rough a guide to its tails to promise 0% or 100%."""
    if 0.005 < probability < 0.995:
        return f"{probability:.0%}"
    return "<1%" if probability < 0.5 else ">99%"


def _grounds(ahead: UnitForecast, scope: Scope, levers: Levers) -> Grounds:
    safe, beds = ahead.safe[0], ahead.capacity[0]
    means = np.array([ahead.mean[0], ahead.mean[0] - levers.total])
    without, acting = p_above(safe, means, ahead.sd[0]).round(3)
    shortfall = max(0, round(means[1] - safe))
    limit = f"a safe level of {safe:.0f} in {beds} beds"
    if beds is None:
        limit = f"a usual level of up to {safe:.0f}"
    reason = (
        f"The last census was {ahead.census[-1]:.0f}, and about {means[0]:.0f} are "
        f"expected tonight, against {limit}. The chance of passing it is {chance(without)}"
        + (f", or {chance(acting)} with this plan." if levers.total else ".")
    )
    if shortfall:
        spent = levers == scope.caps[0]
        why = "no lever has more to give" if spent else "doing more would cost more than it spares"
        reason += f" About {shortfall} too many remain: {why}."
    if scope.electives is None:
        reason += " With a census alone, electives are unknown and discharges are a lower bound."
    return Grounds(
        advice=in_words(levers, None if scope.electives is None else scope.electives[0]),
        reason=reason,
        risk_without=without,
        risk_with=acting,
        shortfall=shortfall,
    )


Choose = Callable[[State, SiteForecast, dict[str, Scope]], dict[str, Levers]]


def policy_of(choose: Choose) -> Policy:
    """A planner that forecasts at the huddle, and at midnight advises what `choose` picks."""

    def decide(state: State, event: Message, model: Model | None) -> Action:
        assert isinstance(event.data, CensusTaken | HuddleCalled)
        if isinstance(event.data, CensusTaken):
            return plan_at(state, instant(event.data.date + ONE_DAY, state.site.zone), None)
        try:
            return OccupancyForecast(forecast=_for_the_bus(forecast(state, event.at).forecast))
        except NoForecast as lack:
            return Declined(reason=str(lack))

    def plan_at(state: State, at: int, history: History | None) -> Action:
        try:
            surveyed = forecast(state, at, history)
            reach = scopes(state, surveyed)
            return planned(surveyed, reach, choose(state, surveyed, reach))
        except NoForecast as lack:
            return Declined(reason=str(lack))

    return Policy(decide, release=2, look_back=plan_at)


def _first_days(state: State, surveyed: SiteForecast, reach: dict[str, Scope]) -> dict[str, Levers]:
    return {unit: each.choice(0) for unit, each in solutions(state, surveyed, reach).items()}


POLICY = policy_of(_first_days)

"""How full the hospital will be, and what the planner advises."""

from datetime import date, datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.planning import (
    Forecast,
    Grounds,
    Hour,
    Levers,
    Night,
    OccupancyPlanned,
    Outlook,
)
from twin.calendar import local_day
from twin.state import State
from wardtwin.dashboard.recent import AgentActivity

HISTORY_DAYS = 10


class PastNight(BaseModel):
    date: date
    occupied: int | float


class Fan(BaseModel):
    """The latest complete censuses and the coming ones, of a unit or, without one, of all."""

    unit: str | None
    measure: Literal["beds", "percent"]
    history: list[PastNight]
    hours: list[Hour]
    nights: list[Night]


class UnitAdvice(Levers):
    unit: str
    grounds: Grounds | None


class AdviceView(BaseModel):
    """The plan for `date`. If there is none, `missing` says why.

    A plan on imported history is worked out for the page, and is not `logged`.
    """

    date: date
    logged: bool = True
    carried_out: bool = False
    units: list[UnitAdvice] = []
    missing: str | None = None


class Planner(BaseModel):
    made_at: datetime | None
    fans: list[Fan]
    warnings: list[str]
    advice: AdviceView


def planner(
    state: State, record: AgentActivity, unasked: Action | None, forecast: Forecast | None
) -> Planner | None:
    if "planner" not in state.agents:
        return None
    today = local_day(state.clock, state.site.zone)
    outlooks: dict[str | None, Outlook | None] = {}
    if forecast:
        outlooks[None] = forecast.total
        outlooks.update(forecast.units.items())
    return Planner(
        made_at=forecast.made_at if forecast else None,
        fans=[_fan(state, unit, each, today) for unit, each in outlooks.items() if each],
        warnings=list(forecast.warnings) if forecast else [],
        advice=_advice(state, record, unasked, today),
    )


def _fan(state: State, unit: str | None, outlook: Outlook, today: date) -> Fan:
    history = []
    for day in (today - timedelta(ago) for ago in range(HISTORY_DAYS, 0, -1)):
        census = state.census.days.get(day)
        if census and census.complete and (unit in census.units if unit else not census.missing):
            occupied = census.units[unit].occupied if unit else census.occupied
            history.append(PastNight(date=day, occupied=occupied))
    nights = [night for night in outlook.nights if night.date >= today]
    return Fan(
        unit=unit,
        measure=outlook.measure,
        history=history,
        hours=list(outlook.hours),
        nights=nights,
    )


def _advice(state: State, record: AgentActivity, unasked: Action | None, today: date) -> AdviceView:
    plan = unasked if isinstance(unasked, OccupancyPlanned) else state.wards.plan
    if plan and plan.date == today:
        units = [
            UnitAdvice(unit=unit, grounds=plan.grounds.get(unit), **dict(plan.units.get(unit, ())))
            for unit in plan.units | plan.grounds
        ]
        units.sort(key=lambda unit: -unit.total)
        return AdviceView(
            date=today, logged=not unasked, carried_out=state.wards.plan_applied, units=units
        )
    if isinstance(unasked, Declined):
        return AdviceView(date=today, missing=unasked.reason)
    if record.in_time and not record.in_time[-1]:
        return AdviceView(date=today, missing="the planner did not answer in time")
    return AdviceView(
        date=today, missing=record.declined or "the first plan comes with the next midnight"
    )

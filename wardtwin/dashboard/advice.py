"""The plan in force, as a list of actions, each with what staff said of it."""

import logging
from datetime import date, datetime

from pydantic import BaseModel

from agents.planner.advice import plan_moment
from agents.planner.wording import actions_in_words
from bus_schemas.messages.planning import Grounds, Levers, OccupancyPlanned
from bus_schemas.messages.responses import Responded, advised_actions, made_at
from twin.calendar import local_day
from twin.history.responses import Responses
from wardtwin.api.past_plans import LoggedPlan, asked_plan, logged_plan
from wardtwin.dashboard.scene import Scene
from wardtwin.reports.name_order import natural_key


class UnitAdvice(Levers):
    """One unit's levers, and why."""

    unit: str
    grounds: Grounds | None


class AdvisedAction(BaseModel):
    """One lever of one unit, in figures and in `words`, with the response that stands."""

    unit: str
    lever: str
    advised: int
    words: str
    response: Responded | None


class AdviceView(BaseModel):
    """The plan for `date`, made at `made_at`. If there is none, `missing` says why.

    A plan that no agent was asked for, as on imported history, is worked out for the page and is
    not `logged`. `attention` has the units that need something, fullest first, and `reasons` are
    those that staff may give in a response.
    """

    date: date
    made_at: datetime | None = None
    logged: bool = True
    carried_out: bool = False
    summary: list[str] = []
    attention: list[str] = []
    actions: list[AdvisedAction] = []
    unhelped: dict[str, str] = {}
    units: list[UnitAdvice] = []
    reasons: list[str] = []
    missing: str | None = None


def advice(scene: Scene, no_forecast: str | None) -> AdviceView:
    """The plan that was logged by the scene's moment, or else the planner's answer for it.

    `no_forecast` says why that day has no forecast, if so.
    """
    zone = scene.state.site.zone
    today, asked = local_day(scene.then.clock, zone), scene.recent.agents["planner"]
    if logged := _logged(scene, today):
        return _told(scene, logged.plan, carried_out=logged.carried_out)
    if asked.asked_on == today and not asked.in_time[-1]:
        return AdviceView(date=today, missing="the planner did not answer in time")
    if no_forecast:
        return AdviceView(date=today, missing=no_forecast)
    plan = _asked(scene)
    if isinstance(plan, str):
        return AdviceView(date=today, missing=(asked.asked_on == today and asked.declined) or plan)
    return _told(scene, plan, logged=False)


def _logged(scene: Scene, today: date) -> LoggedPlan | None:
    wards = scene.state.wards
    if scene.then is not scene.state:
        return logged_plan(scene.log, scene.state.site.zone, today, scene.then.clock)
    is_current = wards.plan and wards.plan.date == today
    return LoggedPlan(wards.plan, wards.plan_applied) if wards.plan and is_current else None


def _asked(scene: Scene) -> OccupancyPlanned | str:
    at = plan_moment(scene.state, scene.then.clock)
    try:
        return asked_plan(scene.state, at, scene.history)
    except Exception:  # somebody's own planner must not take the page with it
        logging.getLogger(__name__).exception("the planner failed on imported history")
        return "the planner failed"


def _told(
    scene: Scene, plan: OccupancyPlanned, *, logged: bool = True, carried_out: bool = False
) -> AdviceView:
    site = scene.state.site
    made, counts = made_at(plan, site.zone), advised_actions(plan)
    responses = _responses_to(made, scene.history.responses)
    counts |= {action: each.advised for action, each in responses.items()}
    attention = list(dict.fromkeys([*plan.attention, *(unit for unit, _ in counts)]))
    units = sorted(plan.units | plan.grounds, key=natural_key)
    return AdviceView(
        date=plan.date,
        made_at=made,
        logged=logged,
        carried_out=carried_out,
        summary=list(plan.summary),
        attention=attention,
        actions=[
            AdvisedAction(
                unit=unit,
                lever=lever,
                advised=count,
                words=_words(plan, unit, lever, count),
                response=responses.get((unit, lever)),
            )
            for unit in attention
            for lever in Levers.model_fields
            if (count := counts.get((unit, lever)))
        ],
        unhelped=plan.unhelped,
        units=[
            UnitAdvice(unit=unit, grounds=plan.grounds.get(unit), **dict(plan.units.get(unit, ())))
            for unit in dict.fromkeys([*(unit for unit in attention if unit in units), *units])
        ],
        reasons=list(site.planning.response_reasons),
    )


def _responses_to(made: datetime, responses: Responses) -> dict[tuple[str, str], Responded]:
    return {(each.unit, each.lever): each for each in responses.values() if each.plan == made}


def _words(plan: OccupancyPlanned, unit: str, lever: str, count: int) -> str:
    """The planner's own sentence, unless it gave none or has since changed the number."""
    grounds, is_unchanged = plan.grounds.get(unit), getattr(plan.units.get(unit), lever, 0) == count
    said = grounds.actions.get(lever) if grounds and is_unchanged else None
    return said or actions_in_words(Levers(**{lever: count}))[lever]

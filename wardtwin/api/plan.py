"""What each ward should do in the rest of the day."""

from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING

from agents.planner.advice import plan_moment
from agents.planner.pool_plan import REMOVALS
from agents.planner.week_plan import WeekPlan, week_plan
from bus_schemas.messages.planning import Levers
from bus_schemas.site import Site
from replay.log_forecast import forecast_of_log
from twin.forecast.levels import Levels
from wardtwin.api.arguments import When, as_moment
from wardtwin.api.directory import DataDirectory, under_site
from wardtwin.api.forecast import covered_instant, dated
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "date": date,
    "unit": str,
    **dict.fromkeys(REMOVALS, int),
    **dict.fromkeys(("risk_without", "risk_with", "cost_without", "cost_with"), float),
    "shortfall": int,
    "advice": str,
    "reason": str,
    **dict.fromkeys((lever for lever in Levers.model_fields if lever not in REMOVALS), int),
    "elsewhere": int,
    "made_at": datetime,
}


def plan(self: DataDirectory, at: When | None = None) -> "pd.DataFrame":
    """Say what each ward should do in the rest of the day.

    Parameters
    ----------
    at
        Give the plan that was in force then, with everything later hidden. By default it is that of
        the last midnight or bed meeting that the data covers.

    Returns
    -------
    DataFrame
        A row for each `unit`. `early_discharges`, `postponements`, `transfers`, `moves_out` and
        `moves_back` count patients, and `escalation_beds` the beds to have open.
        `risk_without` and `risk_with` are the chances of a crowded night, and the two costs are
        those expected of the week; they are NaN where beds are unknown. `shortfall` is how many
        patients too many are still expected, and `elsewhere` how many will need a bed on another
        ward. `advice` and `reason` say it in words. `attrs["summary"]` is the answer for the whole
        hospital, and `attrs["notes"]` says what the plan lacks.

    Examples
    --------
    >>> hospital.plan()[["date", "unit"]]
            date      unit
    0 2025-05-01   medical
    1 2025-05-01  surgical
    """
    week, _ = make_plan(self.home, self.given_site, at)
    frame = plan_rows(week).frame()
    frame.attrs["summary"] = list(week.summary)
    return frame


def make_plan(
    home: Home, site: Site | None = None, at: When | None = None
) -> tuple[WeekPlan, Levels]:
    """The plan, with the recent census for its charts."""
    when = as_moment(at, "--at")
    with home.log() as log:
        state = under_site(log.state(), site)
        moment = plan_moment(state, None if when is None else covered_instant(when, state))
        made = forecast_of_log(log, state, moment)
    week = week_plan(state, made)
    return week if when else replace(week, forecast=dated(week.forecast, state)), made.levels


def plan_rows(week: WeekPlan) -> Rows:
    """A row for each unit, about the rest of the day."""
    records = (
        {
            "date": week.date,
            "made_at": week.made_at,
            "unit": unit,
            **vars(each),
            **dict(each.levers),
        }
        for unit, each in sorted(week.units.items())
    )
    return Rows(COLUMNS, records, week.forecast.warnings)

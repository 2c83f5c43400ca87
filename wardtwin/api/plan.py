"""What each ward should do on the coming day."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from agents.planner.week_plan import WeekPlan, week_plan
from bus_schemas.messages.planning import Levers
from bus_schemas.site import Site
from replay.log_forecast import forecast_of_log
from twin.forecast.levels import Levels
from twin.forecast.site import latest_midnight
from wardtwin.api.directory import DataDirectory, under_site
from wardtwin.api.forecast import dated
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "date": date,
    "unit": str,
    **dict.fromkeys(Levers.model_fields, int),
    **dict.fromkeys(("risk_without", "risk_with", "cost_without", "cost_with"), float),
    "shortfall": int,
    "advice": str,
    "reason": str,
}


def plan(self: DataDirectory) -> "pd.DataFrame":
    """Say what each ward should do on the coming day.

    Returns
    -------
    DataFrame
        A row for each `unit`. `early_discharges`, `postponements` and `transfers` count patients.
        `risk_without` and `risk_with` are the chances of a crowded night, and the two costs are
        those expected of the week; they are NaN where beds are unknown. `shortfall` is how many
        patients too many are still expected. `advice` and `reason` say it in words, and
        `attrs["notes"]` says what the plan lacks.

    Examples
    --------
    >>> hospital.plan()[["date", "unit"]]
            date      unit
    0 2025-05-01   medical
    1 2025-05-01  surgical
    """
    week, _ = make_plan(self.home, self.given_site)
    return plan_rows(week).frame()


def make_plan(home: Home, site: Site | None = None) -> tuple[WeekPlan, Levels]:
    """The plan, with the recent census for its charts."""
    with home.log() as log:
        state = under_site(log.state(), site)
        made = forecast_of_log(log, state, latest_midnight(state))
    week = week_plan(state, made)
    return replace(week, forecast=dated(week.forecast, state)), made.levels


def plan_rows(week: WeekPlan) -> Rows:
    """A row for each unit, about the coming day."""
    records = (
        {"date": week.date, "unit": unit, **vars(each), **dict(each.levers)}
        for unit, each in sorted(week.units.items())
    )
    return Rows(COLUMNS, records, week.forecast.warnings)

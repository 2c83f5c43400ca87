"""The page's tables as rows, for CSV."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from bus_schemas.messages.planning import Forecast
from bus_schemas.site.agents import ROLES
from replay.scorecard.findings import AGENT_NAMES, Row
from wardtwin.api.forecast import forecast_rows
from wardtwin.dashboard.advice import AdviceView
from wardtwin.dashboard.beds import Beds, Unit
from wardtwin.dashboard.clinic import Decision, ProviderView
from wardtwin.dashboard.health import Agent
from wardtwin.dashboard.scoring import ScorecardView
from wardtwin.dashboard.view import View
from wardtwin.reports.rows import Rows

Table = Literal["units", "forecast", "hours", "advice", "providers", "decisions", "agents"]
_LEADING = ("pseudonym", "agent", "name", "verdict", "unit", "patient_class", "place", "waiting")
_ADVICE = ("plan", "unit", "lever", "advised", "words", "outcome", "done", "reason")


class AgentFigure(Row):
    """A figure of the scorecard, with its agent's verdict."""

    agent: str
    name: str
    verdict: str


class MeasuredUnit(Unit):
    """A unit, with whether `occupied` counts patients in `beds` or is a `percent`."""

    measure: str


def rows_of(view: View, table: Table) -> Rows:
    """A table of a view. One that the site lacks has only its header."""
    planner, clinic = view.planner, view.clinic
    match table:
        case "units":
            return of_models(MeasuredUnit, _units(view.beds) if view.beds else ())
        case "forecast" | "hours":
            ahead = (planner and planner.forecast) or Forecast(after=view.time.date())
            return forecast_rows(ahead, hourly=table == "hours")
        case "advice":
            return Rows(dict.fromkeys(_ADVICE), _actions(planner.advice) if planner else ())
        case "providers":
            return of_models(ProviderView, clinic.providers if clinic else ())
        case "decisions":
            return of_models(Decision, clinic.decisions if clinic else ())
        case "agents":
            return of_models(Agent, view.agents)


def figures(card: ScorecardView) -> Rows:
    """Each agent's summary, and then its figures."""
    scores = {role: score for role in ROLES if (score := getattr(card, role))}
    return of_models(
        AgentFigure,
        (
            AgentFigure(agent=role, name=AGENT_NAMES[role], verdict=score.verdict, **dict(row))
            for role, score in scores.items()
            for row in (Row(measure="Summary", value=score.summary), *score.rows)
        ),
    )


def of_models(kind: type[BaseModel], models: Iterable[BaseModel]) -> Rows:
    """A column for each field, with those that name the row first."""
    fields = kind.model_fields
    names = dict.fromkeys([*(name for name in _LEADING if name in fields), *fields])
    records = (model.model_dump(mode="json") for model in models)
    return Rows(names, ({name: _cell(each[name]) for name in names} for each in records))


def _units(beds: Beds) -> Iterable[MeasuredUnit]:
    return (MeasuredUnit(measure=beds.measure, **dict(unit)) for unit in beds.units)


def _actions(advice: AdviceView) -> Iterable[dict[str, Any]]:
    return (
        dict(action.response or ()) | dict(action) | {"plan": advice.made_at}
        for action in advice.actions
    )


def _cell(value: object) -> object:
    return " ".join(value) if isinstance(value, list) else value

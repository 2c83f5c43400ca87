"""The page's tables as CSV."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from bus_schemas.messages.planning import Night
from bus_schemas.site.agents import ROLES
from replay.scorecard.findings import AGENT_NAMES, Row
from wardtwin.dashboard.scoring import ScorecardView
from wardtwin.dashboard.view import View
from wardtwin.reports.spreadsheet import csv_bytes

Table = Literal["units", "forecast", "providers", "decisions", "agents"]
_LEADING = ("pseudonym", "agent", "unit", "patient_class", "place", "waiting")


class UnitNight(Night):
    unit: str | None


class AgentFigure(Row):
    agent: str
    name: str
    verdict: str


def rows_of(view: View, table: Table) -> Sequence[BaseModel]:
    match table:
        case "units" if view.beds:
            return view.beds.units
        case "forecast" if view.planner:
            fans = view.planner.fans
            return [UnitNight(unit=fan.unit, **dict(night)) for fan in fans for night in fan.nights]
        case "providers" if view.clinic:
            return view.clinic.providers
        case "decisions" if view.clinic:
            return view.clinic.decisions
        case "agents":
            return view.agents
    return []


def figures(card: ScorecardView) -> list[AgentFigure]:
    scores = {role: score for role in ROLES if (score := getattr(card, role))}
    return [
        AgentFigure(agent=role, name=AGENT_NAMES[role], verdict=score.verdict, **dict(row))
        for role, score in scores.items()
        for row in (Row(measure="Summary", value=score.summary), *score.rows)
    ]


def as_csv(rows: Sequence[BaseModel]) -> bytes:
    """A column for each field, with those that name the row first."""
    records = [row.model_dump(mode="json") for row in rows]
    fields = records[0] if records else {}
    names = list(dict.fromkeys([*(name for name in _LEADING if name in fields), *fields]))
    return csv_bytes(names, ([_cell(record[name]) for name in names] for record in records))


def _cell(value: object) -> object:
    return " ".join(value) if isinstance(value, list) else value

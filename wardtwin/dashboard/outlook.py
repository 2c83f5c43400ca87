"""How full the hospital will be: the forecast of the commands, with the censuses before it."""

from collections.abc import Container
from datetime import date, datetime, timedelta
from math import isnan
from typing import Literal

from pydantic import BaseModel, Field

from agents.planner.crowded import likely_crowded
from bus_schemas.messages.planning import Forecast, Hour, Night, Outlook
from twin.calendar import local_day
from twin.forecast.levels import Levels, NoForecast
from twin.forecast.site import SiteForecast, forecast, latest_moment
from wardtwin.dashboard.advice import AdviceView, advice
from wardtwin.dashboard.scene import Scene
from wardtwin.reports.forecast import crowded_units
from wardtwin.reports.name_order import natural_key

HISTORY_DAYS = 10


class PastNight(BaseModel):
    """A midnight's census, in the measure of the forecast that follows it."""

    date: date
    occupied: int | float


class Fan(BaseModel):
    """The latest complete censuses and the coming ones, of a unit or, without one, of all."""

    unit: str | None
    measure: Literal["beds", "percent"]
    now: float | None
    history: list[PastNight]
    hours: list[Hour]
    nights: list[Night]


class Planner(BaseModel):
    """The forecast from `made_at`, and the plan in force. Without fans, `missing` says why.

    `crowded` is the command's sentence about the units that are likely to be crowded, if any are.
    """

    made_at: datetime | None = None
    fans: list[Fan] = []
    crowded: str | None = None
    warnings: list[str] = []
    missing: str | None = None
    advice: AdviceView
    forecast: Forecast | None = Field(None, exclude=True)  # for the CSV


def forecast_of(scene: Scene) -> SiteForecast | str:
    """What `wardtwin forecast` gives for the scene's moment, or why it gives nothing."""
    try:
        covered = latest_moment(scene.state)
        if scene.is_past and not scene.is_complete:
            return "the data covers this time only in part"
        return forecast(scene.state, min(scene.then.clock, covered), scene.history)
    except NoForecast as lack:
        return str(lack)


def planner(scene: Scene, ahead: SiteForecast | str) -> Planner:
    """The forecast and the advice. A forecast from an earlier day keeps only its coming nights."""
    if isinstance(ahead, str):
        return Planner(missing=ahead, advice=advice(scene, ahead))
    told, today = ahead.forecast, local_day(scene.then.clock, scene.state.site.zone)
    outlooks: dict[str | None, Outlook] = {None: told.total} if told.total else {}
    outlooks.update((unit, told.units[unit]) for unit in sorted(told.units, key=natural_key))
    fans = [
        Fan(
            unit=unit,
            measure=outlook.measure,
            now=outlook.now,
            history=_history(ahead.levels, unit, scene.history.days),
            hours=[hour for hour in outlook.hours if hour.time.timestamp() > scene.then.clock],
            nights=[night for night in outlook.nights if night.date >= today],
        )
        for unit, outlook in outlooks.items()
        if outlook.nights[-1].date >= today
    ]
    lack = None if told.after + timedelta(1) == today else f"the data is complete to {told.after}"
    return Planner(
        made_at=told.made_at,
        fans=fans,
        crowded=crowded_units(told) if likely_crowded(told) and not lack else None,
        warnings=list(told.warnings),
        missing=None if fans else lack,
        advice=advice(scene, lack),
        forecast=told,
    )


def _history(levels: Levels, unit: str | None, counted: Container[date]) -> list[PastNight]:
    """Only the nights that were counted: a young simulation's forecast has made-up ones too."""
    census = (levels.with_units([unit]) if unit else levels).total
    shown = [] if census is None else census[-HISTORY_DAYS:].tolist()
    return [
        PastNight(date=day, occupied=_plain(level))
        for ago, level in enumerate(shown, 1 - len(shown))
        if (day := levels.last + timedelta(ago)) in counted and not isnan(level)
    ]


def _plain(level: float) -> int | float:
    return int(level) if level.is_integer() else round(level, 1)

"""The planner's answer."""

import datetime as dt
from typing import Self

from pydantic import model_validator

from bus_schemas.messages.actions import Action, Question
from bus_schemas.messages.envelope import Count, Part
from bus_schemas.site.base import Name


class HuddleCalled(Question):
    """It is `planning.huddle_time` on `date`, and the forecast is due to be refreshed."""

    TYPE = "huddle.called"
    ASKS = "planner"

    date: dt.date


class Levers(Part):
    """How many patients each lever should remove from one unit."""

    early_discharges: Count = 0
    postponements: Count = 0
    transfers: Count = 0

    @property
    def total(self) -> int:
        return self.early_discharges + self.postponements + self.transfers


class OccupancyPlanned(Action):
    """What to do on `date`, the day after the census. `remove` is the total of all levers."""

    TYPE = "action.occupancy_planned"
    SENDERS = ("planner",)

    date: dt.date
    remove: Count
    units: dict[Name, Levers] = {}

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.remove != sum(levers.total for levers in self.units.values()):
            raise ValueError("remove must be the total of the levers under units")
        return self

"""What staff did about the planner's advice."""

from datetime import datetime, time, tzinfo
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from bus_schemas.messages.envelope import Count, Payload
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.site.base import Name

ResponseOutcome = Literal["done", "partly", "declined", "withdrawn"]


class Responded(Payload):
    """Staff's response to one action: a `lever` of a `unit`, in the plan that was made at `plan`.

    Of the `advised` number, `done` were carried out. `reason` is from the site's list. A later
    response to the same action replaces this one, and one that is `withdrawn` leaves none.
    """

    TYPE = "advice.responded"

    plan: AwareDatetime
    unit: Name
    lever: Annotated[str, Field(pattern=r"^[a-z][a-z_]{0,63}$")]
    advised: Annotated[Count, Field(ge=1)]
    outcome: ResponseOutcome
    done: Count = 0
    reason: Name | None = None

    @property
    def action(self) -> str:
        """A key that all responses to one action share."""
        return f"{int(self.plan.timestamp())} {self.lever} {self.unit}"

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        possible = {"done": [self.advised], "partly": range(1, self.advised)}
        if self.done not in possible.get(self.outcome, [0]):
            raise ValueError("done must be all of the advised, some or none, as the outcome says")
        return self


def advised_actions(plan: OccupancyPlanned) -> dict[tuple[str, str], int]:
    """How many the plan asks for, by unit and lever, where that is more than none."""
    return {
        (unit, lever): count
        for unit, levers in plan.units.items()
        for lever, count in levers
        if count
    }


def made_at(plan: OccupancyPlanned, zone: tzinfo) -> datetime:
    """The moment from which a plan was made. It is the name by which a response knows the plan."""
    stated = plan.forecast.made_at if plan.forecast else None
    return (stated or datetime.combine(plan.date, time(), zone)).astimezone(zone)

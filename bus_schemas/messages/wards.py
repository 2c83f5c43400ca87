"""Stays in beds, and the midnight census."""

import datetime as dt
from typing import Literal

from pydantic import AwareDatetime

from bus_schemas.messages.actions import Question
from bus_schemas.messages.envelope import FEED, Count, Payload
from bus_schemas.site.base import Name

Route = Literal["emergency", "elective", "waitlist", "other", "unknown"]


class Admitted(Payload):
    """A stay begins. From the waitlist it keeps the listing's subject.

    `by_turn` says that it used its class's turn, which passes to the next class of the pool.
    """

    TYPE = "ward.admitted"
    SENDERS = (FEED,)

    unit: Name
    route: Route = "unknown"
    patient_class: Name | None = None
    bed: Name | None = None
    by_turn: bool | None = None


class Transferred(Payload):
    """A patient moves to `unit`."""

    TYPE = "ward.transferred"
    SENDERS = (FEED,)

    unit: Name
    bed: Name | None = None


class Discharged(Payload):
    """A stay ends. `lever` is set if a plan ended it."""

    TYPE = "ward.discharged"
    SENDERS = (FEED,)

    unit: Name
    lever: Literal["early_discharge", "transfer_out"] | None = None


class Postponed(Payload):
    """A plan moved an elective admission to `until`."""

    TYPE = "ward.postponed"

    unit: Name
    until: AwareDatetime


class CensusTaken(Question):
    """Who is in a bed at the local midnight that ends `date`.

    `complete` is false if the data covers that day only in part.
    """

    TYPE = "census.taken"
    ASKS = "planner"

    date: dt.date
    occupied: Count
    units: dict[Name, Count]
    complete: bool = True

"""Stays in beds, and the midnight census."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from bus_schemas.messages.actions import Question
from bus_schemas.messages.envelope import FEED, Count, Part, Payload
from bus_schemas.site.base import Beds, Name

Route = Literal["emergency", "elective", "waitlist", "other", "unknown"]
Basis = Literal["stays", "beds", "percent"]
WhyIncomplete = Literal[
    "before", "filling", "after", "discharges", "gap", "no_admissions", "quiet", "unseen"
]
WHY_INCOMPLETE: dict[WhyIncomplete, str] = {
    "before": "the data had not begun",
    "filling": "patients who came before the data began, or in a gap, may be missing",
    "after": "the data on admissions ends before the day does",
    "discharges": "the data lists only ended stays, so it lacks those still in a bed at its end",
    "gap": "no extract or message covers the day, or hours of it that are usually busy",
    "no_admissions": "nobody was admitted, which is unlikely here",
    "quiet": "the live feed was silent",
    "unseen": "it counts patients who may have left, since the data would not have their discharge",
}
Level = Count | Annotated[float, Field(ge=0, le=10_000_000)]  # a float for a percentage


class Pathway(Part):
    """How far a simulated patient has come, so that a run can resume. Real data has none.

    The patient belongs to the ward or group `home`, after `spell` onward moves, and lies at the
    `stop` of that number on the way there, if at any. The spell began `waited` seconds ago.
    """

    home: Name
    spell: Count = 0
    stop: Count | None = None
    waited: Annotated[int, Field(ge=0)] | None = None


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
    specialty: Name | None = None
    pathway: Pathway | None = None


class Transferred(Payload):
    """A patient moves to `unit`. Without a `specialty` they keep the one that they had."""

    TYPE = "ward.transferred"
    SENDERS = (FEED,)

    unit: Name
    bed: Name | None = None
    specialty: Name | None = None
    pathway: Pathway | None = None


class Discharged(Payload):
    """A stay ends. `lever` is set if a plan ended it."""

    TYPE = "ward.discharged"
    SENDERS = (FEED,)

    unit: Name
    lever: Literal["early_discharge", "transfer_out"] | None = None


class Postponed(Payload):
    """A plan moved an elective admission to `until`. `home` is its group, if not `unit`'s own."""

    TYPE = "ward.postponed"

    unit: Name
    until: AwareDatetime
    home: Name | None = None


class Census(Payload):
    """Who is in a bed at the local midnight that ends `date`.

    `complete` is false if the data covers that day only in part, for the reason `why_incomplete`.
    `basis` says whether the twin counted its own stays, or the hospital reported beds or
    percentages. `occupied` is the sum over `units`, or the mean of percentages; it is no total if
    some units are `missing`.
    """

    date: dt.date
    occupied: Level
    units: dict[Name, Level]
    complete: bool = True
    basis: Basis = "stays"
    missing: tuple[Name, ...] | None = None
    why_incomplete: WhyIncomplete | None = None


class CensusTaken(Census, Question):
    """The census of the day that has just ended."""

    TYPE = "census.taken"
    ASKS = "planner"


class CensusRestated(Census):
    """A past day's census, corrected or newly known. It asks no agent."""

    TYPE = "census.restated"


class CapacityChanged(Payload):
    """`unit` has that many beds from the day `since`, until a later change."""

    TYPE = "capacity.changed"
    SENDERS = (FEED,)

    unit: Name
    beds: Beds
    since: dt.date

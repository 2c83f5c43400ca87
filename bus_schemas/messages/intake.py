"""Real data: what a feed reports, corrections, imports, and whether the feed is alive."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, SerializeAsAny, ValidationInfo, field_validator

from bus_schemas.messages.envelope import FEED, PAYLOADS, Count, Part, Payload, tolerance
from bus_schemas.messages.facts import Appointment, Merge, Movement, Renumbering
from bus_schemas.site.base import Name

MAX_REPORTED_FACTS = 100
ImportKind = Literal[
    "stays",
    "transfers",
    "emergency",
    "bookings",
    "appointments",
    "waitlist",
    "census",
    "capacity",
    "hl7",
    "fhir",
    "bed list",
]
WordKind = Literal["locations", "classes", "routes", "providers", "specialties", "statuses"]
Lack = Literal["times", "providers", "booking_times", "visit_times"]
_STEP_TYPES = ("ward.", "waitlist.", "clinic.", "emergency.", "booking.")


class Reported(Payload):
    """What one message of a live feed says. Not this is logged, but the events that follow."""

    TYPE = "feed.reported"
    SENDERS = (FEED,)

    key_id: Name
    movements: Annotated[tuple[Movement, ...], Field(max_length=MAX_REPORTED_FACTS)] = ()
    appointments: Annotated[tuple[Appointment, ...], Field(max_length=MAX_REPORTED_FACTS)] = ()
    merges: Annotated[tuple[Merge, ...], Field(max_length=MAX_REPORTED_FACTS)] = ()
    renumberings: Annotated[tuple[Renumbering, ...], Field(max_length=MAX_REPORTED_FACTS)] = ()


class FeedHeard(Payload):
    """The live feed has begun, or speaks again after it was quiet."""

    TYPE = "feed.heard"


class FeedQuiet(Payload):
    """The live feed has said nothing `since` then, so the twin is stale."""

    TYPE = "feed.quiet"

    since: AwareDatetime


class Step(Part):
    """One event of a subject's timeline."""

    type: str
    time: AwareDatetime
    data: SerializeAsAny[Payload]

    @field_validator("data", mode="before")
    @classmethod
    def _as_its_type(cls, data: object, info: ValidationInfo) -> Payload:
        if isinstance(data, Payload):
            return data
        name = info.data.get("type", "")
        if name not in PAYLOADS or not name.startswith(_STEP_TYPES):
            raise ValueError("a step is an event of a stay, visit, booking, listing or appointment")
        return PAYLOADS[name].model_validate(data, **tolerance(info))


class Corrected(Payload):
    """The subject's events so far, which are repeated in `was`, give way to those in `now`."""

    TYPE = "timeline.corrected"

    was: tuple[Step, ...]
    now: tuple[Step, ...]


class Doubted(Payload):
    """The length of this stay is not known, so it is kept out of fits.

    It is `too_long` until its discharge comes, and `estimated` if the twin had to guess that.
    """

    TYPE = "ward.doubted"

    reason: Literal["too_long", "estimated"]


class Placed(Payload):
    """A real patient leaves the list for a bed. The stay, if it is known, has its own events."""

    TYPE = "waitlist.placed"

    patient_class: Name


class Imported(Payload):
    """An import is in the log. It fully covers the days from `since` through `through`, if any.

    `lacks` names what its facts do not say. An import of several kinds logs one of these for each,
    with the same `number`.
    """

    TYPE = "import.finished"

    number: Count
    kind: ImportKind
    facts: Count
    since: dt.date | None = None
    through: dt.date | None = None
    lacks: tuple[Lack, ...] = ()


class Undone(Payload):
    """The facts of an import are gone. The corrections that follow from that come just before."""

    TYPE = "import.undone"

    number: Count


class ClockSetBack(Payload):
    """The log's clock goes back to this event's time, since what had moved it on is gone.

    Advice from after that time is void. At the first instant of 1970 it says that nothing dated is
    left, so the site may begin again, also in another time zone.
    """

    TYPE = "clock.set_back"


class CensusWithdrawn(Payload):
    """Nothing is known of this day any longer."""

    TYPE = "census.withdrawn"

    date: dt.date


class CapacityWithdrawn(Payload):
    """The unit's change of beds on that day did not happen."""

    TYPE = "capacity.withdrawn"

    unit: Name
    since: dt.date


class WordMet(Payload):
    """A word has turned up that neither the site file nor an earlier import has."""

    TYPE = "word.met"

    kind: WordKind
    word: Name

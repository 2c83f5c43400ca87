"""What a log rests on: settings, mode, models and the opening state."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from bus_schemas.messages.bookings import BookingMade
from bus_schemas.messages.clinic import Booked
from bus_schemas.messages.emergency import EmergencyArrived
from bus_schemas.messages.envelope import Part, Payload, Subject
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
from bus_schemas.site.agents import Role
from bus_schemas.site.base import Name

Mode = Literal["live", "shadow"]
Origin = Literal["simulated", "real"]
ModelHash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Setup(Part):
    """A policy, the SHA-256 of its model file if it has one, and its release if not the first."""

    policy: Name
    model: ModelHash | None = None
    release: Annotated[int, Field(ge=2)] | None = None


class AgentSetup(Setup):
    """What an agent plays, and what runs in shadow beside it."""

    challenger: Setup | None = None


class Configured(Payload):
    """The first event of a log, and any later change of its premises. It never holds the seed."""

    TYPE = "site.configured"

    site: Site
    origin: Origin
    mode: Mode
    agents: dict[Role, AgentSetup] = {}


class ModelChanged(Payload):
    """An agent uses another model from here on."""

    TYPE = "model.changed"

    agent: Role
    model: ModelHash


class Fact(Part):
    subject: Subject
    time: AwareDatetime


class OpeningStay(Fact):
    """A stay as it stands, with when it `entered` its ward and its spell began, if later."""

    data: Admitted
    entered: AwareDatetime | None = None
    spell_began: AwareDatetime | None = None


class OpeningVisit(Fact):
    """A patient in the emergency department. One who is `decided` waits for a bed of `home`."""

    data: EmergencyArrived
    decided: AwareDatetime | None = None
    specialty: Name | None = None
    home: Name | None = None


class OpeningElective(Fact):
    data: BookingMade


class OpeningListing(Fact):
    data: Joined


class OpeningBooking(Fact):
    data: Booked


class Opened(Payload):
    """Who is in a bed, on the list and booked when a simulated log begins.

    `turns` gives, for each pool of beds, the class that last used its turn.
    """

    TYPE = "site.opened"

    stays: tuple[OpeningStay, ...] = ()
    listings: tuple[OpeningListing, ...] = ()
    bookings: tuple[OpeningBooking, ...] = ()
    visits: tuple[OpeningVisit, ...] = ()
    electives: tuple[OpeningElective, ...] = ()
    turns: dict[Name, Name] = {}

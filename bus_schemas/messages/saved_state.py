"""The schema of the state in a `log.checkpoint`.

It is part of the log's format, while the classes of `twin.state` are free to change. It has no
unknown and no missing keys, so a damaged checkpoint is an error and never an empty ward. Instants
are seconds since 1970.
"""

from datetime import date
from typing import Literal

from pydantic import Field

from bus_schemas.messages.configuration import AgentSetup, Mode, Origin
from bus_schemas.messages.emergency import AgeBand
from bus_schemas.messages.envelope import Message, Part
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.responses import Responded
from bus_schemas.messages.waitlist import DelayPredicted
from bus_schemas.messages.wards import Basis, Pathway, Route
from bus_schemas.site import Site
from bus_schemas.site.agents import Role


class SavedBooking(Part):
    slot: int
    made_at: int
    traits: dict[str, float | str] | None = None


class SavedTimedVisit(Part):
    kind: Literal["booked", "walk_in"]
    due: int
    began: int
    ended: int | None = None


class SavedSession(Part):
    provider: str
    starts: int
    slot: int
    expected: dict[str, SavedBooking]
    requests: list[str]
    booked_queue: dict[str, int]
    walk_in_queue: dict[str, int]
    counts: dict[str, int]
    due: dict[str, int] = {}
    visits: list[SavedTimedVisit] = []
    seeing: str | None = None


class SavedClinic(Part):
    sessions: dict[str, SavedSession]
    closed_sessions: int
    ledger: float
    unreviewed_since: int | None = None


class SavedListing(Part):
    joined: int
    prediction: DelayPredicted | None = None


class SavedListingEnd(Part):
    waited_seconds: int
    admitted: bool
    joined: int | None = None


class SavedWaitlist(Part):
    queues: dict[str, dict[str, SavedListing]]
    turns: dict[str, str]
    outcomes: dict[str, list[SavedListingEnd]]


class SavedStay(Part):
    unit: str
    admitted: int
    route: Route
    patient_class: str | None = None
    specialty: str | None = None
    entered: int | None = None
    pathway: Pathway | None = None
    spell_began: int | None = None
    gained: int


class SavedAway(Part):
    unit: str
    at: int
    home: str | None = None


class SavedWards(Part):
    stays: dict[str, SavedStay]
    beds: dict[str, dict[str, str | None]]
    postponed: dict[str, SavedAway]
    sent_home_early: dict[str, SavedAway]
    plan: OccupancyPlanned | None = None
    plan_applied: bool
    excess: float


class SavedEmergencyVisit(Part):
    arrived: int
    area: str | None = None
    triage: str | None = None
    age_band: AgeBand | None = None
    decided: int | None = None
    specialty: str | None = None
    home: str | None = None


class SavedElective(Part):
    booked: int
    planned: int
    unit: str | None = None
    specialty: str | None = None


class SavedUnitDay(Part):
    occupied: int | float
    admissions: int
    electives: int
    returned: int
    discharges: int
    day_cases: int
    elective_day_cases: int
    early: int
    sent_away: int
    postponed: int
    transfers_in: int
    transfers_out: int


class SavedDay(Part):
    occupied: int | float
    complete: bool
    units: dict[str, SavedUnitDay]
    basis: Basis
    missing: tuple[str, ...]


class SavedCensus(Part):
    days: dict[date, SavedDay]
    today: dict[str, SavedUnitDay]
    capacity: dict[str, dict[date, int]]


class SavedQuestions(Part):
    open: dict[str, Message]
    lapsed: list[str]
    unsettled: Message | None = None
    advice: dict[str, Message]
    recast_at: int


class SavedFeed(Part):
    live: bool
    quiet_since: int | None = None
    too_long: list[str]


class SavedState(Part):
    """The state of a hospital after event `seq`."""

    seq: int = Field(ge=0)
    clock: int
    began_at: int
    configured_at: int
    site: Site
    origin: Origin
    mode: Mode
    agents: dict[Role, AgentSetup]
    clinic: SavedClinic
    waitlist: SavedWaitlist
    wards: SavedWards
    emergency: dict[str, SavedEmergencyVisit]
    bookings: dict[str, SavedElective]
    census: SavedCensus
    questions: SavedQuestions
    feed: SavedFeed
    responses: dict[str, Responded] = {}

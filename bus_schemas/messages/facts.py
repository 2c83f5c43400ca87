"""What a row or a message from a real hospital says, once its identifiers are pseudonyms.

A fact may be late, repeated or wrong; intake works out the events. Instants are seconds since
1970, and a date without a time stands for its local noon. Locations, classes, routes, providers
and specialties are the hospital's own words, empty where it gave none: the site file maps them.

Facts are tuples, since an extract holds millions, and are validated only when they cross the bus.
A personal fact begins with its subject. A new field goes last and has a default, since the bus
carries a fact as a list; `bus_schemas.stored_facts` says how a log stores one.
"""

from datetime import date
from hashlib import sha256
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from bus_schemas.messages.emergency import AgeBand, EmergencyOutcome
from bus_schemas.messages.envelope import Subject
from bus_schemas.stored_facts import stored_as

MAX_WORD_CHARACTERS = 200
Word = Annotated[str, Field(max_length=MAX_WORD_CHARACTERS)]
Instant = Annotated[int, Field(ge=-2_208_988_800, lt=10_413_792_000)]  # from 1900 to 2299

MovementKind = Literal[
    "admit",  # A01, A04
    "transfer",  # A02, and each half of an A17
    "return",  # A22, from leave
    "reclass",  # A06, A07
    "discharge",  # A03
    "update",  # A08
    "pre_admit",  # A05, A14
    "cancel_admit",  # A11
    "cancel_transfer",  # A12
    "cancel_discharge",  # A13
    "cancel_return",  # A53
    "cancel_pre_admit",  # A27, A38
    "delete",  # A23
    "reassign",  # A44, A45: the visit is another patient's
]
MergeKind = Literal[
    "merge",  # A18, A30, A34, A36, A39, A40, A43, A46 to A48
    "link",  # A24
    "unlink",  # A37
    "delete",  # A29, in which both numbers are the same
    "fhir",  # a Patient, whose id on the server is `retired`
]
BookingOutcome = Literal["booked", "admitted", "cancelled", "no_bed", "entered_in_error"]
Role = Literal["emergency", "booking", "other number", "fhir patient", "fhir resource"]
MAX_OTHER_NUMBERS = 8
OtherNumbers = Annotated[tuple[Subject, ...], Field(max_length=MAX_OTHER_NUMBERS)]
# What sort of record number a message gave: its type, who assigned it, and whether it is long
# enough to equal no other by chance.
Series = tuple[Word, Word, bool]
Attendance = Literal[
    "booked", "arrived", "seen", "no_show", "cancelled", "turned_away", "entered_in_error"
]


def in_role(role: Role, pseudonym: str) -> str:
    """The pseudonym of the same number in another role, such as a visit's emergency part."""
    return sha256(f"{role}:{pseudonym}".encode()).hexdigest()[:32]


@stored_as("stay")
class Stay(NamedTuple):
    """A whole stay, as a row or a FHIR Encounter gives it. `moves` holds (entered, location).

    An Encounter has its id on the server in `resource`, and that of the one above in `part_of`.
    Each fact of a FHIR resource has the time of its version in `updated`.
    """

    visit: Subject
    admitted: Instant
    discharged: Instant | None = None
    location: Word = ""
    route: Word = ""
    patient_class: Word = ""
    patient: Subject | None = None
    dates_only: bool = False
    moves: tuple[tuple[Instant, Word], ...] = ()
    cancelled: bool = False
    specialty: Word = ""
    resource: Subject | None = None
    part_of: Subject | None = None
    updated: Instant | None = None


@stored_as("placement")
class Placement(NamedTuple):
    """A row of a table of transfers: the time that a visit spent in one location."""

    visit: Subject
    entered: Instant
    left: Instant | None
    location: Word
    patient: Subject | None = None
    specialty: Word = ""


@stored_as("movement")
class Movement(NamedTuple):
    """An ADT message. It happened `at`; `recorded` orders it among those that cancel or correct.

    `admitted`, `discharged` and `planned` are the visit's times as this message states them. If it
    has no visit number, its account stands in for `visit`, and it is `by_account`. `control` is
    a keyed digest of its control id, which tells a resend from an event that was entered again.
    """

    visit: Subject
    kind: MovementKind
    at: Instant
    recorded: Instant
    location: Word = ""
    bed: Word = ""
    route: Word = ""
    patient_class: Word = ""
    patient: Subject | None = None
    prior_location: Word = ""
    admitted: Instant | None = None
    discharged: Instant | None = None
    sent: Instant | None = None
    clears_discharge: bool = False
    account: Subject | None = None
    by_account: bool = False
    specialty: Word = ""
    planned: Instant | None = None
    age_band: AgeBand | None = None
    other_numbers: OtherNumbers = ()
    series: Series | None = None
    control: Word = ""


@stored_as("renumbering")
class Renumbering(NamedTuple):
    """A visit, or else an account, has got another number or has been merged into another."""

    retired: Subject
    visit: Subject
    recorded: Instant
    of_account: bool = False


@stored_as("sighting")
class Sighting(NamedTuple):
    """A row of the hospital's bed list: this visit is in a bed."""

    visit: Subject
    location: Word = ""
    admitted: Instant | None = None
    patient: Subject | None = None


@stored_as("absence")
class Absence(NamedTuple):
    """A bed list lacks this visit, so it has ended: at a guess, at `estimate`."""

    visit: Subject
    estimate: Instant


@stored_as("deleted")
class Deleted(NamedTuple):
    """A later `table` lacks this visit, so it is no stay until something more is said of it."""

    visit: Subject
    table: Literal["stays", "transfers"]


@stored_as("merge")
class Merge(NamedTuple):
    """Two records are one person's, unless its kind says otherwise."""

    retired: Subject
    patient: Subject
    kind: MergeKind = "merge"
    recorded: Instant | None = None
    other_numbers: OtherNumbers = ()
    series: Series | None = None


@stored_as("resource_deleted")
class ResourceDeleted(NamedTuple):
    """A FHIR server has deleted a resource. What it said is stored again, as withdrawn."""

    resource: Subject
    updated: Instant | None = None


@stored_as("emergency_visit")
class EmergencyAttendance(NamedTuple):
    """A visit to the emergency department. Its subject is its `visit` in the role "emergency".

    One that is `derived` sums up the visit's messages, and is replaced as more of them come.
    """

    attendance: Subject
    arrived: Instant
    decided: Instant | None = None
    left: Instant | None = None
    outcome: EmergencyOutcome = "unknown"
    area: Word = ""
    triage: Word = ""
    age_band: AgeBand | None = None
    specialty: Word = ""
    patient: Subject | None = None
    visit: Subject | None = None
    resource: Subject | None = None
    cancelled: bool = False
    derived: bool = False
    updated: Instant | None = None


@stored_as("booking")
class AdmissionBooking(NamedTuple):
    """A planned admission. Its subject is its `visit` in the role "booking".

    `ended` is the time of its outcome. One that is `derived` follows from what is known of the
    visit, and is replaced as that changes.
    """

    booking: Subject
    planned: Instant
    booked: Instant | None = None
    outcome: BookingOutcome = "booked"
    ended: Instant | None = None
    location: Word = ""
    specialty: Word = ""
    patient: Subject | None = None
    visit: Subject | None = None
    resource: Subject | None = None
    derived: bool = False
    updated: Instant | None = None


@stored_as("appointment")
class Appointment(NamedTuple):
    """An appointment or a walk-in, as it stood when a row or a message was written.

    `starts` is the time of the appointment, or when a walk-in came. Only a message has `recorded`:
    when it came to have this status. The other times are given where the source states them.
    A `status_word` that the site knows counts instead of `status`. If it is `undated`, `starts` is
    only when it was written.
    """

    appointment: Subject
    status: Attendance
    starts: Instant
    provider: Word = ""
    walk_in: bool = False
    dates_only: bool = False
    recorded: Instant | None = None
    booked: Instant | None = None
    arrived: Instant | None = None
    seen: Instant | None = None
    cancelled: Instant | None = None
    patient: Subject | None = None
    traits: Annotated[tuple[tuple[Word, float | Word], ...], Field(max_length=48)] = ()
    status_word: Word = ""
    undated: bool = False
    other_numbers: OtherNumbers = ()
    resource: Subject | None = None
    finished: Instant | None = None
    updated: Instant | None = None
    series: Series | None = None


@stored_as("listing")
class Listing(NamedTuple):
    """A row of a waitlist. It has at most one of `admitted` and `left`, and neither while open."""

    listing: Subject
    joined: Instant
    patient_class: Word
    admitted: Instant | None = None
    left: Instant | None = None
    patient: Subject | None = None


@stored_as("headcount")
class Headcount(NamedTuple):
    """A unit's midnight census as the hospital reports it: `None` for a blank, 74.3 for 74.3%."""

    day: date
    location: Word
    occupied: float | None
    percent: bool = False


@stored_as("capacity")
class Capacity(NamedTuple):
    """A unit's beds from a day on."""

    since: date
    location: Word
    beds: int


Personal = (
    Stay
    | Placement
    | Movement
    | Sighting
    | Absence
    | Deleted
    | Merge
    | Appointment
    | Listing
    | Renumbering
    | ResourceDeleted
    | EmergencyAttendance
    | AdmissionBooking
)
Fact = Personal | Headcount | Capacity

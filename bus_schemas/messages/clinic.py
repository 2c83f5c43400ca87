"""What happens in the clinic, and the admitter's answer. Slots count from 0."""

from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, Field

from bus_schemas.messages.actions import Action, Question
from bus_schemas.messages.envelope import FEED, Count, Part, Payload, Reason
from bus_schemas.site.base import Amount, Name
from bus_schemas.site.clinic import Demand

LAST_SLOT = 1000
Slot = Annotated[int, Field(ge=0, le=LAST_SLOT)]
Slots = Count | Amount  # whole, unless the clinic runs by the clock
Serve = Literal["booked", "walk_in", "nobody"]
Risk = Literal["low", "medium", "high"]
Traits = Annotated[dict[Name, float | Name], Field(max_length=50)]


class InSession(Payload):
    """An event of one provider's session, which is named by the time it starts."""

    SENDERS: ClassVar[tuple[str, ...]] = (FEED,)

    provider: Name
    session: AwareDatetime


class Booked(InSession):
    """An appointment was made.

    `traits` may bear on attendance: numbers, such as an age, or categories. None is an identifier.
    """

    TYPE = "clinic.booked"

    slot: Slot
    traits: Traits | None = None


class Cancelled(InSession):
    """The patient gave up the appointment."""

    TYPE = "clinic.cancelled"


class Arrived(InSession):
    """A booked patient came. One who is late must ask to be admitted, like a walk-in."""

    TYPE = "clinic.arrived"

    late: bool = False


class WalkIn(InSession):
    """Somebody without an appointment asks to be seen."""

    TYPE = "clinic.walk_in"


class NoShow(InSession):
    """A booked patient neither came nor cancelled."""

    TYPE = "clinic.no_show"


class WalkInAdmitted(InSession):
    """A request was accepted, and the patient will be seen in this session."""

    TYPE = "clinic.admitted"

    slot: Slot


class TurnedAway(InSession):
    """A request was refused."""

    TYPE = "clinic.turned_away"


class VisitStarted(InSession):
    """The provider sees a patient. A slot past the session's last is overtime."""

    TYPE = "clinic.visit_started"

    slot: Slot
    kind: Literal["booked", "walk_in"]


class VisitEnded(InSession):
    """The patient leaves the provider. It is logged only where a clinic runs by the clock."""

    TYPE = "clinic.visit_ended"


class Tally(Part):
    """What a session's ledger charges for. Waits are in slots.

    `overtime_slots` is given where the clinic runs by the clock. Otherwise each visit in overtime
    takes one.
    """

    booked_visits: Count = 0
    walk_in_visits: Count = 0
    booked_overtime: Count = 0
    walk_in_overtime: Count = 0
    idle_slots: Slots = 0
    booked_wait: Slots = 0
    walk_in_wait: Slots = 0
    turned_away: Count = 0
    overtime_slots: Amount | None = None

    @property
    def overtime(self) -> float:
        """The slots by which the session overran."""
        in_slots = self.booked_overtime + self.walk_in_overtime
        return in_slots if self.overtime_slots is None else self.overtime_slots


class Closed(InSession):
    """The session's last patient has left."""

    TYPE = "clinic.closed"

    tally: Tally
    ledger: float | None = None  # unknown where the site gives no costs


class SlotOpened(InSession, Question):
    """A slot starts. `may_admit` is false if nobody asks, or the overtime guard says no."""

    TYPE = "clinic.slot_opened"
    SENDERS = ()
    ASKS = "admitter"

    slot: Slot
    booked_waiting: Count
    walk_ins_waiting: Count
    requests: Count
    may_admit: bool


class Alternative(Part):
    """The action that the admitter liked next best."""

    admit: bool
    serve: Serve
    expected_ledger: float


class SlotDecided(Action):
    """Whether to admit one of the requests, and who gets the slot.

    A policy that weighs its choices gives its reason: the ledger that it expects from this slot to
    the session's close, the next best action if there is one, and the risk that those who are
    still booked stay away. `reason` says it in a sentence.
    """

    TYPE = "action.slot_decided"
    SENDERS = ("admitter",)

    admit: bool
    serve: Serve
    expected_ledger: float | None = None
    next_best: Alternative | None = None
    risk: Risk | None = None
    reason: Reason | None = None


class Review(Part):
    """The trial of one network: mean ledgers in simulation, under the demand of recent sessions."""

    providers: tuple[Name, ...]
    sessions: Count
    demand: Demand
    current_ledger: float
    candidate_ledger: float
    adopted: bool


class ModelReviewed(Payload):
    """Daily learning has run. `model.changed` follows if it adopted a candidate."""

    TYPE = "model.reviewed"

    reviews: tuple[Review, ...]

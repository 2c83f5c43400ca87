"""The state of a hospital: plain data, and the fold of its log."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from bus_schemas.messages.actions import Question
from bus_schemas.messages.configuration import AgentSetup, Configured, Mode, Origin
from bus_schemas.messages.envelope import IMPORT, PAYLOADS, TOLERANT, TWIN, Message, P, Payload
from bus_schemas.site import Site
from bus_schemas.site.agents import Role
from twin.calendar import local_time
from twin.history.episodes import Episodes
from twin.history.responses import Responses
from twin.state.arrivals import BookedElective, EmergencyVisit
from twin.state.census import CensusState
from twin.state.clinic import ClinicState
from twin.state.feed import FeedState
from twin.state.questions import QuestionsState
from twin.state.waitlist import WaitlistState
from twin.state.wards import WardsState


class Draft(NamedTuple):
    """An event before it has a number. Without an `id` it is named after its `seq`."""

    data: Payload
    at: int
    subject: str | None = None
    cause: str | None = None
    source: str = TWIN
    id: str | None = None


@dataclass(slots=True)
class State:
    """Everything that is known after event `seq`. Instants are seconds since 1970.

    `clock` is the latest time of any event, `began_at` the time of the first, and
    `configured_at` the clock when the premises last changed. `recent` holds the episodes of the
    last weeks, from which the forecast learns, and `responses` staff's to the latest plans.
    """

    seq: int = 0
    clock: int = -(2**62)
    began_at: int = 0
    configured_at: int = 0
    site: Site = field(default_factory=Site)
    origin: Origin = "simulated"
    mode: Mode = "shadow"
    agents: dict[Role, AgentSetup] = field(default_factory=dict)
    clinic: ClinicState = field(default_factory=ClinicState)
    waitlist: WaitlistState = field(default_factory=WaitlistState)
    wards: WardsState = field(default_factory=WardsState)
    emergency: dict[str, EmergencyVisit] = field(default_factory=dict)
    bookings: dict[str, BookedElective] = field(default_factory=dict)
    census: CensusState = field(default_factory=CensusState)
    questions: QuestionsState = field(default_factory=QuestionsState)
    feed: FeedState = field(default_factory=FeedState)
    responses: Responses = field(default_factory=dict)
    recent: Episodes = field(default_factory=Episodes)

    def number(self, draft: Draft) -> Message:
        """The message that a draft becomes if it is the next event."""
        zone = (draft.data.site if isinstance(draft.data, Configured) else self.site).zone
        return Message(
            id=draft.id or f"{draft.source}-{self.seq + 1}",
            source=draft.source,
            type=draft.data.TYPE,
            time=local_time(draft.at, zone),
            subject=draft.subject,
            cause=draft.cause,
            seq=self.seq + 1,
            data=draft.data,
        )

    def record(self, draft: Draft) -> Message:
        """Number a draft and apply it."""
        event = self.number(draft)
        self.apply(event)
        return event

    def apply(self, event: Message) -> None:
        """Fold in the next event. One that raises `Refusal` has changed nothing."""
        data, at = event.data, event.at
        for fold in _folds_of(event.type):
            fold(self, event, data, at)
        if isinstance(data, Question) and data.ASKS in self.agents and event.source != IMPORT:
            self.questions.open[event.id] = event
        self.seq = event.seq or self.seq + 1
        self.clock = max(self.clock, at)

    @property
    def premises(self) -> Configured:
        return Configured(site=self.site, origin=self.origin, mode=self.mode, agents=self.agents)

    def dump(self) -> str:
        return _adapter().dump_json(self).decode()

    def saved(self) -> Any:
        """What a checkpoint keeps, as JSON data. `recent` is folded from the rows that remain."""
        kept = replace(self, waitlist=self.waitlist.undated()) if self.origin == "real" else self
        return _adapter().dump_python(kept, mode="json", exclude={"recent"})

    @staticmethod
    def load(text: str) -> "State":
        return _adapter().validate_json(text, **TOLERANT)

    def copy(self) -> "State":
        return State.load(self.dump())


@cache
def _adapter() -> TypeAdapter[State]:
    return TypeAdapter(State)


Fold = Callable[[State, Message, P, int], None]
_FOLDS: dict[type[Payload], list[Fold[Any]]] = {}


def folds(payload: type[P]) -> Callable[[Fold[P]], Fold[P]]:
    """Declare how events with this data, or a subclass of it, change the state.

    The function gets the state, the event, its data and its instant. It checks before it changes.
    """

    def register(fold: Fold[P]) -> Fold[P]:
        _FOLDS.setdefault(payload, []).append(fold)
        return fold

    return register


@cache
def _folds_of(event_type: str) -> list[Fold[Any]]:
    package = import_module("twin.state.fold")
    for module in iter_modules(package.__path__):
        import_module(f"twin.state.fold.{module.name}")
    return [fold for base in PAYLOADS[event_type].__mro__ for fold in _FOLDS.get(base, ())]

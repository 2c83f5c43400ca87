"""What the page remembers of the latest events, beyond the state."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from bus_schemas.messages.actions import Action, Declined, Lapsed, Settled
from bus_schemas.messages.clinic import Closed, SlotDecided, SlotOpened, VisitStarted
from bus_schemas.messages.envelope import FEED, PAYLOADS, Message
from replay.log import EventLog
from twin.state.clinic import session_key

RECENT_EVENTS = 5000  # a reader who is further behind starts again from there
DECISIONS = 8
OUTCOMES = 50  # of each agent
_OPEN_SLOTS = 1000
_FOLDED = (Action, Settled, Lapsed, SlotOpened, VisitStarted, Closed)
_TYPES = [name for name, payload in PAYLOADS.items() if issubclass(payload, _FOLDED)]


class Decided(NamedTuple):
    """A slot, and the admitter's answer if one came in time."""

    time: datetime
    slot: SlotOpened
    answer: SlotDecided | None


@dataclass
class AgentActivity:
    """An agent's latest questions. `declined` is the reason that its last answer gave none."""

    in_time: deque[bool] = field(default_factory=lambda: deque(maxlen=OUTCOMES))
    asked_on: date | None = None
    answered_at: datetime | None = None
    declined: str | None = None


class Recent:
    """The agents' latest answers and the clinic's visits: a fold that can start anywhere."""

    def __init__(self) -> None:
        self.decisions: deque[Decided] = deque(maxlen=DECISIONS)
        self.agents: defaultdict[str, AgentActivity] = defaultdict(AgentActivity)
        self.visits: dict[str, dict[int, str]] = {}  # by session and slot: who was seen
        self.fed_at: datetime | None = None
        self._slots: dict[str, Decided] = {}
        self._action: Message | None = None

    def apply(self, event: Message) -> None:
        if event.source == FEED:
            self.fed_at = max(event.time, self.fed_at or event.time)
        match event.data:
            case SlotOpened() as slot:
                self._slots[event.id] = Decided(event.time, slot, None)
                if len(self._slots) > _OPEN_SLOTS:
                    del self._slots[next(iter(self._slots))]
            case VisitStarted() as visit:
                key = session_key(visit.provider, visit.session)
                self.visits.setdefault(key, {})[visit.slot] = visit.kind
            case Closed() as closed:
                self.visits.pop(session_key(closed.provider, closed.session), None)
            case Action():
                self._action = event
            case Settled(agent=agent, outcome="applied" | "shadowed") if action := self._action:
                record = self.agents[agent]
                record.in_time.append(True)
                record.asked_on, record.answered_at = event.time.date(), event.time
                record.declined = action.data.reason if isinstance(action.data, Declined) else None
                if agent == "admitter":
                    self._close(action.cause, action.data)
            case Lapsed(agent=agent):
                self.agents[agent].in_time.append(False)
                self.agents[agent].asked_on = event.time.date()
                self._close(event.cause, None)

    def _close(self, question: str | None, answer: object) -> None:
        if asked := self._slots.pop(question or "", None):
            decided = answer if isinstance(answer, SlotDecided) else None
            self.decisions.appendleft(asked._replace(answer=decided))


def recent_through(log: EventLog, seq: int, has_feed: bool) -> Recent:
    """The fold of the last events through `seq`. Only with a live feed does it read every type."""
    recent = Recent()
    for event in log.events(seq - RECENT_EVENTS, seq, () if has_feed else _TYPES):
        recent.apply(event)
    return recent

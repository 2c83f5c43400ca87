"""The clinic's part of the state: sessions that are booked or under way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bus_schemas.errors import Impossible
from bus_schemas.messages import clinic as events
from bus_schemas.messages.clinic import Tally
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.site.clinic import Clinic, ClinicCosts
from twin.state.visits import TimedVisit, tally_by_clock


@dataclass(slots=True)
class Booking:
    slot: int
    made_at: int
    traits: dict[str, float | str] | None = None


@dataclass(slots=True)
class Session:
    """One provider's session. Each patient is in exactly one of its four groups.

    The queues map a subject to the slot from which its wait counts. Where the clinic runs by the
    clock, `due` has the instant too, `visits` those that have begun, and `seeing` the patient who
    is with the provider.
    """

    provider: str
    starts: int
    slot: int = -1  # the last to have opened
    expected: dict[str, Booking] = field(default_factory=dict)
    requests: list[str] = field(default_factory=list)
    booked_queue: dict[str, int] = field(default_factory=dict)
    walk_in_queue: dict[str, int] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    due: dict[str, int] = field(default_factory=dict)
    visits: list[TimedVisit] = field(default_factory=list)
    seeing: str | None = None

    def __contains__(self, subject: str) -> bool:
        groups = (self.expected, self.requests, self.booked_queue, self.walk_in_queue)
        return any(subject in group for group in groups)

    def count(self, item: str, amount: int = 1) -> None:
        self.counts[item] = self.counts.get(item, 0) + amount

    def tally(self, clinic: Clinic | None) -> Tally:
        """The session's tally, once it is over. Without a clinic it has no slots."""
        if clinic and clinic.demand_of(self.provider).by_clock:
            refused = self.counts.get("turned_away", 0)
            return tally_by_clock(self.visits, refused, self.starts, clinic, self.provider)
        visits = self.counts.get("booked_visits", 0) + self.counts.get("walk_in_visits", 0)
        return Tally(idle_slots=max(0, (clinic.slots if clinic else 0) - visits), **self.counts)


def ledger(tally: Tally, costs: ClinicCosts) -> float:
    """Fees less costs: what really happened, charged once."""
    paid = costs.overtime_earns_fee
    return round(
        costs.booked_fee * (tally.booked_visits + paid * tally.booked_overtime)
        + costs.walk_in_fee * (tally.walk_in_visits + paid * tally.walk_in_overtime)
        - costs.idle * tally.idle_slots
        - costs.overtime * tally.overtime
        - costs.booked_wait * tally.booked_wait
        - costs.walk_in_wait * tally.walk_in_wait
        - costs.turned_away * tally.turned_away,
        6,
    )


def session_key(provider: str, starts: int | datetime) -> str:
    return f"{starts if isinstance(starts, int) else int(starts.timestamp())} {provider}"


@dataclass(slots=True)
class ClinicState:
    sessions: dict[str, Session] = field(default_factory=dict)
    closed_sessions: int = 0
    ledger: float = 0.0  # of all closed sessions
    unreviewed_since: int | None = None  # the first close that daily learning has not seen

    def session_of(self, data: events.InSession) -> Session:
        """The event's session, or an empty one if nothing has happened in it."""
        starts = int(data.session.timestamp())
        return self.sessions.get(session_key(data.provider, starts)) or Session(
            data.provider, starts
        )

    def book(self, subject: str, data: events.Booked, at: int) -> None:
        session = self.session_of(data)
        if subject in session:
            raise Impossible("this patient is in the session already")
        session.expected[subject] = Booking(data.slot, at, data.traits)
        self.sessions[session_key(session.provider, session.starts)] = session

    def apply(self, event: Message, data: events.InSession, at: int, clinic: Clinic | None) -> None:
        if isinstance(data, events.Booked):
            return self.book(subject_of(event), data, at)
        session = self.session_of(data)
        key = session_key(session.provider, session.starts)
        if isinstance(data, events.VisitEnded) and key not in self.sessions:
            return None  # a real session may close while its last patient is still being seen
        if isinstance(data, events.Closed):
            self.sessions.pop(key, None)
            self.closed_sessions += 1
            self.unreviewed_since = self.unreviewed_since or at
            self.ledger = round(self.ledger + (data.ledger or 0), 6)
            return None
        if isinstance(data, events.SlotOpened):
            session.slot = data.slot
        else:
            _move(session, subject_of(event), data, clinic)
            if clinic and clinic.demand_of(session.provider).by_clock:
                _time(session, subject_of(event), data, at, clinic)
        self.sessions[key] = session
        return None

    def take_back(
        self, subject: str, history: Sequence[events.InSession], clinic: Clinic | None
    ) -> None:
        """Undo all of a patient's events in one session, unless that session has closed."""
        key = session_key(history[0].provider, history[0].session)
        if (session := self.sessions.get(key)) is None:
            return
        alone = Session(session.provider, session.starts)
        for data in history:
            if isinstance(data, events.Booked):
                alone.expected[subject] = Booking(data.slot, 0)
            else:
                _move(alone, subject, data, clinic)
        for item, amount in alone.counts.items():
            session.count(item, -min(amount, session.counts.get(item, 0)))
        session.counts = {item: amount for item, amount in session.counts.items() if amount}
        session.requests = [each for each in session.requests if each != subject]
        for group in (session.expected, session.booked_queue, session.walk_in_queue):
            group.pop(subject, None)
        session.due.pop(subject, None)
        session.seeing = None if session.seeing == subject else session.seeing
        for data in history:
            if isinstance(data, events.VisitStarted) and clinic:
                _take_back_visit(session, data, clinic)
        if session == Session(session.provider, session.starts):
            del self.sessions[key]


def _move(session: Session, subject: str, data: events.InSession, clinic: Clinic | None) -> None:
    """Take a patient from one group of the session to the next."""
    match data:
        case events.WalkIn():
            if subject in session:
                raise Impossible("this patient is in the session already")
            session.requests.append(subject)
        case events.Arrived() | events.Cancelled() | events.NoShow():
            if subject not in session.expected:
                raise Impossible("this patient is not expected in the session")
            slot = session.expected.pop(subject).slot
            if isinstance(data, events.Arrived):
                if data.late:
                    session.requests.append(subject)
                else:
                    session.booked_queue[subject] = slot
        case events.WalkInAdmitted() | events.TurnedAway():
            if subject not in session.requests:
                raise Impossible("this patient has not asked to be seen")
            session.requests.remove(subject)
            if isinstance(data, events.WalkInAdmitted):
                session.walk_in_queue[subject] = data.slot
            else:
                session.count("turned_away")
        case events.VisitStarted():
            queue = session.booked_queue if data.kind == "booked" else session.walk_in_queue
            if subject not in queue:
                raise Impossible(f"this patient is not waiting as {data.kind}")
            overtime = clinic is not None and data.slot >= clinic.slots
            session.count(f"{data.kind}_wait", max(0, data.slot - queue.pop(subject)))
            session.count(f"{data.kind}_{'overtime' if overtime else 'visits'}")


def _time(session: Session, subject: str, data: events.InSession, at: int, clinic: Clinic) -> None:
    """Note the instant of an event that `_move` has taken in."""
    match data:
        case events.Arrived(late=False):
            appointment = session.starts + 60 * clinic.slot_minutes * session.booked_queue[subject]
            session.due[subject] = max(at, appointment)
        case events.WalkInAdmitted():
            session.due[subject] = at
        case events.VisitStarted():
            session.visits.append(TimedVisit(data.kind, session.due.pop(subject, at), at))
            session.seeing = subject
        case events.VisitEnded() if session.seeing == subject and session.visits:
            session.visits[-1].ended, session.seeing = at, None


def _take_back_visit(session: Session, data: events.VisitStarted, clinic: Clinic) -> None:
    """A past visit has no subject, so the last of its kind and slot goes."""
    for index, visit in reversed(list(enumerate(session.visits))):
        slot = max(0, (visit.began - session.starts) // (60 * clinic.slot_minutes))
        if (visit.kind, slot) == (data.kind, data.slot):
            del session.visits[index]
            return

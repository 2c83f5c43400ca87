"""Each provider's slots and queue, and the admitter's latest decisions."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from bus_schemas.messages.clinic import Serve
from twin.calendar import local_time
from twin.state import State
from twin.state.clinic import Session, session_key
from wardtwin.dashboard.recent import Decided, Recent

Slot = Literal["saw_booked", "saw_walk_in", "idle", "booked", "free"]


class ProviderView(BaseModel):
    """The session that is under way, or else the next. Slots past the clinic's are overtime."""

    provider: str
    session: datetime
    under_way: bool
    slots: list[Slot]
    booked_waiting: int
    walk_ins_waiting: int
    turned_away: int


class Decision(BaseModel):
    """One slot's decision. Without `admit` and `serve` no answer came, and staff decided.

    `margin` is the expected ledger over that of the next best action, and `reason` says it all in a
    sentence.
    """

    time: datetime
    provider: str
    requests: int
    admit: bool | None = None
    serve: Serve | None = None
    margin: float | None = None
    reason: str | None = None


class ClinicView(BaseModel):
    """The providers' sessions, the latest decisions, and the ledger of the closed sessions."""

    slots: int
    providers: list[ProviderView]
    decisions: list[Decision]
    closed_sessions: int
    ledger: float


def clinic(state: State, recent: Recent) -> ClinicView | None:
    """Nothing if the site has no clinic."""
    settings = state.site.clinic
    if settings is None:
        return None
    current: dict[str, Session] = {}
    for session in sorted(state.clinic.sessions.values(), key=lambda session: session.starts):
        if session.slot >= 0 or session.starts >= state.clock:
            current.setdefault(session.provider, session)
    return ClinicView(
        slots=settings.slots,
        providers=[
            _provider(state, recent, session, settings.slots)
            for _, session in sorted(current.items())
        ],
        decisions=[_decision(each) for each in recent.decisions],
        closed_sessions=state.clinic.closed_sessions,
        ledger=state.clinic.ledger,
    )


def _provider(state: State, recent: Recent, session: Session, slots: int) -> ProviderView:
    visits = recent.visits.get(session_key(session.provider, session.starts), {})
    booked = {booking.slot for booking in session.expected.values()}
    booked.update(session.booked_queue.values())

    def use(slot: int) -> Slot:
        if slot in visits:
            return "saw_booked" if visits[slot] == "booked" else "saw_walk_in"
        return "idle" if slot <= session.slot else "booked" if slot in booked else "free"

    return ProviderView(
        provider=session.provider,
        session=local_time(session.starts, state.site.zone),
        under_way=session.slot >= 0,
        slots=[use(slot) for slot in range(max(slots, max(visits, default=0) + 1))],
        booked_waiting=len(session.booked_queue),
        walk_ins_waiting=len(session.walk_in_queue),
        turned_away=session.counts.get("turned_away", 0),
    )


def _decision(decided: Decided) -> Decision:
    time, slot, answer = decided
    row = Decision(time=time, provider=slot.provider, requests=slot.requests)
    if answer:
        row.admit, row.serve, row.reason = answer.admit, answer.serve, answer.reason
        if answer.next_best and answer.expected_ledger is not None:
            row.margin = round(answer.expected_ledger - answer.next_best.expected_ledger, 2)
    return row

"""Turns events into episodes: spells, emergency visits, bookings, postponements and listings.

This is the one place that says what those events and their corrections mean for the past. The
state keeps the recent episodes, and `History` keeps them all. Instants are seconds since 1970.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import date
from operator import attrgetter
from typing import Any, NamedTuple

from bus_schemas.messages.bookings import (
    BookingCancelled,
    BookingChanged,
    BookingFulfilled,
    BookingMade,
)
from bus_schemas.messages.configuration import Opened
from bus_schemas.messages.emergency import EmergencyArrived, EmergencyDecided, EmergencyLeft
from bus_schemas.messages.envelope import Message, Payload, subject_of
from bus_schemas.messages.intake import Corrected, Doubted, Placed
from bus_schemas.messages.redaction import Redacted
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Discharged, Postponed, Transferred
from twin.calendar import DAY

NEVER = 2**62  # the instant of what has not happened
LONGEST_VISIT = 7 * DAY  # one that seems to last longer has lost its end
RECENT_DAYS = 18 * 7
# Makes a row of all its fields. Every event of an import makes one, and `_replace` is much slower.
_row = tuple.__new__


class Spell(NamedTuple):
    """The part of a stay that was spent in one unit. Text that is not known is empty.

    The stay began at `admitted`, and was `due` earlier if a plan postponed it. `first` is false
    after a transfer, and `moved` is true if one ended the spell. `lever` names the plan's lever
    that ended the stay. The length of a `doubted` spell is not known.
    """

    began: int
    ended: int
    unit: str
    admitted: int
    due: int
    route: str
    specialty: str = ""
    patient_class: str = ""
    first: bool = True
    moved: bool = False
    lever: str = ""
    doubted: bool = False

    def until(self, at: int, *, moved: bool = False, lever: str = "") -> "Spell":
        """The same spell, ended at an instant."""
        return _row(Spell, (self.began, at, *self[2:-3], moved, lever, False))


class EmergencyEpisode(NamedTuple):
    """A visit to the emergency department, from arrival to leaving."""

    began: int
    ended: int
    area: str = ""
    triage: str = ""
    age_band: str = ""
    decided: int = NEVER
    specialty: str = ""
    outcome: str = ""


class PlannedAdmission(NamedTuple):
    """A booking, for as long as it stood unchanged. It was first made at `booked`.

    `outcome` is `admitted`, `changed` if another row follows, or the reason for a cancellation.
    """

    began: int
    ended: int
    booked: int
    planned: int
    unit: str = ""
    specialty: str = ""
    outcome: str = ""


class Postponement(NamedTuple):
    """A plan put off an elective admission to `until`. It ends as it begins."""

    began: int
    ended: int
    until: int
    unit: str


@dataclass(slots=True)
class KnownListing:
    """A patient's time on the waitlist."""

    patient_class: str
    joined: int
    ended: int | None = None
    admitted: bool = False

    def days_listed(self, now: int) -> float:
        return max(0, (now if self.ended is None else min(now, self.ended)) - self.joined) / DAY


KINDS: dict[str, Any] = {
    "spells": Spell,
    "visits": EmergencyEpisode,
    "bookings": PlannedAdmission,
    "postponements": Postponement,
}


def kept_days(census: float) -> int:
    """For how long the state keeps an episode that is over: a year or so in a small hospital."""
    return 54 * 7 if census <= 250 else RECENT_DAYS


def steps_of(event: Message) -> Iterator[tuple[str, Payload, int]]:
    """What an event says happened, each with its subject and instant.

    The steps of a correction replace all that was said of its subject before.
    """
    data = event.data
    if type(data) is Corrected:
        for step in data.now:
            yield subject_of(event), step.data, int(step.time.timestamp())
    elif type(data) is Opened:
        facts: list[Any] = [*data.listings, *data.bookings, *data.electives, *data.visits]
        for fact in (*facts, *data.stays):
            yield fact.subject, fact.data, int(fact.time.timestamp())
        for visit in data.visits:
            if visit.decided:
                yield visit.subject, EmergencyDecided(), int(visit.decided.timestamp())
    else:
        yield event.subject or "", data, event.at


@dataclass(slots=True)
class Episodes:
    """Each subject's episodes in order of time.

    Those that were over before `kept_since` may be gone. Of the days before `intact_since`, pruning
    has left only the longest.
    """

    spells: dict[str, list[Spell]] = field(default_factory=dict)
    visits: dict[str, list[EmergencyEpisode]] = field(default_factory=dict)
    bookings: dict[str, list[PlannedAdmission]] = field(default_factory=dict)
    postponements: dict[str, list[Postponement]] = field(default_factory=dict)
    listings: dict[str, KnownListing] = field(default_factory=dict)
    kept_since: int = -NEVER
    intact_since: date = date.min

    def see(self, event: Message) -> None:
        """Take in any event. One that fits no episode is passed over."""
        data = event.data
        if step := _STEPS.get(type(data)):
            if subject := event.subject:
                step(self, subject, data, event.at)
        elif type(data) in (Corrected, Opened):
            if type(data) is Corrected:
                for kind in (*KINDS, "listings"):
                    getattr(self, kind).pop(event.subject, None)
            for subject, data, at in steps_of(event):
                if step := _STEPS.get(type(data)):
                    step(self, subject, data, at)
        elif type(data) is Redacted and data.before:
            self.intact_since = max(self.intact_since, data.before)

    def take_old(self, kind: str, among: Collection[str] | None = None) -> dict[str, list[Any]]:
        """Remove and return the episodes of a kind that were over before `kept_since`.

        By default it looks only at those who came first, up to the first that began later.
        """
        held, since = getattr(self, kind), self.kept_since
        over_at = attrgetter("ended") if kind == "spells" else _over_at  # which is quicker
        old = [each for each in among or () if each in held and over_at(held[each][-1]) < since]
        for subject, rows in held.items() if among is None else ():
            if rows[0].began >= since:
                break
            if over_at(rows[-1]) < since:
                old.append(subject)
        return {subject: held.pop(subject) for subject in old}

    def forget(self, among: Collection[str] | None = None) -> None:
        """Drop what `take_old` finds of every kind, and the listings that ended as long ago."""
        for kind in KINDS:
            self.take_old(kind, among)
        for subject in list(self.listings if among is None else among):
            listing = self.listings.get(subject)
            if listing and (listing.ended or NEVER) < self.kept_since:
                del self.listings[subject]

    def _admitted(self, subject: str, data: Admitted, at: int) -> None:
        put_off = self.postponements.get(subject)
        due = put_off[0].began if put_off else at
        about = data.route, data.specialty or "", data.patient_class or ""
        self.spells.setdefault(subject, []).append(Spell(at, NEVER, data.unit, at, due, *about))
        if subject in self.visits or subject in self.bookings or subject in self.listings:
            _end(self.visits, subject, at, outcome="admitted")
            _end(self.bookings, subject, at, outcome="admitted")
            self._unlisted(subject, data, at)

    def _transferred(self, subject: str, data: Transferred, at: int) -> None:
        stay = self.spells.get(subject)
        if stay and stay[-1].ended == NEVER and stay[-1].unit != data.unit:
            last = stay[-1]
            stay[-1] = last.until(at, moved=True)
            about = last.route, data.specialty or last.specialty, last.patient_class
            stay.append(Spell(at, NEVER, data.unit, last.admitted, last.due, *about, first=False))

    def _discharged(self, subject: str, data: Discharged, at: int) -> None:
        stay = self.spells.get(subject)
        if stay and stay[-1].ended == NEVER:
            stay[-1] = stay[-1].until(at, lever=data.lever or "")

    def _doubted(self, subject: str, data: Doubted, at: int) -> None:
        if stay := self.spells.get(subject):
            stay[-1] = stay[-1]._replace(doubted=True)

    def _arrived(self, subject: str, data: EmergencyArrived, at: int) -> None:
        about = data.area or "", data.triage or "", data.age_band or ""
        visit = _row(EmergencyEpisode, (at, NEVER, *about, NEVER, "", ""))
        self.visits.setdefault(subject, []).append(visit)

    def _decided(self, subject: str, data: EmergencyDecided, at: int) -> None:
        if visits := self.visits.get(subject):
            last = visits[-1]
            visits[-1] = _row(
                EmergencyEpisode, (*last[:-3], at, data.specialty or "", last.outcome)
            )

    def _left(self, subject: str, data: EmergencyLeft, at: int) -> None:
        _end(self.visits, subject, at, outcome=data.outcome)

    def _booked(self, subject: str, data: BookingMade, at: int) -> None:
        before = _end(self.bookings, subject, at, outcome="changed")
        booked, planned = before.booked if before else at, int(data.planned.timestamp())
        row = PlannedAdmission(at, NEVER, booked, planned, data.unit or "", data.specialty or "")
        self.bookings.setdefault(subject, []).append(row)

    def _fulfilled(self, subject: str, data: BookingFulfilled, at: int) -> None:
        _end(self.bookings, subject, at, outcome="admitted")

    def _cancelled(self, subject: str, data: BookingCancelled, at: int) -> None:
        if subject in self.bookings:
            _end(self.bookings, subject, at, outcome=data.reason)
        else:  # a hospital that does not book ahead
            place = data.unit or "", data.specialty or ""
            self.bookings[subject] = [PlannedAdmission(at, at, at, at, *place, data.reason)]

    def _postponed(self, subject: str, data: Postponed, at: int) -> None:
        until = int(data.until.timestamp())
        self.postponements.setdefault(subject, []).append(Postponement(at, at, until, data.unit))
        if before := _end(self.bookings, subject, at, outcome="changed"):
            self.bookings[subject].append(before._replace(began=at, planned=until))

    def _joined(self, subject: str, data: Joined, at: int) -> None:
        self.listings[subject] = KnownListing(data.patient_class, at)

    def _unlisted(self, subject: str, data: Admitted | Placed | Left, at: int) -> None:
        listing = self.listings.get(subject)
        if listing and listing.ended is None:
            listing.ended, listing.admitted = at, not isinstance(data, Left)


def _end(held: dict[str, list[Any]], subject: str, at: int, outcome: str) -> Any:
    """End a subject's open visit or booking, if there is one, and return it as it was."""
    rows = held.get(subject)
    if not rows or (last := rows[-1]).ended != NEVER:
        return None
    rows[-1] = _row(type(last), (last.began, at, *last[2:-1], outcome))
    return last


def _over_at(row: Spell | EmergencyEpisode | PlannedAdmission | Postponement) -> int:
    if type(row) is Postponement:
        return row.until
    if type(row) is PlannedAdmission and row.ended == NEVER:
        return row.planned + DAY
    if type(row) is EmergencyEpisode:
        return min(row.ended, row.began + LONGEST_VISIT)
    return row.ended


_STEPS: dict[type[Payload], Callable[[Episodes, str, Any, int], None]] = {
    Admitted: Episodes._admitted,
    Transferred: Episodes._transferred,
    Discharged: Episodes._discharged,
    Doubted: Episodes._doubted,
    EmergencyArrived: Episodes._arrived,
    EmergencyDecided: Episodes._decided,
    EmergencyLeft: Episodes._left,
    BookingMade: Episodes._booked,
    BookingChanged: Episodes._booked,
    BookingFulfilled: Episodes._fulfilled,
    BookingCancelled: Episodes._cancelled,
    Postponed: Episodes._postponed,
    Joined: Episodes._joined,
    Placed: Episodes._unlisted,
    Left: Episodes._unlisted,
}
EPISODE_TYPES = [Corrected.TYPE, Opened.TYPE, *(payload.TYPE for payload in _STEPS)]

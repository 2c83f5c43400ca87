"""What a log says of the past as it is now known, after every correction."""

from dataclasses import dataclass
from datetime import date, datetime

from bus_schemas.messages.configuration import Opened
from bus_schemas.messages.envelope import Message, Payload, subject_of
from bus_schemas.messages.intake import (
    CensusWithdrawn,
    Corrected,
    FeedHeard,
    FeedQuiet,
    Imported,
    Placed,
    Undone,
)
from bus_schemas.messages.redaction import Redacted
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Census
from twin.calendar import DAY


@dataclass(slots=True)
class KnownListing:
    patient_class: str
    joined: int
    ended: int | None = None
    admitted: bool = False

    def days_listed(self, now: int) -> float:
        return max(0, (now if self.ended is None else min(now, self.ended)) - self.joined) / DAY


class History:
    """Every listing, census and import that still stands. The state keeps only the recent.

    A subclass that follows more of each subject's timeline extends `_step` and `_forget`.
    """

    def __init__(self) -> None:
        self.listings: dict[str, KnownListing] = {}
        self.days: dict[date, Census] = {}
        self.imports: dict[tuple[int, str], Imported] = {}
        self.intact_since = date.min  # of earlier days, pruning has left only the longest episodes
        self._quiet: dict[date, date] = {}  # the first and last day of each silence of the feed

    def see(self, event: Message) -> None:
        match data := event.data:
            case Census():
                self.days[data.date] = data
            case CensusWithdrawn():
                self.days.pop(data.date, None)
            case Imported():
                self.imports[data.number, data.kind] = data
            case Undone():
                self.imports = {k: v for k, v in self.imports.items() if v.number != data.number}
            case Redacted(before=date() as before):
                self.intact_since = max(self.intact_since, before)
            case FeedQuiet():
                self._quiet[data.since.astimezone(event.time.tzinfo).date()] = date.max
            case FeedHeard():
                today = event.time.date()
                self._quiet = {first: min(last, today) for first, last in self._quiet.items()}
            case Opened():
                for fact in data.listings:
                    self._step(fact.subject, fact.data, fact.time)
            case Corrected():
                self._forget(subject_of(event))
                for step in data.now:
                    self._step(subject_of(event), step.data, step.time)
            case _ if event.subject:
                self._step(event.subject, data, event.time)

    def level(self, day: date, unit: str | None = None) -> float | None:
        """A unit's census, or by default the total, if the data covers that day in full."""
        census = self.days.get(day)
        if census is None or not census.complete:
            return None
        if unit is None:
            return None if census.missing else census.occupied
        return census.units.get(unit)

    def was_quiet(self, day: date) -> bool:
        """Whether the live feed was silent for some of that day."""
        return any(first <= day <= last for first, last in self._quiet.items())

    def appointments_lack(self) -> set[str]:
        """What the imports of appointments did not say."""
        imports = (each for each in self.imports.values() if each.kind == "appointments")
        return {lacking for each in imports for lacking in each.lacks}

    def _step(self, subject: str, data: Payload, time: datetime) -> None:
        if isinstance(data, Joined):
            self.listings[subject] = KnownListing(data.patient_class, int(time.timestamp()))
        elif isinstance(data, Admitted | Placed | Left):
            listing = self.listings.get(subject)
            if listing and listing.ended is None:
                listing.ended, listing.admitted = int(time.timestamp()), not isinstance(data, Left)

    def _forget(self, subject: str) -> None:
        self.listings.pop(subject, None)

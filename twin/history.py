"""What a log says of past stays, listings and censuses, as it is now known."""

from dataclasses import dataclass
from datetime import date

from bus_schemas.messages.envelope import Message, Payload
from bus_schemas.messages.premises import Opened
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Census


@dataclass(slots=True)
class KnownListing:
    patient_class: str
    joined: int
    ended: int | None = None
    admitted: bool = False


class History:
    """Every listing by its subject and every census by its date. The state forgets the ended."""

    def __init__(self) -> None:
        self.listings: dict[str, KnownListing] = {}
        self.days: dict[date, Census] = {}

    def see(self, event: Message) -> None:
        data = event.data
        if isinstance(data, Census):
            self.days[data.date] = data
        elif isinstance(data, Opened):
            for fact in data.listings:
                self._step(fact.subject, fact.data, int(fact.time.timestamp()))
        elif event.subject:
            self._step(event.subject, data, event.at)

    def level(self, day: date, unit: str | None = None) -> float | None:
        """A unit's census, or by default the total, if the data covers that day in full."""
        census = self.days.get(day)
        if census is None or not census.complete:
            return None
        if unit is None:
            return None if census.missing else census.occupied
        return census.units.get(unit)

    def _step(self, subject: str, data: Payload, at: int) -> None:
        if isinstance(data, Joined):
            self.listings[subject] = KnownListing(data.patient_class, at)
        elif isinstance(data, Admitted | Left):
            listing = self.listings.get(subject)
            if listing and listing.ended is None:
                listing.ended, listing.admitted = at, not isinstance(data, Left)

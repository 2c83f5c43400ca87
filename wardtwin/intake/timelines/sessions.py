"""The clinic's timetable: which session and slot a real time falls in."""

from collections.abc import Iterator
from datetime import date

from bus_schemas.site import Site
from twin.calendar import ONE_DAY, instant, local_day

MAX_SLOT = 1000


class Timetable:
    """A time outside the site's sessions belongs to its whole day: a session with only slot 0."""

    def __init__(self, site: Site) -> None:
        self._clinic, self.zone = site.clinic, site.zone
        self.slot_seconds = 60 * site.clinic.slot_minutes if site.clinic else 0
        self._seconds = site.clinic.slots * self.slot_seconds if site.clinic else 0

    def starts_on(self, day: date) -> list[int]:
        clinic = self._clinic
        if clinic is None or not clinic.opens_on(day.weekday()):
            return []
        return [instant(day, self.zone, start) for start in clinic.session_starts]

    def session_at(self, at: int, *, walk_in: bool = False) -> int:
        """When the session begins. A walk-in who comes between sessions waits for the next."""
        for starts in self.starts_on(local_day(at, self.zone)):
            if (walk_in or starts <= at) and at < starts + self._seconds:
                return starts
        return self.whole_day(at)

    def whole_day(self, at: int) -> int:
        return instant(local_day(at, self.zone), self.zone)

    def has_slots(self, starts: int) -> bool:
        return starts in self.starts_on(local_day(starts, self.zone))

    def slot(self, starts: int, at: int) -> int:
        if not self.has_slots(starts):
            return 0
        return max(0, min((at - starts) // self.slot_seconds, MAX_SLOT))

    def ends(self, starts: int) -> int:
        return starts + self._seconds if self.has_slots(starts) else self.day_ends(starts)

    def day_ends(self, at: int) -> int:
        return instant(local_day(at, self.zone) + ONE_DAY, self.zone)

    def bells(self, day: date) -> Iterator[int]:
        """The start of each slot, and the end of each session."""
        for starts in self.starts_on(day):
            yield from range(starts, starts + self._seconds + 1, self.slot_seconds)

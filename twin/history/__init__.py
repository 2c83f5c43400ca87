"""The one history: what a log says of the past, after every correction.

It answers two questions. A `History` that has seen the events through some `seq` is what the log
held then. `History.at(time)`, of one that has seen them all, is what was so at that time by all
that is known now. `replay.log.history.history_of` gives a log's, from a cache.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from bus_schemas.messages.clinic import TurnedAway
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.intake import (
    CensusWithdrawn,
    Corrected,
    FeedHeard,
    FeedQuiet,
    Imported,
    Undone,
)
from bus_schemas.messages.redaction import Redacted
from bus_schemas.messages.responses import Responded
from bus_schemas.messages.wards import Census, CensusRestated, CensusTaken
from twin.calendar import DAY, ONE_DAY, local_day
from twin.history.census import Censuses
from twin.history.columns import Columns, key_of_subject
from twin.history.episodes import (
    EPISODE_TYPES,
    KINDS,
    NEVER,
    RECENT_DAYS,
    EmergencyEpisode,
    Episodes,
    KnownListing,
    PlannedAdmission,
    Postponement,
    Spell,
    steps_of,
)
from twin.history.responses import Responses, enter

CENSUS_TYPES = [each.TYPE for each in (CensusTaken, CensusRestated, CensusWithdrawn)]
IMPORT_TYPES = [Imported.TYPE, Undone.TYPE]
_OTHER_TYPES = [each.TYPE for each in (Redacted, FeedQuiet, FeedHeard, TurnedAway, Responded)]
TYPES = [*EPISODE_TYPES, *CENSUS_TYPES, *IMPORT_TYPES, *_OTHER_TYPES]  # all that a history reads


@dataclass(frozen=True)
class Past:
    """What had happened before the instant `time`. What was going on then has not ended.

    `waiting` holds the instants at which patients joined the waitlist, and those at which they
    left it. Of the days before `intact_since`, pruning has left only the longest episodes.
    """

    time: int
    censuses: Censuses
    spells: Columns[Spell]
    visits: Columns[EmergencyEpisode]
    bookings: Columns[PlannedAdmission]
    postponements: Columns[Postponement]
    waiting: tuple[Any, Any]
    intact_since: date


@dataclass
class HistoryNotes:
    """All of a history but its episodes. `quiet` has the first and last day of each silence."""

    days: dict[date, Census] = field(default_factory=dict)
    imports: list[Imported] = field(default_factory=list)
    quiet: dict[date, date] = field(default_factory=dict)
    has_refusals: bool = False
    last_midnight: int = -NEVER
    responses: Responses = field(default_factory=dict)


class History:
    """Every episode, census and import that still stands. Give it events in order with `see`.

    Recent episodes are rows that events can change, and older ones are packed into `archive`.
    """

    def __init__(
        self,
        recent: Episodes | None = None,
        notes: HistoryNotes | None = None,
        archive: dict[str, Columns[Any]] | None = None,
    ) -> None:
        self.recent, self.notes = recent or Episodes(), notes or HistoryNotes()
        self.archive = archive or {name: Columns.of(kind, {}) for name, kind in KINDS.items()}
        self._corrected: set[int] = set()  # whose archived episodes no longer stand
        self._columns: dict[str, Columns[Any]] = {}
        self._censuses: Censuses | None = None

    def see(self, event: Message) -> None:
        notes, data = self.notes, event.data
        self.recent.see(event)
        self._columns.clear()
        if event.subject and type(data) not in (Corrected, TurnedAway):
            return
        notes.has_refusals |= any(type(step) is TurnedAway for _, step, _ in steps_of(event))
        match data:
            case Corrected():
                self._corrected.add(key_of_subject(subject_of(event)))
            case Census():
                notes.days[data.date], self._censuses = data, None
                notes.last_midnight = max(notes.last_midnight, event.at)
            case CensusWithdrawn():
                notes.days.pop(data.date, None)
                self._censuses = None
            case Imported():
                notes.imports.append(data)
            case Undone():
                notes.imports = [each for each in notes.imports if each.number != data.number]
            case Responded():
                enter(notes.responses, data)
            case FeedQuiet():
                notes.quiet[data.since.astimezone(event.time.tzinfo).date()] = date.max
            case FeedHeard():
                today = event.time.date()
                notes.quiet = {first: min(last, today) for first, last in notes.quiet.items()}

    @property
    def days(self) -> dict[date, Census]:
        """Each day's census, as it was last stated."""
        return self.notes.days

    @property
    def imports(self) -> list[Imported]:
        """Those that were not undone. An import of several kinds has an entry for each."""
        return self.notes.imports

    @property
    def responses(self) -> Responses:
        """Staff's responses to advice, as last corrected."""
        return self.notes.responses

    @property
    def listings(self) -> dict[str, KnownListing]:
        return self.recent.listings

    @property
    def intact_since(self) -> date:
        """Of earlier days, pruning has left only the longest episodes."""
        return self.recent.intact_since

    @property
    def spells(self) -> Columns[Spell]:
        return self._all("spells")

    @property
    def visits(self) -> Columns[EmergencyEpisode]:
        return self._all("visits")

    @property
    def bookings(self) -> Columns[PlannedAdmission]:
        return self._all("bookings")

    @property
    def postponements(self) -> Columns[Postponement]:
        return self._all("postponements")

    @property
    def censuses(self) -> Censuses:
        self._censuses = self._censuses or Censuses.of(self.days.values())
        return self._censuses

    def at(self, time: int, zone: ZoneInfo, since: int = -NEVER) -> Past:
        """What was so at an instant, with everything later hidden.

        A midnight's census comes before the moves of that instant. Episodes that had ended before
        `since` are left out.
        """
        listed = [(each.joined, each.ended or NEVER) for each in self.listings.values()]
        joined, left = np.array(listed, np.int64).reshape(-1, 2).T
        seen = (joined < time) & (left >= since)
        return Past(
            time,
            self.censuses.through(local_day(time, zone) - ONE_DAY),
            self.spells.at(time, since),
            self.visits.at(time, since),
            self.bookings.at(time, since),
            self.postponements.at(time),
            (np.sort(joined[seen]), np.sort(left[seen & (left < time)])),
            self.intact_since,
        )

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
        return any(first <= day <= last for first, last in self.notes.quiet.items())

    def appointments_lack(self) -> set[str]:
        """What the imports of appointments did not say."""
        imports = (each for each in self.imports if each.kind == "appointments")
        return {lacking for each in imports for lacking in each.lacks}

    def pack(self) -> None:
        """Move the episodes that are long over into the archive, which takes less memory."""
        self.recent.kept_since = self.notes.last_midnight - RECENT_DAYS * DAY
        for name, kind in KINDS.items():
            old = self.recent.take_old(name, list(getattr(self.recent, name)))
            self.archive[name] = self._standing(name) + Columns.of(kind, old)
        self._corrected.clear()

    def _standing(self, name: str) -> Columns[Any]:
        packed = self.archive[name]
        if not self._corrected:
            return packed
        return packed[~np.isin(packed.subject, list(self._corrected))]

    def _all(self, name: str) -> Columns[Any]:
        if name not in self._columns:
            recent = Columns.of(KINDS[name], getattr(self.recent, name))
            self._columns[name] = self._standing(name) + recent
        return self._columns[name]

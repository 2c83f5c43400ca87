"""The notes, the records and the site's words, as one piece of intake's work sees them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date

from bus_schemas.errors import Refusal
from bus_schemas.messages.intake import WordKind
from bus_schemas.site import Site
from replay.sequencer import Sequencer
from twin.calendar import local_day
from wardtwin.intake.census.figures import Figures
from wardtwin.intake.census.nights import MidnightCensus
from wardtwin.intake.changes import Changes
from wardtwin.intake.store.notes import Position, Sources, Span
from wardtwin.intake.store.records import Records, create_tables, has_tables
from wardtwin.intake.vocabulary import MAX_WORDS, Vocabulary, Words


class Transaction:
    """Intake's stored data. What is written here is committed with the sequencer's next events."""

    def __init__(
        self, sequencer: Sequencer, site: Site, now: Callable[[], float] = time.time
    ) -> None:
        self.now = now
        self.sequencer, self.site, self.db = sequencer, site, sequencer.log.db
        self._mapped_by = sequencer.state.site if sequencer.state.seq else site
        self.db.begin()
        if not has_tables(self.db):
            create_tables(self.db)
        self.records, self.figures = Records(self.db), Figures(self.db)
        self.position, self.sources = Position.load(self.db), Sources.load(self.db)
        self.words = Vocabulary(site, self.sources.words)

    def require_key(self, key_id: str) -> None:
        if self.sources.key_id not in ("", key_id):
            raise Refusal(
                "forbidden",
                "this log's pseudonyms were made with another key: put that key back as "
                "secrets/pseudonym.key, or name it in WARDTWIN_KEY_FILE",
            )
        self.sources.key_id = key_id

    def meet(self, words: Words) -> list[tuple[WordKind, str]]:
        """Note the words, and return those that are neither familiar nor in the site file."""
        strangers = []
        for kind, counts in words.items():
            met = self.sources.words.setdefault(kind, {})
            new = {w.casefold(): w for w in reversed(counts) if w.casefold() not in met}
            if len(met) + len(new) > MAX_WORDS:
                raise Refusal(
                    "oversized",
                    f"the data names over {MAX_WORDS:,} {kind}: check which column or field "
                    "is read for them",
                )
            met |= new
            strangers += [(kind, w) for w in sorted(new.values()) if not self.words.names(kind, w)]
        return strangers

    @contextmanager
    def undone_if_refused(self) -> Iterator[None]:
        """A running twin goes on after a refusal, and must not commit half of the records."""
        self.db.run("SAVEPOINT learning")
        try:
            yield
        except Refusal:
            self.db.run("ROLLBACK TO learning")
            raise
        self.db.run("RELEASE learning")

    def save(self) -> None:
        self.sources.save(self.db)
        self.position.save(self.db)

    def changes(self) -> Changes:
        return Changes(self.records, self.words, self.position)

    def take_up_settings(self) -> bool:
        """True, once, if the records were made under other settings, and must be worked out again.

        They were made under the logged site, since a site and its remap are committed together.
        """
        before, self._mapped_by = self._mapped_by, self.site
        return _shaping(before) != _shaping(self.site)

    @property
    def spans(self) -> list[Span]:
        imported = (each.spans for each in self.sources.imports if not each.undone)
        return [span for spans in imported for span in spans] + self.position.heard

    def nights(self, since: date | None = None) -> MidnightCensus:
        quiet_since = self.sequencer.state.feed.quiet_since
        quiet_from: date | None = None if quiet_since is None else self.day(quiet_since)
        reported = self.figures.censuses(self.words, since or date.min)
        return MidnightCensus(self.db, self.site.zone, self.spans, reported, quiet_from, since)

    def day(self, at: int) -> date:
        return local_day(at, self.site.zone)


def _shaping(site: Site) -> list[object]:
    """The settings that shape timelines."""
    clinic = {"open_days", "session_starts", "slots", "slot_minutes"}
    return [
        site.intake.model_dump_json(exclude={"stale_after_minutes", "longest_stay_days"}),
        site.clinic and (site.clinic.model_dump_json(include=clinic), *site.clinic.providers),
        site.waitlist and (site.waitlist.unit, *site.waitlist.classes),
        *site.wards,
    ]

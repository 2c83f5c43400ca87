"""The notes, the records and the site's words, as one piece of intake's work sees them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import chain

from bus_schemas.errors import Refusal
from bus_schemas.messages.intake import WordKind
from bus_schemas.site import Site
from replay.sequencer import Sequencer
from twin.calendar import ONE_DAY, local_day
from wardtwin.intake.census.coverage import Coverage
from wardtwin.intake.census.figures import Figures
from wardtwin.intake.census.nights import MidnightCensus, load_cohorts
from wardtwin.intake.census.silences import days_touched, feed_gaps
from wardtwin.intake.changes import Changes
from wardtwin.intake.store import unseen
from wardtwin.intake.store.notes import Position, Sources, Span
from wardtwin.intake.store.records import Records, create_tables
from wardtwin.intake.vocabulary import MAX_WORDS, Vocabulary, Words

EVENING = 4 * 3600  # before midnight: data that reaches into it has the day's discharges


class Transaction:
    """Intake's stored data. What is written here is committed with the sequencer's next events."""

    def __init__(
        self, sequencer: Sequencer, site: Site, now: Callable[[], float] = time.time
    ) -> None:
        self.now = now
        self.sequencer, self.site, self.db = sequencer, site, sequencer.log.db
        self._mapped_by = sequencer.state.site if sequencer.state.seq else site
        self.db.begin()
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
        reported = self.figures.censuses(self.words, since or date.min)
        judge = since or self._coverage()
        return MidnightCensus(self.db, self.site.zone, self.spans, reported, judge)

    def _coverage(self) -> Coverage:
        quiet_since = self.sequencer.state.feed.quiet_since
        quiet_from = None if quiet_since is None else self.day(quiet_since)
        silent = {day for gap in self.feed_gaps() for day in days_touched(gap, self.site)}
        return Coverage(self.spans, load_cohorts(self.db), quiet_from, self.unseen_from(), silent)

    def feed_gaps(self) -> list[range]:
        return feed_gaps(self.db, self.site, self.spans, self.position.ticked)

    def unseen_from(self) -> list[date]:
        """For each open stay that is out of sight, the first night on which its bed may be empty.

        HL7 messages and tables of discharges keep in sight whoever is when they begin, in whatever
        order they were imported.
        """
        last_seen = unseen.last_seen(self.db)
        standing = [each for each in self.sources.imports if not each.undone]
        heard = chain(self.position.heard, *(each.spans for each in standing if each.kind == "hl7"))
        told = [(span.since, span.through) for span in heard]
        told = sorted([*told, *(each.all_left for each in standing if each.all_left)])
        firsts = Counter(
            max(last_seen[subject] + ONE_DAY, self.day(began))
            for subject, began in self.records.in_bed(last_seen).items()
        )
        nights = []
        for night, stays in firsts.items():
            for since, through in told:
                night = through + ONE_DAY if since <= night <= through else night
            nights += [night] * stays
        return sorted(nights)

    def last_day(self, spans: Iterable[Span]) -> date:
        """The last day by whose end the spans know who had left."""
        days = (
            max(span.through + timedelta(span.days_short), self.day(span.until + EVENING) - ONE_DAY)
            for span in spans
        )
        return max(days, default=date.min)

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

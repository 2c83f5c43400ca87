"""Taking an import's facts into the log, and taking them out again."""

from collections.abc import Sequence
from datetime import date, datetime
from operator import itemgetter

from pydantic import BaseModel

from agents.models import ModelStore
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages import facts as kinds
from bus_schemas.messages.envelope import IMPORT, Payload
from bus_schemas.messages.facts import Fact
from bus_schemas.messages.intake import Imported, ImportKind, Undone, WordKind, WordMet
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site import Site
from replay.configuration import configure, require_origin
from replay.sequencer import Sequencer
from twin.calendar import instant
from twin.state import Draft
from wardtwin.intake.bulk import BULK_FACTS
from wardtwin.intake.census.figures import capacity_changes
from wardtwin.intake.changes import Changes
from wardtwin.intake.clinic_clock import ClinicClock
from wardtwin.intake.event_writer import EventWriter, IsNews
from wardtwin.intake.extent import Extent
from wardtwin.intake.store.notes import Import
from wardtwin.intake.timelines.vocabulary import words_in
from wardtwin.intake.transaction import Transaction
from wardtwin.intake.waitlists import waitlist_facts


class ImportResult(BaseModel):
    """What an import did. It counts stays, listings, appointments or figures, not rows.

    It has no `number` if it brought nothing new.
    """

    number: int | None = None
    new: int = 0
    changed: int = 0
    known: int = 0
    left_out: dict[str, int] = {}
    since: date | None = None
    through: date | None = None
    bed_list: bool = False
    restated_days: int = 0
    too_long: int = 0
    new_words: list[tuple[WordKind, str]] = []
    found: dict[str, int] = {}  # by a reconciliation, in the list that was made at `as_of`
    as_of: datetime | None = None
    remarks: list[str] = []


class Loading:
    """One import. Whatever it refuses, it refuses before it logs an event of its own."""

    def __init__(
        self,
        sequencer: Sequencer,
        models: ModelStore,
        site: Site | None,
        key_id: str | None = None,
        bar: Progress = quietly,
    ) -> None:
        self._sequencer, self._models, self._state = sequencer, models, sequencer.state
        self._bar = bar
        require_origin(self._state, "real")
        self.transaction = Transaction(sequencer, site or self._state.site)
        if key_id:
            self.transaction.require_key(key_id)
        self.outcome = ImportResult()
        self._entry: Import | None = None
        self._extent: Extent | None = None
        if self._state.seq:
            self._configure(self._state.clock)
        self._is_first = not (self.transaction.sources.imports or self.transaction.position.heard)
        self._remap()

    def learn(self, kind: ImportKind, facts: Sequence[Fact], extent: Extent) -> Changes:
        transaction, outcome, self._extent = self.transaction, self.outcome, extent
        strangers = transaction.meet(words_in(facts))
        outcome.new_words = [] if self._is_first else strangers
        number, changes = len(transaction.sources.imports) + 1, transaction.changes()
        if kind in ("census", "capacity"):
            outcome.new, outcome.changed, outcome.known = transaction.figures.add(number, facts)
            changes.stored = outcome.new + outcome.changed
        else:
            personal = [f for f in facts if not isinstance(f, kinds.Headcount | kinds.Capacity)]
            if kind == "waitlist":
                personal = waitlist_facts(transaction, personal, extent.known_at, outcome.remarks)
            with transaction.undone_if_refused():
                changes.learn(personal, number, extent.known_at, self._bar)
            self._count(changes)
        if kind == "waitlist":  # those who joined on one day stand in the order of their rows
            rank = {fact[0]: row for row, fact in enumerate(facts)}
            changes.due.sort(key=lambda due: rank.get(due[1], 0))
        is_later = self._ends_at() > self._state.clock
        if (
            changes.stored
            or is_later
            or any(span not in transaction.spans for span in extent.spans)
        ):
            self._entry = Import(number=number, kind=kind, facts=len(facts), spans=extent.spans)
            transaction.sources.imports.append(self._entry)
            outcome.number = number
        outcome.since, outcome.through = extent.since, extent.through
        if len(extent.spans) > 1:
            outcome.remarks.append("Some days in that period have no message, and are incomplete.")
        outcome.bed_list = extent.is_bed_list
        return changes

    def event_writer(self, changes: Changes, is_news: IsNews) -> EventWriter:
        """Begin the log if it is new, and return all that is to be logged."""
        transaction, extent, cursor = (
            self.transaction,
            self._extent,
            self.transaction.position.cursor,
        )
        if transaction.position.playing:
            changes.resume()
        until = max((span.until for span in transaction.spans), default=None)
        timed = extent is not None and "times" not in extent.lacks
        event_writer = EventWriter(transaction, changes, until, is_news, timed=timed)
        if self._entry and (self._entry.spans or event_writer.until != cursor):
            self._entry.until = event_writer.until
        if self._state.seq == 0:
            firsts = [transaction.day(event_writer.earliest)] if event_writer.earliest else []
            firsts += [extent.since] if extent and extent.since else []
            self._configure(instant(min(firsts), transaction.site.zone) if firsts else 0)
        return event_writer

    def play(self, changes: Changes) -> ImportResult:
        """Log the changes at once, with the rest of any interrupted file."""
        event_writer = self.event_writer(changes, self._news(changes))
        entry = self._entry
        bulk = entry is not None and entry.kind != "bed list" and entry.facts > BULK_FACTS
        event_writer.play(restate=True, bar=self._bar, bulk=bulk)
        self.transaction.position.playing = False
        self.outcome.restated_days += event_writer.restated_days
        if self._extent and self._extent.clinic_until:
            ClinicClock(self.transaction).close_sessions(self._extent.clinic_until, IMPORT)
        self.announce()
        return self.outcome

    def announce(self) -> None:
        """Log what is no part of a timeline, and save the notes."""
        transaction, outcome = self.transaction, self.outcome
        capacity = transaction.figures.capacity(transaction.words)
        for change in capacity_changes(transaction.sources.capacity, capacity):
            self._log(change)
        transaction.sources.capacity = capacity
        for kind, word in outcome.new_words:
            self._log(WordMet(kind=kind, word=word))
        if self._entry and self._extent:
            about = self._entry.model_dump(include={"number", "kind", "facts"})
            period = {"since": outcome.since, "through": outcome.through}
            imported = Imported.model_validate(about | period | {"lacks": self._extent.lacks})
            self._sequencer.record(Draft(imported, self._ends_at(), source=IMPORT))
        outcome.too_long = len(self._state.feed.too_long)
        transaction.sources.save(transaction.db)
        transaction.position.save(transaction.db)

    def undo(self) -> ImportResult:
        """Take out the last import that still stands. A later one may lean on an earlier one."""
        transaction, position = self.transaction, self.transaction.position
        standing = [each for each in transaction.sources.imports if not each.undone]
        if not standing:
            raise BadInput("this log has no import to undo")
        if position.playing:
            self.play(transaction.changes())
        last = standing.pop()
        last.undone, self.outcome.number = True, last.number
        transaction.figures.remove(last.number)
        changes = transaction.changes()
        if position.heard_at is None:
            untils = [each.until for each in standing if each.until is not None]
            position.cursor = max(untils, default=None)
            changes.recount.today = transaction.day(max(untils)) if untils else None
        changes.rework(without=last.number)
        if last.kind == "waitlist":
            transaction.sources.has_listings = any(each.kind == "waitlist" for each in standing)
        self._count(changes)
        self.play(changes)
        self._log(Undone(number=last.number))
        return self.outcome

    def _ends_at(self) -> int:
        """An extract moves the log's clock on to when it was taken. A live feed has its own."""
        as_of = self._extent.as_of if self._extent and not self._state.feed.live else None
        return max(self._state.clock, as_of or self._state.clock)

    def _remap(self) -> None:
        if not self.transaction.take_up_settings():
            return
        changes = self.transaction.changes()
        changes.rework()
        if self.transaction.position.playing:
            changes.pause()
        EventWriter(self.transaction, changes, None, lambda *_: False, timed=False).play(
            restate=True
        )
        self.announce()
        if remapped := changes.tally["new"] + changes.tally["changed"]:
            self.outcome.remarks.append(f"The site file changed {remapped:,} earlier records.")

    def _news(self, changes: Changes) -> IsNews:
        """A first extract of its kind is history. What a later one adds at the end is news."""
        transaction, clock = self.transaction, self._state.clock
        had_days = bool(self._state.census.days)
        had_listings = transaction.sources.has_listings
        joined = {subject for _, subject, data in changes.due if type(data) is Joined}
        later = changes.due if joined else ()
        ended = {subject for _, subject, data in later if type(data) is not Joined}
        transaction.sources.has_listings = had_listings or bool(joined)
        asks_late = had_listings or transaction.position.heard_at is not None

        def is_news(at: int, subject: str | None, data: Payload) -> bool:
            if type(data) is CensusTaken:
                return had_days and self._extent is not None
            if type(data) is Joined:
                return (asks_late and subject not in ended) or (had_listings and at > clock)
            return False

        return is_news

    def _count(self, changes: Changes) -> None:
        outcome, tally = self.outcome, changes.tally
        outcome.new, outcome.changed, outcome.known = itemgetter("new", "changed", "known")(tally)
        outcome.left_out = dict(changes.left_out.most_common())

    def _configure(self, begins_at: int) -> None:
        configure(
            self._sequencer,
            self._models,
            self.transaction.site,
            "real",
            "shadow",
            begins_at,
            self._bar,
        )

    def _log(self, data: Payload) -> None:
        self._sequencer.record(Draft(data, self._state.clock, source=IMPORT))

"""Taking an import's facts into the log, and taking them out again."""

import time
from collections.abc import Callable, Sequence

from agents.models import ModelStore
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.actions import Declined
from bus_schemas.messages.envelope import FEED, IMPORT, Payload
from bus_schemas.messages.intake import Imported, Undone, WordMet
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site import Site
from replay.configuration import configure, require_origin
from replay.sequencer import Sequencer
from twin.calendar import ONE_DAY, instant
from twin.state import Draft, State
from wardtwin.intake.bulk import BULK_FACTS
from wardtwin.intake.census.figures import capacity_changes
from wardtwin.intake.changes import Changes
from wardtwin.intake.clinic_clock import ClinicClock
from wardtwin.intake.clock import DRIFT, MAX_LEAP, is_blank
from wardtwin.intake.discharge_lists import with_usual_drain
from wardtwin.intake.event_writer import EventWriter, IsNews
from wardtwin.intake.learning import Learning
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.period import describe_period, judge_days
from wardtwin.intake.result import ImportResult
from wardtwin.intake.store.notes import Import
from wardtwin.intake.transaction import Transaction
from wardtwin.intake.undoing import Undoing
from wardtwin.intake.vocabulary import words_in


class Loading:
    """One import. Whatever it refuses, it refuses before it logs an event of its own.

    Unless `mend` is false, it first sets back a clock that is wrong. `now` is the wall clock.
    """

    def __init__(
        self,
        sequencer: Sequencer,
        models: ModelStore,
        site: Site | None,
        key_id: str | None = None,
        bar: Progress = quietly,
        *,
        now: Callable[[], float] = time.time,
        mend: bool = True,
    ) -> None:
        self._sequencer, self._models, self._state = sequencer, models, sequencer.state
        self._bar = bar
        require_origin(self._state, "real")
        self.outcome, self._now = ImportResult(), now
        self._is_advice_due = _is_advice_due(self._state)
        self._is_advice_stale = self._asks_once = False
        if mend and self._state.seq:
            self.mend()
        self.transaction = Transaction(sequencer, site or self._state.site, now)
        if key_id:
            self.transaction.require_key(key_id)
        self._parts: Sequence[ImportPart] = ()
        self._entries: list[Import] = []  # one for each part, unless they brought nothing new
        if self._state.seq:
            self._configure(self._state.clock)
        self._is_first = not self.transaction.sources.words
        self._remap()

    def mend(self, *, now_heard: bool = False) -> bool:
        """Set back a clock that an earlier release or a first message left wrong, if one did."""
        transaction = Transaction(self._sequencer, self._state.site, self._now)
        undoing = Undoing(transaction, int(self._now()) + MAX_LEAP)
        if not (undoing.has_wrong_dates(now_heard=now_heard) or undoing.is_left_ahead()):
            return False
        undoing.take_back(None, self.outcome, self._bar)
        transaction.save()
        return True

    def learn(self, parts: Sequence[ImportPart], *, ask_once: bool = False) -> Changes:
        """Store the facts of one import, and return what follows from them for the log.

        With `ask_once` the planner is asked only at the last of its midnights.
        """
        self._asks_once = ask_once
        transaction, outcome = self.transaction, self.outcome
        self._parts = parts = [with_usual_drain(transaction, part) for part in parts]
        words = words_in([fact for part in parts for fact in part.facts])
        strangers = transaction.meet(words)
        outcome.remarks += transaction.words.not_understood(words)
        outcome.new_words = [] if self._is_first else strangers
        number = max((each.number for each in transaction.sources.imports), default=0) + 1
        spans = transaction.spans
        entries = [
            Import(
                number=number,
                kind=part.kind,
                facts=len(part.facts),
                spans=part.extent.spans,
                where=part.where,
            )
            for part in parts
        ]
        learning = Learning(transaction, parts, entries[0], self._bar)
        changes, outcome.withdrawn = learning.changes, learning.withdrawn
        outcome.remarks += learning.remarks
        outcome.count(changes)
        covers_more = any(span not in spans for each in entries for span in each.spans)
        if changes.stored or covers_more or self._ends_at() > self._state.clock:
            self._entries, outcome.number = entries, number
            transaction.sources.imports += entries
        describe_period(self.outcome, transaction, parts)
        return changes

    def event_writer(self, changes: Changes, is_news: IsNews) -> EventWriter:
        """Begin the log if it is new, and return all that is to be logged."""
        transaction, cursor = self.transaction, self.transaction.position.cursor
        if transaction.position.playing:
            changes.resume()
        until = max((span.until for span in transaction.spans), default=None)
        timed = any("times" not in part.extent.lacks for part in self._parts[:1])
        writer = EventWriter(transaction, changes, until, is_news, timed=timed)
        for entry in self._entries:
            if entry.spans or writer.until != cursor:
                entry.until = writer.until
        if is_blank(self._state):
            firsts = [transaction.day(writer.earliest)] if writer.earliest else []
            firsts += [part.extent.since for part in self._parts if part.extent.since]
            self._configure(instant(min(firsts), transaction.site.zone) if firsts else 0)
        return writer

    def play(self, changes: Changes) -> ImportResult:
        """Log the changes at once, with the rest of any interrupted file."""
        writer = self.event_writer(changes, self._news(changes))
        bulk = sum(each.facts for each in self._entries if each.kind != "bed list") > BULK_FACTS
        self._log_capacity()
        writer.play(restate=True, bar=self._bar, bulk=bulk)
        self.transaction.position.playing = False
        self.outcome.restated_days += writer.restated_days
        for part in self._parts:
            if part.extent.clinic_until:
                ClinicClock(self.transaction).close_sessions(part.extent.clinic_until, IMPORT)
        self._is_advice_stale |= any(e.kind in ("emergency", "bookings") for e in self._entries)
        self.announce()
        self.ask_again()
        judge_days(self.outcome, self.transaction, self._parts)
        return self.outcome

    def ask_again(self) -> None:
        """Ask the planner anew about the latest census, if its advice rested on what changed."""
        state = self._state
        asked = [each.data for each in state.questions.open.values()]
        day, census = next(reversed(state.census.days.items()), (None, None))
        is_stale = self._is_advice_stale or self.outcome.restated_days
        if not (self._is_advice_due and is_stale and day and census and census.complete):
            return
        if not any(type(data) is CensusTaken and data.date == day for data in asked):
            units = {unit: each.occupied for unit, each in census.units.items()}
            again = CensusTaken(
                date=day,
                occupied=census.occupied,
                units=units,
                basis=census.basis,
                missing=census.missing or None,
            )
            at = min(instant(day + ONE_DAY, state.site.zone), state.clock)
            self._sequencer.record(Draft(again, at, source=FEED))

    def _log_capacity(self) -> None:
        transaction = self.transaction
        capacity = transaction.figures.capacity(transaction.words)
        for change in capacity_changes(transaction.sources.capacity, capacity):
            self._is_advice_stale = True
            self._log(change)
        transaction.sources.capacity = capacity

    def announce(self) -> None:
        """Log what is no part of a timeline, and save the notes."""
        outcome = self.outcome
        self._log_capacity()
        for kind, word in outcome.new_words:
            self._log(WordMet(kind=kind, word=word))
        for entry, part in zip(self._entries, self._parts, strict=False):
            about = entry.model_dump(include={"number", "kind", "facts"})
            about |= part.extent.model_dump(include={"since", "through", "lacks"})
            self._sequencer.record(Draft(Imported(**about), self._ends_at(), source=IMPORT))
        outcome.too_long = len(self._state.feed.too_long)
        self.transaction.save()

    def undo(self) -> ImportResult:
        """Take out the last import that still stands. A later one may lean on an earlier one.

        If something else has left the clock wrong, only that is put right.
        """
        transaction, horizon = self.transaction, int(self._now()) + DRIFT
        if transaction.position.playing:
            self.play(transaction.changes())
        imports, undoing = transaction.sources.imports, Undoing(transaction, horizon)
        number = max((each.number for each in imports if not each.undone), default=None)
        is_by_feed = transaction.position.ticked > horizon and undoing.has_wrong_dates()
        if is_by_feed or (imports and imports[-1].undone and undoing.is_left_ahead()):
            number = None
        elif number is None:
            raise BadInput("this log has no import to undo")
        if not is_by_feed:
            undoing.has_wrong_dates(without=number)
        self.outcome.count(undoing.take_back(number, self.outcome, self._bar))
        self.announce()
        if number is not None:
            self._log(Undone(number=number))
        self.ask_again()
        self.outcome.number = number
        return self.outcome

    def _ends_at(self) -> int:
        """An extract moves the log's clock on to when it was taken. A live feed has its own."""
        stated = [part.extent.as_of for part in self._parts if not self._state.feed.live]
        return max([self._state.clock, *filter(None, stated)])

    def _remap(self) -> None:
        if not self.transaction.take_up_settings():
            return
        changes = self.transaction.changes()
        changes.rework()
        if self.transaction.position.playing:
            changes.pause()
        writer = EventWriter(self.transaction, changes, None, lambda *_: False, timed=False)
        writer.play(restate=True)
        self._is_advice_stale |= writer.restated_days > 0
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
        counted = [p.extent for p in self._parts if p.extent.spans or p.kind == "census"]
        days = [each.through for each in counted if each.through and self._asks_once]
        last_day = max(days, default=None)
        asks_late = had_listings or transaction.position.heard_at is not None

        def is_news(at: int, subject: str | None, data: Payload) -> bool:
            if type(data) is CensusTaken:
                return had_days and bool(self._parts) and data.date == (last_day or data.date)
            if type(data) is Joined:
                return (asks_late and subject not in ended) or (had_listings and at > clock)
            return False

        return is_news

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


def _is_advice_due(state: State) -> bool:
    """Whether the planner has advised, or has declined to and the latest day is incomplete."""
    advice, latest = state.questions.advice, next(reversed(state.census.days.values()), None)
    was_declined = bool(Declined.TYPE in advice and latest and not latest.complete)
    return OccupancyPlanned.TYPE in advice or was_declined

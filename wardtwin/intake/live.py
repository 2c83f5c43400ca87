"""A real hospital as the runner's world, on a live feed."""

import math
import time
from collections.abc import Callable

from agents.models import ModelStore
from bus_schemas.errors import Refusal
from bus_schemas.messages.envelope import FEED, TWIN, Message
from bus_schemas.messages.facts import Personal
from bus_schemas.messages.intake import FeedHeard, FeedQuiet, Reported, WordMet
from bus_schemas.site import Site
from replay.sequencer import Sequencer
from twin.calendar import DAY, local_time, meetings
from twin.state import Draft
from wardtwin.intake.census.silences import with_message_at
from wardtwin.intake.changes import Changes
from wardtwin.intake.clinic_clock import ClinicClock
from wardtwin.intake.clock import (
    MAX_LEAP,
    ClockRule,
    held_back,
    is_blank,
    is_shifted,
    times_of,
    with_likely_times,
)
from wardtwin.intake.event_writer import EventWriter
from wardtwin.intake.loading import Loading
from wardtwin.intake.playback import StoppedWorld
from wardtwin.intake.store.hours import HOUR
from wardtwin.intake.store.notes import Sources
from wardtwin.intake.timelines.sessions import Timetable
from wardtwin.intake.transaction import Transaction
from wardtwin.intake.vocabulary import words_in


class Live(StoppedWorld):
    """Time starts with the first message, and then runs with the wall clock.

    A message from later than the twin's clock moves that on, so a recording can be sent at any
    speed, but it does not pass the wall clock. `next_at` is on the wall clock.
    """

    def __init__(
        self,
        sequencer: Sequencer,
        models: ModelStore,
        site: Site | None,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._sequencer, self._state, self._now = sequencer, sequencer.state, now
        self._loading = loading = Loading(sequencer, models, site, now=now)
        loading.play(loading.transaction.changes())
        self._wake_at: int | None = None
        self._transaction, self._sources = loading.transaction, ""
        self._plan(self._transaction)

    def next_at(self) -> int:
        return self._wake_at or int(self._now()) + HOUR

    def step(self) -> None:
        transaction = self._begin()
        now, quiet_at = int(self._now() + transaction.position.offset), self._quiet_at(transaction)
        if quiet_at is not None and quiet_at <= now:
            self._advance(transaction, quiet_at)
            since = local_time(transaction.position.heard_at or quiet_at, transaction.site.zone)
            self._sequencer.record(Draft(FeedQuiet(since=since), quiet_at))
        self._advance(transaction, now)
        self._plan(transaction)

    def take(self, message: Message) -> None:
        if not isinstance(report := message.data, Reported):
            raise Refusal("forbidden", f"a feed reports what it hears as {Reported.TYPE}")
        wall = self._now()
        report = self._in_time(report, int(wall))
        transaction, movements = self._begin(), report.movements
        facts: list[Personal] = [
            *movements,
            *report.appointments,
            *report.merges,
            *report.renumberings,
        ]
        times = [m.at for m in movements] + [a.recorded for a in report.appointments if a.recorded]
        transaction.require_key(report.key_id)
        strangers = transaction.meet(words_in(facts))
        restate = self._hear(transaction, max(times), wall) if times else False
        for each in movements:
            is_new = with_message_at(transaction.position.heard, each.at, transaction.site.zone)
            restate |= is_new and transaction.day(each.at) < transaction.day(
                transaction.position.ticked
            )
        try:
            changes = transaction.changes()
            changes.learn(facts, 0, int(wall))
            self._tell(
                transaction,
                changes,
                transaction.position.ticked if times else None,
                restate=restate,
            )
            for kind, word in strangers:
                self._sequencer.record(Draft(WordMet(kind=kind, word=word), self._state.clock))
        finally:
            self._plan(transaction)

    def _in_time(self, report: Reported, wall: int) -> Reported:
        """The report with its likely times. Raises `Refusal` for one that no time can be found for.

        What is dated hours or days ahead has a wrong zone or clock, and has only just happened.
        """
        state = self._state
        rule = ClockRule.of(state, state.site.zone, wall)
        movements = [with_likely_times(each, wall, rule.earliest) for each in report.movements]
        if None in movements:
            raise Refusal("impossible", "the message is dated over a year before the site's data")
        facts = {name: value for name, value in report if isinstance(value, tuple)}
        facts["movements"] = tuple(movements)
        times = [at for each in facts.values() for fact in each for at in times_of(fact).values()]
        if rule.shifted and times and abs(max(times) - wall) < DAY:
            self._begin().save()
            if self._loading.mend(now_heard=True):  # the first message was the wrong one
                self._transaction = Transaction(self._sequencer, state.site, self._now)
        if is_shifted(state, wall) or (is_blank(state) and min(times, default=0) > wall + MAX_LEAP):
            return report.model_copy(update=facts)
        if max(times, default=0) > wall + MAX_LEAP:
            raise Refusal("impossible", "the message is dated more than a week ahead")
        held = {name: tuple(held_back(fact, wall) for fact in each) for name, each in facts.items()}
        return report.model_copy(update=held)

    def _begin(self) -> Transaction:
        """The last transaction will do, unless an import has come between."""
        transaction = self._transaction
        if (
            transaction.site is not self._state.site
            or Sources.stored(transaction.db) != self._sources
        ):
            self._transaction = Transaction(self._sequencer, self._state.site, self._now)
        transaction.db.begin()
        return self._transaction

    def _hear(self, transaction: Transaction, at: int, wall: float) -> bool:
        """Move the clock on to a message's time. True if the feed was not known to be alive."""
        position = transaction.position
        if position.heard_at is None:
            position.offset, position.ticked = at - wall, at
        elif at > max(wall, wall + position.offset) + MAX_LEAP:
            raise Refusal("impossible", "the message is dated more than a week ahead")
        position.offset = max(position.offset, at - wall)
        if abs(at - wall) < HOUR:  # a feed that is up to date leaves the time to the wall clock
            position.offset = min(position.offset, 0)
        position.heard_at = now = max(at, int(wall + position.offset))
        wakes = not self._state.feed.live or self._state.feed.quiet_since is not None
        self._advance(transaction, now)
        if wakes:
            self._sequencer.record(Draft(FeedHeard(), now, source=FEED))
        return wakes

    def _advance(self, transaction: Transaction, to: int) -> None:
        position, clinic = transaction.position, ClinicClock(transaction)
        position.ticked = max(position.ticked, to - MAX_LEAP)
        while (bell := _next_bell(transaction, position.ticked)) <= to:
            position.ticked = bell
            self._tell(transaction, transaction.changes(), bell, restate=False)
            clinic.close_sessions(bell, TWIN)
            clinic.open_slots(bell)
        position.ticked = max(position.ticked, to)

    def _tell(
        self, transaction: Transaction, changes: Changes, until: int | None, *, restate: bool
    ) -> None:
        recent = transaction.position.ticked - MAX_LEAP
        event_writer = EventWriter(
            transaction, changes, until, lambda at, *_: at > recent, timed=True
        )
        event_writer.play(restate=restate)

    def _quiet_at(self, transaction: Transaction) -> int | None:
        heard_at, minutes = (
            transaction.position.heard_at,
            transaction.site.intake.stale_after_minutes,
        )
        if heard_at is None or self._state.feed.quiet_since is not None:
            return None
        return heard_at + math.ceil(60 * minutes)

    def _plan(self, transaction: Transaction) -> None:
        """Save the notes, and set the next time to wake."""
        position, sources = transaction.position, transaction.sources.model_dump_json()
        position.save(transaction.db)
        if sources != self._sources:
            transaction.sources.save(transaction.db)
            self._sources = sources
        if position.heard_at is not None:
            bell = _next_bell(transaction, position.ticked)
            self._wake_at = math.ceil(
                min(bell, self._quiet_at(transaction) or bell) - position.offset
            )


def _next_bell(transaction: Transaction, after: int) -> int:
    """The next midnight, huddle, start of a slot or end of a session."""
    timetable, day = Timetable(transaction.site), transaction.day(after)
    huddles = meetings(day, transaction.site.zone, transaction.site.planning.huddle_time)
    bells = (*huddles, timetable.day_ends(after), *timetable.bells(day))
    return min(bell for bell in bells if bell > after)

"""A real hospital as the runner's world, on a live feed."""

import math
import time
from collections.abc import Callable

from agents.models import ModelStore
from bus_schemas.errors import Refusal
from bus_schemas.messages.envelope import FEED, TWIN, Message
from bus_schemas.messages.facts import Movement, Personal
from bus_schemas.messages.intake import FeedHeard, FeedQuiet, Reported, WordMet
from bus_schemas.site import Site
from replay.sequencer import Sequencer
from twin.calendar import DAY, instant, local_time
from twin.state import Draft
from wardtwin.intake.changes import Changes
from wardtwin.intake.chronicle import Chronicle
from wardtwin.intake.clinic_clock import ClinicClock
from wardtwin.intake.coverage import with_message_at
from wardtwin.intake.desk import Desk
from wardtwin.intake.loading import Loading
from wardtwin.intake.notes import Sources
from wardtwin.intake.sessions import Timetable
from wardtwin.intake.vocabulary import words_in
from wardtwin.intake.worlds import Still

HOUR = 3600
MAX_LEAP = 7 * DAY  # what lies further back is history, and what lies further ahead a mistake


class Live(Still):
    """Time starts with the first message, and then runs with the wall clock.

    A message from later than the twin's clock moves that on, so a recording can be sent at any
    speed. `next_at` is on the wall clock.
    """

    def __init__(
        self,
        sequencer: Sequencer,
        models: ModelStore,
        site: Site | None,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._sequencer, self._state, self._now = sequencer, sequencer.state, now
        loading = Loading(sequencer, models, site)
        loading.play(loading.desk.changes())
        self._wake_at: int | None = None
        self._desk, self._sources = loading.desk, ""
        self._plan(self._desk)

    def next_at(self) -> int:
        return self._wake_at or int(self._now()) + HOUR

    def step(self) -> None:
        desk = self._open_desk()
        now, quiet_at = int(self._now() + desk.position.offset), self._quiet_at(desk)
        if quiet_at is not None and quiet_at <= now:
            self._advance(desk, quiet_at)
            since = local_time(desk.position.heard_at or quiet_at, desk.site.zone)
            self._sequencer.record(Draft(FeedQuiet(since=since), quiet_at))
        self._advance(desk, now)
        self._plan(desk)

    def take(self, message: Message) -> None:
        if not isinstance(report := message.data, Reported):
            raise Refusal("forbidden", f"a feed reports what it hears as {Reported.TYPE}")
        desk, wall = self._open_desk(), self._now()
        movements = [_not_ahead(each, int(wall)) for each in report.movements]
        facts: list[Personal] = [*movements, *report.appointments, *report.merges]
        times = [m.at for m in movements] + [a.recorded for a in report.appointments if a.recorded]
        desk.require_key(report.key_id)
        strangers = desk.meet(words_in(facts))
        restate = self._hear(desk, max(times), wall) if times else False
        for each in movements:
            is_new_day = with_message_at(desk.position.heard, each.at, desk.site.zone)
            restate |= is_new_day and desk.day(each.at) < desk.day(desk.position.ticked)
        try:
            changes = desk.changes()
            changes.learn(facts, 0, int(wall))
            self._tell(desk, changes, desk.position.ticked if times else None, restate=restate)
            for kind, word in strangers:
                self._sequencer.record(Draft(WordMet(kind=kind, word=word), self._state.clock))
        finally:
            self._plan(desk)

    def _open_desk(self) -> Desk:
        """The last one will do, unless an import has come between."""
        desk = self._desk
        if desk.site is not self._state.site or Sources.stored(desk.db) != self._sources:
            self._desk = Desk(self._sequencer, self._state.site)
        desk.db.begin()
        return self._desk

    def _hear(self, desk: Desk, at: int, wall: float) -> bool:
        """Move the clock on to a message's time. True if the feed was not known to be alive."""
        position = desk.position
        if position.heard_at is None:
            position.offset, position.ticked = at - wall, at
        elif at > max(wall, wall + position.offset) + MAX_LEAP:
            raise Refusal("impossible", "the message is dated more than a week ahead")
        position.offset = max(position.offset, at - wall)
        if abs(at - wall) < HOUR:  # a feed that is up to date leaves the time to the wall clock
            position.offset = min(position.offset, 0)
        position.heard_at = now = max(at, int(wall + position.offset))
        wakes = not self._state.feed.live or self._state.feed.quiet_since is not None
        self._advance(desk, now)
        if wakes:
            self._sequencer.record(Draft(FeedHeard(), now, source=FEED))
        return wakes

    def _advance(self, desk: Desk, to: int) -> None:
        position, clinic = desk.position, ClinicClock(desk)
        position.ticked = max(position.ticked, to - MAX_LEAP)
        while (bell := _next_bell(desk, position.ticked)) <= to:
            position.ticked = bell
            self._tell(desk, desk.changes(), bell, restate=False)
            clinic.close_sessions(bell, TWIN)
            clinic.open_slots(bell)
        position.ticked = max(position.ticked, to)

    def _tell(self, desk: Desk, changes: Changes, until: int | None, *, restate: bool) -> None:
        recent = desk.position.ticked - MAX_LEAP
        chronicle = Chronicle(desk, changes, until, lambda at, *_: at > recent, timed=True)
        chronicle.play(restate=restate)

    def _quiet_at(self, desk: Desk) -> int | None:
        heard_at, minutes = desk.position.heard_at, desk.site.intake.stale_after_minutes
        if heard_at is None or self._state.feed.quiet_since is not None:
            return None
        return heard_at + math.ceil(60 * minutes)

    def _plan(self, desk: Desk) -> None:
        """Save the notes, and set the next time to wake."""
        position, sources = desk.position, desk.sources.model_dump_json()
        position.save(desk.db)
        if sources != self._sources:
            desk.sources.save(desk.db)
            self._sources = sources
        if position.heard_at is not None:
            bell = _next_bell(desk, position.ticked)
            self._wake_at = math.ceil(min(bell, self._quiet_at(desk) or bell) - position.offset)


def _not_ahead(movement: Movement, wall: int) -> Movement:
    """What is entered ahead of its time counts from when it was entered."""
    return movement._replace(at=min(movement.at, max(movement.recorded, wall)))


def _next_bell(desk: Desk, after: int) -> int:
    """The next midnight, huddle, start of a slot or end of a session."""
    timetable, day = Timetable(desk.site), desk.day(after)
    huddle = instant(day, desk.site.zone, desk.site.planning.huddle_time)
    bells = (huddle, timetable.day_ends(after), *timetable.bells(day))
    return min(bell for bell in bells if bell > after)

"""Removing patients from a data directory: by age, or one on request."""

import time
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from datetime import date
from typing import get_args

from bus_schemas.errors import BadInput
from bus_schemas.messages.redaction import Redacted
from replay.log import EventLog
from replay.log.redact import PSEUDONYM, finished_before, redact
from twin.calendar import ONE_DAY, instant, local_day
from twin.state import State
from wardtwin.home import COPY, Busy, Home
from wardtwin.intake.erasure import NumberKind, subjects_of
from wardtwin.intake.spool import Spool
from wardtwin.intake.store.forgotten import Removal, forget
from wardtwin.intake.store.records import Records, has_tables


def prune(home: Home, before: date, *, everything: bool = False) -> Redacted | None:
    """Remove the episodes that ended before a day. The twin must be stopped.

    A day after the log's last is taken for a slip, unless `everything` that has ended is to go.
    """
    with _alone_with(home) as (log, state):
        last = _last_day(state)
        if before > last + ONE_DAY and not everything:
            raise BadInput(
                f"the log ends on {last}, so --before {before} would remove every episode that "
                "has ended, for good: correct the date, or add --yes if that is meant"
            )
        subjects = finished_before(log, state, before)
        until = instant(before, state.site.zone)
        uncounted, parts = Records(log.db).idle_before(until, going=subjects)
        return _redact(log, subjects | parts, Removal(until, erased=False), before, uncounted)


def erase(
    home: Home,
    identifier: str,
    scope: NumberKind = "patient",
    warn: Callable[[str], None] | None = None,
) -> Redacted | None:
    """Remove what the hospital knows by this number, or else the episode with this subject.

    `warn` is told if somebody who has the same digits under another type was kept.
    """
    if identifier != identifier.encode(errors="replace").decode():
        raise BadInput("the number has bytes that are not UTF-8: type it again")
    with _alone_with(home) as (log, state):
        known = subjects_of(home, log, identifier, scope)
        removal = Removal(state.clock + 1, erased=True)
        record = _redact(log, known or set(PSEUDONYM.findall(identifier)), removal)
        with suppress(BadInput):  # several have it beside their own, so it is none of theirs
            if warn and known and scope == "patient" and subjects_of(home, log, identifier):
                warn(
                    "Kept a patient who has the same digits under another type of number. "
                    "Only if that is the same person, run this command again."
                )
    if not (known or record):
        raise BadInput(
            f"the log has no {scope} with that number: if it is another kind of number, "
            f"give --kind with one of {', '.join(get_args(NumberKind))}"
        )
    return record


@contextmanager
def _alone_with(home: Home) -> Iterator[tuple[EventLog, State]]:
    """The log and its state, once it is the only place in which the directory has patients."""
    with home.log() as log, home.sequencer() as sequencer, Spool(home) as spool:
        if sequencer.state.seq == 0:
            raise BadInput(f"the log in {home.path} has no events")
        if any(folder.name.startswith(COPY) for folder in home.sweep()):
            raise Busy("a dry run, a backup or a replay has a copy of the log: wait for its end")
        if spool.count():
            from wardtwin.intake.live import Live  # pandas is slow to import

            spool.drain(Live(sequencer, home.models, None), sequencer.commit)
        yield log, sequencer.state


def _last_day(state: State) -> date:
    """The log's last day. A wrong date may have moved the clock of real data past today."""
    now = int(time.time())
    is_present = state.origin == "real" and state.began_at <= now
    return local_day(min(state.clock, now) if is_present else state.clock, state.site.zone)


def _redact(
    log: EventLog,
    subjects: Set[str],
    removal: Removal,
    before: date | None = None,
    uncounted: Set[str] = frozenset(),
) -> Redacted | None:
    """Remove subjects for good. The `uncounted` may come again, since nothing would count twice."""

    def delete_records(subjects: Set[str]) -> None:
        if has_tables(log.db):
            Records(log.db).delete(subjects | uncounted)
            forget(log.db, subjects, removal)

    return redact(log, subjects, time.time, delete_records, before)

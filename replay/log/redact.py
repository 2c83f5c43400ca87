"""Removing patients from a log: from its rows, its snapshots and its file's free pages."""

import json
import re
from collections.abc import Callable, Set
from datetime import date
from typing import Any
from uuid import uuid4

from bus_schemas.errors import WardtwinError
from bus_schemas.messages.envelope import decode
from bus_schemas.messages.redaction import Checkpoint, Redacted
from bus_schemas.messages.saved_state import SavedState
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import CensusTaken
from replay.log import COLUMNS, EventLog, link_of
from replay.log.database import Damaged
from replay.log.history import discard_cache
from replay.sequencer import Sequencer
from twin.calendar import DAY, instant
from twin.history.episodes import kept_days
from twin.state import Draft, State

PSEUDONYM = re.compile("[0-9a-f]{16,}")
_ROWS_AT_ONCE = 2000


def finished_before(log: EventLog, state: State, before: date) -> set[str]:
    """The subjects whose episodes are over, and whose every event happened before a day."""
    rows = log.db.rows(
        "SELECT subject FROM events WHERE subject IS NOT NULL GROUP BY subject "
        "HAVING max(CAST(strftime('%s', json_extract(body, '$.time')) AS INTEGER)) < ?",
        instant(before, state.site.zone),
    )
    wards = state.wards
    under_way = (wards.stays, wards.postponed, state.waitlist.queues, state.clinic.sessions)
    awaited = {*state.emergency, *state.bookings}
    return {subject for (subject,) in rows} - awaited - set(PSEUDONYM.findall(repr(under_way)))


def redact(
    log: EventLog,
    subjects: Set[str],
    now: Callable[[], float],
    forget: Callable[[Set[str]], object],
    before: date | None = None,
) -> Redacted | None:
    """Remove the subjects' rows and every other mention of them, all or nothing.

    The caller holds the right to write. `forget` deletes what other tables of the file know of
    them. Returns the record that was logged, or `None` if no event named any of them.
    """
    log.db.run("PRAGMA secure_delete = ON")
    with log.db.transaction():
        if fault := next(log.faults(), None):  # a new chain would hide it
            raise Damaged(log.path, fault)
        forget(subjects)
        if record := _remove(log, subjects, before):
            log.set_note("log", uuid4().hex)  # tells each consumer that its fold is void
            sequencer = Sequencer(log, now)
            sequencer.record(Draft(record, sequencer.state.clock))
            sequencer.commit()
    discard_cache(log.path)
    log.db.keep_temporary_files_here()
    log.db.run("VACUUM")
    if log.db.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        raise WardtwinError(
            f"the rows are removed, but a reader keeps old pages of {log.path} alive: "
            "stop whatever reads it, and run the same command again"
        )
    return record


def _remove(log: EventLog, subjects: Set[str], before: date | None) -> Redacted | None:
    theirs, mentions, were_listed = [], [], False
    for seq, subject, body in log.db.rows("SELECT seq, subject, body FROM events ORDER BY seq"):
        if subject in subjects:
            theirs.append(seq)
            were_listed |= Joined.TYPE in body
        elif _names(body, subjects):
            mentions.append(seq)
    if not (theirs or mentions):
        return None
    first, last = min(theirs[:1] + mentions[:1]), max(theirs[-1:] + mentions[-1:])
    state = log.state(theirs[-1] if theirs else last)
    checkpoint = Checkpoint(state=SavedState.model_validate(_without(state.saved(), subjects)))
    stand_in = State(seq=state.seq - 1, site=state.site).number(Draft(checkpoint, state.clock))
    planner_through = log.seq_at(state.clock + kept_days(len(state.wards.stays)) * DAY)
    delay_through = log.head if were_listed and state.origin == "real" else None
    forgotten_at = _forgotten_at(log, state, subjects)

    rows_before = log.db.value("SELECT count(*) FROM events")
    for seq in mentions:
        (body,) = log.bodies(seq - 1, seq)
        scrubbed = decode(json.dumps(_without(json.loads(body), subjects)))
        log.db.run("UPDATE events SET body = ? WHERE seq = ?", scrubbed.encode(), seq)
    if theirs:
        log.db.run_each("DELETE FROM events WHERE seq = ?", ((seq,) for seq in theirs[:-1]))
        log.db.run(
            "DELETE FROM events WHERE type = ? AND seq BETWEEN ? AND ?",
            *(Checkpoint.TYPE, first, stand_in.seq),
        )
        log.db.run(
            "UPDATE events SET source = ?, id = ?, type = ?, subject = NULL, body = ? "
            "WHERE seq = ?",
            *(stand_in.source, stand_in.id, stand_in.type, stand_in.encode(), stand_in.seq),
        )
    log.snapshots.discard(after=first - 1)
    _chain_again(log, first - 1)
    return Redacted(
        by="prune" if before else "erase",
        before=before,
        rows=len(theirs),
        gaps=rows_before - log.db.value("SELECT count(*) FROM events"),
        inexact_from=first,
        inexact_through=max(last, forgotten_at),
        planner_through=planner_through,
        delay_through=delay_through,
    )


def _forgotten_at(log: EventLog, state: State, subjects: Set[str]) -> int:
    """Fold on until the state would have let go of the subjects by itself, but for `recent`."""
    if _names(json.dumps(state.saved()), subjects):
        for event in log.fold(state):
            if isinstance(event.data, CensusTaken) and not _names(
                json.dumps(state.saved()), subjects
            ):
                break
    return state.seq


def _chain_again(log: EventLog, after: int) -> None:
    link = log.db.value("SELECT link FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 1", after)
    page = f"SELECT {COLUMNS} FROM events WHERE seq > ? ORDER BY seq LIMIT {_ROWS_AT_ONCE}"
    while rows := list(log.db.rows(page, after)):
        links = [(link := link_of(link or b"", row), row[0]) for row in rows]
        log.db.run_each("UPDATE events SET link = ? WHERE seq = ?", links)
        after = rows[-1][0]


def _names(text: str, subjects: Set[str]) -> bool:
    return any(found in subjects for found in PSEUDONYM.findall(text))


def _without(value: Any, subjects: Set[str]) -> Any:
    """JSON less each part that is keyed by one of the subjects, is one, or has one as subject.

    It goes by shape and not by name, so that it also cleans what is added to the state later.
    """

    def is_theirs(part: object) -> bool:
        name = part.get("subject") if isinstance(part, dict) else part
        return isinstance(name, str) and _names(name, subjects)

    if isinstance(value, dict):
        return {
            key: _without(part, subjects)
            for key, part in value.items()
            if not (is_theirs(key) or is_theirs(part))
        }
    if isinstance(value, list):
        return [_without(part, subjects) for part in value if not is_theirs(part)]
    return value

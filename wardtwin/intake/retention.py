"""Removing patients from a data directory: by age, or one on request."""

import time
from collections.abc import Set
from datetime import date
from typing import get_args

from bus_schemas.errors import BadInput
from bus_schemas.messages.redaction import Redacted
from replay.log import EventLog
from replay.log.redact import PSEUDONYM, finished_before, redact
from twin.calendar import instant
from wardtwin.home import Home
from wardtwin.intake.erasure import subjects_of
from wardtwin.intake.pseudonyms import Scope
from wardtwin.intake.store.records import Records


def prune(home: Home, before: date) -> Redacted | None:
    """Remove the episodes that ended before a day. The twin must be stopped."""
    with home.log() as log, home.sequencer() as sequencer:
        subjects = finished_before(log, sequencer.state, before)
        subjects |= Records(log.db).idle_before(instant(before, sequencer.state.site.zone))
        return _redact(log, subjects, before)


def erase(home: Home, identifier: str, scope: Scope = "patient") -> Redacted | None:
    """Remove what the hospital knows by this number, or else the episode with this subject."""
    with home.log() as log, home.sequencer():
        known = subjects_of(home, log, identifier, scope)
        record = _redact(log, known or set(PSEUDONYM.findall(identifier)))
    if not (known or record):
        raise BadInput(
            f"the log has no {scope} with that number: if it is another kind of number, "
            f"give --kind with one of {', '.join(get_args(Scope))}"
        )
    return record


def _redact(log: EventLog, subjects: Set[str], before: date | None = None) -> Redacted | None:
    return redact(log, subjects, time.time, Records(log.db).forget, before)

"""Verifying a log, and backing it up, while a twin may be writing it."""

from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from shutil import copytree, ignore_patterns

from agents.models import ModelStore
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import Configured, ModelChanged
from bus_schemas.messages.envelope import data_of
from bus_schemas.messages.redaction import Redacted
from replay.log import EventLog
from replay.log.database import Damaged

MAX_FAULTS = 100


@dataclass
class Verdict:
    """What a check of a log found. It is sound if there are no `faults`."""

    events: int = 0
    models: int = 0
    redactions: list[Redacted] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def models_named(log: EventLog) -> list[str]:
    """The hash of every model that an agent or a challenger has had."""
    named: list[str | None] = []
    for event in log.events(types=[Configured.TYPE, ModelChanged.TYPE]):
        if isinstance(event.data, ModelChanged):
            named.append(event.data.model)
            continue
        for setup in data_of(event, Configured).agents.values():
            named += [setup.model, setup.challenger.model if setup.challenger else None]
    return [digest for digest in dict.fromkeys(named) if digest]


def redactions(log: EventLog) -> list[Redacted]:
    return [data_of(event, Redacted) for event in log.events(types=[Redacted.TYPE])]


def intact_since(log: EventLog, since: date | None = None) -> date | None:
    """The later of `since` and the first day that pruning has left whole.

    Earlier days keep only their longest episodes, which would mislead any fit or score.
    """
    days = [since, *(record.before for record in redactions(log))]
    return max(filter(None, days), default=None)


def verify(path: Path, models: ModelStore) -> Verdict:
    """Check every row against the chain, the file's own structure, and every model's hash."""
    verdict = Verdict()
    try:
        with EventLog(path) as log, log.db.transaction():
            verdict.faults += islice(log.faults(), MAX_FAULTS)
            structure = log.db.rows(f"PRAGMA integrity_check({MAX_FAULTS})")
            verdict.faults += (fault for (fault,) in structure if fault != "ok")
            verdict.events = log.db.value("SELECT count(*) FROM events")
            verdict.redactions = redactions(log)
            for digest in models_named(log):
                verdict.models += 1
                try:
                    models.content(digest)
                except BadInput as error:
                    verdict.faults.append(str(error))
    except Damaged as error:
        verdict.faults.append(error.fault)
    return verdict


def copy_verified(log: EventLog, models: ModelStore, folder: Path) -> Verdict:
    """Copy one moment of the log, with its models, into an empty folder, and verify the copy."""
    path, copies = folder / log.path.name, ModelStore(folder / models.folder.name)
    log.db.copy_to(path)
    if models.folder.exists():  # after the log, so that it has all that the log names
        copytree(models.folder, copies.folder, ignore=ignore_patterns("tmp*"))
    verdict = verify(path, copies)
    if verdict.faults:
        raise Damaged(log.path, verdict.faults[0])
    return verdict

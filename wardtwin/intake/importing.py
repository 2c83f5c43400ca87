"""From files to the log: imports, reconciliation, and an extract played as a feed."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.intake import ImportKind
from bus_schemas.site import Site
from bus_schemas.site.file import changed
from bus_schemas.site.reading import TableFormat
from replay.configuration import require_origin
from replay.sequencer import Sequencer
from twin.calendar import ONE_DAY, instant, local_day
from twin.state import State
from wardtwin.home import Home
from wardtwin.intake.extent import extent_of
from wardtwin.intake.loading import ImportResult, Loading
from wardtwin.intake.playback import Playback
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.kinds import READERS
from wardtwin.intake.readers.source import Source
from wardtwin.intake.starter import starter_text
from wardtwin.intake.timelines.vocabulary import words_in
from wardtwin.intake.work import Load, Reconcile, Work
from wardtwin.intake.write_queue import rehearse, submit

STARTER_FILE = "site.toml"
DOUBTFUL_FILE = "doubtful-dates.csv"


@dataclass(frozen=True)
class Files:
    """Some files, and how to read them. Without a `site`, the log's own is used.

    `as_of` is when they were written; a date means its end. From `since` on they list everybody
    who was in a bed.
    """

    paths: Sequence[Path]
    site: Site | None = None
    timezone: str | None = None
    format: TableFormat = field(default_factory=TableFormat)
    skip_bad_rows: bool = False
    since: date | None = None
    as_of: date | datetime | None = None


class Summary(ImportResult):
    """What was read, and what became of it. `unread` counts rows or messages, by cause."""

    kind: ImportKind
    read: int
    unread: dict[str, int]
    notes: list[str]
    dry_run: bool
    starter_file: Path | None = None


def import_files(
    home: Home, kind: ImportKind, files: Files, *, dry_run: bool = False, bar: Progress = quietly
) -> Summary:
    """Load history, all or nothing. A bed list corrects who is in a bed."""
    with _reading_home(home, dry_run) as keys:
        site = site_for(home.state(), files.site, files.timezone)
        batch = _read(keys, kind, files, site)
        work = _work(keys, kind, files, site, batch)
        outcome = (rehearse if dry_run else submit)(home, work, bar)
    summary = Summary(
        kind=kind,
        read=batch.read,
        unread=dict(batch.left_out.most_common()),
        notes=batch.notes,
        dry_run=dry_run,
        **vars(outcome),
    )
    if not dry_run and kind != "bed list":
        summary.starter_file = _write_starter(home, kind, site, batch)
    return summary


def open_feed(home: Home, sequencer: Sequencer, files: Files) -> Playback:
    """Stage the premises, and return the world that plays an extract of stays."""
    site = site_for(sequencer.state, files.site, files.timezone)
    batch = _read(home, "stays", files, site)
    extent = extent_of("stays", batch.facts, site.zone, int(time.time()))
    try:
        loading = Loading(sequencer, home.models, site, pseudonyms_of(home).key_id)
        changes = loading.learn("stays", batch.facts, extent)
    except Refusal as refusal:
        raise BadInput(str(refusal)) from None
    if not changes.tally:
        raise BadInput(f"no row is a stay in a bed: {'; '.join(changes.left_out)}")
    _write_starter(home, "stays", site, batch)
    return Playback(loading, changes)


def site_for(state: State, site: Site | None, timezone: str | None) -> Site:
    """The site that real data is read for: the given one, or else the log's."""
    require_origin(state, "real")
    site = site or state.site
    return changed(site, {"timezone": timezone}, "--timezone") if timezone else site


@contextmanager
def _reading_home(home: Home, dry_run: bool) -> Iterator[Home]:
    """A dry run makes no data directory."""
    if dry_run and not home.path.exists():
        with TemporaryDirectory() as folder:
            yield Home(folder)
    else:
        yield home


def _read(home: Home, kind: ImportKind, files: Files, site: Site) -> Batch[Any]:
    doubtful = home.folder() / DOUBTFUL_FILE
    source = Source(
        files.paths, site, pseudonyms_of(home), files.format, files.skip_bad_rows, doubtful
    )
    batch = READERS[kind](source)
    if not batch.facts and kind not in ("hl7", "fhir"):
        causes = "".join(f"; {count:,} left out: {why}" for why, count in batch.left_out.items())
        raise BadInput(f"there is no row to import in {', '.join(map(str, files.paths))}{causes}")
    return batch


def _work(home: Home, kind: ImportKind, files: Files, site: Site, batch: Batch[Any]) -> Work:
    as_of, now, key_id = None, int(time.time()), pseudonyms_of(home).key_id
    if isinstance(files.as_of, datetime):
        as_of = int(files.as_of.replace(tzinfo=files.as_of.tzinfo or site.zone).timestamp())
    elif files.as_of:
        as_of = instant(files.as_of + ONE_DAY, site.zone)
        if files.as_of == local_day(now, site.zone):  # today has not ended
            as_of = None if kind == "bed list" else now
    if kind == "bed list":
        return Reconcile(listed=batch.facts, as_of=as_of, key_id=key_id, site=site)
    extent = extent_of(kind, batch.facts, site.zone, now, files.since, as_of)
    return Load(kind=kind, facts=batch.facts, extent=extent, key_id=key_id, site=site)


def _write_starter(home: Home, kind: ImportKind, site: Site, batch: Batch[Any]) -> Path | None:
    """Only once, since the user may have edited it."""
    path = home.path / STARTER_FILE
    if path.exists():
        return None
    words = words_in(batch.facts)
    if kind == "waitlist":
        words["classes"].clear()  # they are the waitlist's classes, and say nothing about beds
    path.write_text(starter_text(site, words, has_classes=kind != "transfers"), encoding="utf-8")
    return path

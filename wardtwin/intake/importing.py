"""From files to the log: imports, reconciliation, and an extract played as a feed."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.intake import ImportKind
from bus_schemas.site import Site
from bus_schemas.site.file import changed
from bus_schemas.site.reading import TableFormat
from replay.configuration import require_origin
from replay.sequencer import Sequencer
from twin.calendar import ONE_DAY, instant, local_day, local_time
from twin.model.holidays import country_of
from twin.state import State
from wardtwin.home import Home
from wardtwin.intake.clock import (
    DRIFT,
    ClockRule,
    is_blank,
)
from wardtwin.intake.extent import extent_of, without_complete_days
from wardtwin.intake.loading import Loading
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.playback import Playback
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.readers.batch import Batch, uncollected
from wardtwin.intake.readers.in_time import keep_in_time
from wardtwin.intake.readers.kinds import KINDS
from wardtwin.intake.readers.source import Frame, Source
from wardtwin.intake.result import ImportResult
from wardtwin.intake.starter import set_timezone, starter_text
from wardtwin.intake.vocabulary import words_in
from wardtwin.intake.work import Load, Reconcile, Work
from wardtwin.intake.write_queue import rehearse, submit

STARTER_FILE = "site.toml"
DOUBTFUL_FILE = "doubtful-dates.csv"
Batches = dict[ImportKind, Batch[Any]]


@dataclass(frozen=True)
class Files:
    """Some files or DataFrames, and how to read them. Without a `site`, the log's own is used.

    `as_of` is when they were written; a date means its end. From `since` on they list everybody
    who was in a bed. `country` gives the public holidays. A bed list that `is_whole` is believed
    however many it lacks.
    """

    paths: Sequence[Path | Frame]
    site: Site | None = None
    timezone: str | None = None
    format: TableFormat = field(default_factory=TableFormat)
    skip_bad_rows: bool = False
    since: date | None = None
    as_of: date | datetime | None = None
    country: str | None = None
    is_whole: bool = False


class PartRead(BaseModel):
    """How many rows or messages of one kind were read. `unread` counts the unused, by cause."""

    kind: ImportKind
    read: int
    unread: dict[str, int]


class Summary(ImportResult):
    """What was read, and what became of it. `read` and `unread` are the sums over the `parts`."""

    kind: ImportKind | Literal["extract"]
    read: int
    unread: dict[str, int]
    parts: list[PartRead]
    notes: list[str]
    timezone: str
    country: str | None
    is_first: bool
    dry_run: bool
    starter_file: Path | None = None


def import_files(
    home: Home, kind: ImportKind, files: Files, *, dry_run: bool = False, bar: Progress = quietly
) -> Summary:
    """Load history of one kind, all or nothing. A bed list corrects who is in a bed."""
    return import_extract(home, {kind: files}, dry_run=dry_run, bar=bar, ask_once=False)


@uncollected()
def import_extract(
    home: Home,
    extract: Mapping[ImportKind, Files],
    *,
    dry_run: bool = False,
    bar: Progress = quietly,
    ask_once: bool = True,
) -> Summary:
    """Load several kinds as one import, all or nothing, and ask the agents afterwards.

    `extract` has the files of each kind, which all name the same site and time zone. With
    `dry_run` nothing is changed. `bar` shows the progress. Without `ask_once`, the planner is
    asked at each new midnight and not only at the last.
    """
    with _reading_home(home, dry_run) as keys:
        state = home.state()
        site, batches = _read_all(keys, state, extract)
        work = _work(keys, extract, site, batches, ask_once=ask_once)
        outcome = (rehearse if dry_run else submit)(home, work, bar)
    parts = [
        PartRead(kind=kind, read=batch.read, unread=dict(batch.left_out.most_common()))
        for kind, batch in batches.items()
    ]
    summary = Summary(
        kind=parts[0].kind if len(parts) == 1 else "extract",
        read=sum(part.read for part in parts),
        unread=dict(sum((b.left_out for b in batches.values()), Counter[str]()).most_common()),
        parts=parts,
        notes=[note for batch in batches.values() for note in batch.notes],
        timezone=site.timezone,
        country=country_of(site),
        is_first=is_blank(state),
        dry_run=dry_run,
        **vars(outcome),
    )
    if not dry_run and "bed list" not in batches:
        summary.starter_file = _write_starter(home, site, batches)
    return summary


def open_feed(home: Home, sequencer: Sequencer, extract: Mapping[ImportKind, Files]) -> Playback:
    """Stage the site's configuration, and return the world that plays an extract as news."""
    site, batches = _read_all(home, sequencer.state, extract)
    try:
        loading = Loading(sequencer, home.models, site, pseudonyms_of(home).key_id)
        changes = loading.learn(_parts(extract, site, batches))
    except Refusal as refusal:
        raise BadInput(str(refusal)) from None
    if not changes.tally.total():
        raise BadInput(f"no row gives anything to play: {'; '.join(changes.left_out)}")
    _write_starter(home, site, batches)
    return Playback(loading, changes)


def site_for(
    state: State, site: Site | None, timezone: str | None, country: str | None = None
) -> Site:
    """The site that real data is read for: the given one, or else the log's."""
    require_origin(state, "real")
    site = site or state.site
    if country := country or (None if site.country else state.site.country):
        site = changed(site, {"country": country}, "--country")
    return changed(site, {"timezone": timezone}, "--timezone") if timezone else site


@contextmanager
def _reading_home(home: Home, dry_run: bool) -> Iterator[Home]:
    """A dry run makes no data directory."""
    if dry_run and not home.path.exists():
        with TemporaryDirectory() as folder:
            yield Home(folder)
    else:
        yield home


def _read_all(
    home: Home, state: State, extract: Mapping[ImportKind, Files]
) -> tuple[Site, Batches]:
    if unknown := [kind for kind in extract if kind not in KINDS]:
        raise BadInput(f"'{unknown[0]}' is none of the kinds {', '.join(KINDS)}")
    if not extract:
        raise BadInput("there is nothing to import: give a table, such as stays")
    if "bed list" in extract and len(extract) > 1:
        raise BadInput("a bed list is checked against what was imported, so give it on its own")
    first = next(iter(extract.values()))
    site = site_for(state, first.site, first.timezone, first.country)
    clock = ClockRule.of(state, site.zone, int(time.time()))
    batches = {k: _read(home, k, extract[k], site, clock) for k in KINDS if k in extract}
    for files in extract.values():
        as_of = _as_of(files.as_of, site, today=None) or 0
        if not clock.shifted and (
            as_of > clock.now + DRIFT or (files.since or date.min) > clock.today
        ):
            now = local_time(clock.now, site.zone)
            raise BadInput(
                f"--{'as-of' if as_of > clock.now else 'since'} is in the future: "
                f"it is now {now:%Y-%m-%d %H:%M} in {site.timezone}"
            )
    return site, batches


def _read(home: Home, kind: ImportKind, files: Files, site: Site, clock: ClockRule) -> Batch[Any]:
    doubtful = home.folder() / DOUBTFUL_FILE
    source = Source(
        files.paths, site, pseudonyms_of(home), files.format, files.skip_bad_rows, doubtful, clock
    )
    batch = KINDS[kind].read(source)
    if not KINDS[kind].is_table:
        keep_in_time(batch, clock)
    elif not batch.facts:
        causes = "".join(f"; {count:,} left out: {why}" for why, count in batch.left_out.items())
        raise BadInput(f"there is no row to import in {', '.join(map(str, files.paths))}{causes}")
    return batch


def _work(
    home: Home, extract: Mapping[ImportKind, Files], site: Site, batches: Batches, *, ask_once: bool
) -> Work:
    key_id = pseudonyms_of(home).key_id
    if listed := batches.get("bed list"):
        files = extract["bed list"]
        as_of = _as_of(files.as_of, site, today=None)
        return Reconcile(
            listed=listed.facts, as_of=as_of, is_whole=files.is_whole, key_id=key_id, site=site
        )
    return Load(parts=_parts(extract, site, batches), ask_once=ask_once, key_id=key_id, site=site)


def _parts(extract: Mapping[ImportKind, Files], site: Site, batches: Batches) -> list[ImportPart]:
    parts, now = [], int(time.time())
    for kind, batch in batches.items():
        as_of = _as_of(extract[kind].as_of, site, today=now)
        extent = extent_of(kind, batch.facts, site.zone, now, extract[kind].since, as_of)
        parts.append(
            ImportPart(
                kind=kind,
                facts=batch.facts,
                extent=without_complete_days(extent) if batch.lacks_pages else extent,
                where=batch.where,
                passed_over=sorted(batch.passed_over),
            )
        )
    today = local_day(now, site.zone)
    if len({part.extent.since > today for part in parts if part.extent.since}) > 1:
        raise BadInput("some of these tables lie wholly in the future, and others do not")
    return parts


def _as_of(when: date | datetime | None, site: Site, today: int | None) -> int | None:
    """The instant of a time, or the end of a date. Today has not ended, and gives `today`."""
    if isinstance(when, datetime):
        return int(when.replace(tzinfo=when.tzinfo or site.zone).timestamp())
    if when == local_day(int(time.time()), site.zone):
        return today
    return instant(when + ONE_DAY, site.zone) if when else None


def _write_starter(home: Home, site: Site, batches: Batches) -> Path | None:
    """Only once, since the user may have edited it. It follows a change of zone after an undo."""
    path = home.path / STARTER_FILE
    if path.exists():
        set_timezone(path, site.timezone)
        return None
    words = words_in([fact for batch in batches.values() for fact in batch.facts])
    if "waitlist" in batches:  # its classes say nothing about beds
        words["classes"] -= words_in(batches["waitlist"].facts)["classes"]
    has_classes = "transfers" not in batches or "stays" in batches
    path.write_text(starter_text(site, words, has_classes=has_classes), encoding="utf-8")
    return path

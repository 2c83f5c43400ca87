"""A log as JSON Lines, alone or bundled with its models, and the way back."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from pydantic_core import from_json

from agents.models import ModelStore
from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.envelope import Message, decode
from bus_schemas.messages.redaction import Redacted
from bus_schemas.upgrades import FORMAT
from replay.log import EventLog
from replay.log.backup import models_named
from replay.sequencer import Sequencer

MAX_LINE_CHARACTERS = 200_000_000
FROM_EXPORT = "from_export"  # a note: what intake knew of this log has stayed behind


class _Header(BaseModel):
    """A bundle's first line. A line for each model follows, and then the events."""

    bundle: int
    last_seq: int
    models: int
    seed: int | None = None


class _ModelLine(BaseModel):
    model: str
    base64: str


def bundle(log: EventLog, models: ModelStore) -> Iterator[str]:
    """The lines of an export that holds all that a replay, or a simulation going on, needs."""
    with log.db.transaction():
        digests, seed = models_named(log), log.note("seed")
        yield _Header(
            bundle=FORMAT, last_seq=log.head, models=len(digests), seed=int(seed) if seed else None
        ).model_dump_json(exclude_none=True)
        for digest in digests:
            content = b64encode(models.content(digest)).decode()
            yield _ModelLine(model=digest, base64=content).model_dump_json()
        yield from log.bodies()


def import_export(
    path: Path, sequencer: Sequencer, models: ModelStore, *, tolerant: bool = False
) -> None:
    """Fill an empty log from an export, all or nothing.

    A log that is only going to be read can be `tolerant` of unknown fields.
    """
    state, header, gaps = sequencer.state, None, 0
    if state.seq:
        raise BadInput(f"{sequencer.log.path.parent} has a log already: name a new --data")
    with sequencer.all_or_nothing():
        for index, (number, line) in enumerate(_lines(path)):
            try:
                if index == 0 and line.removeprefix("{").lstrip().startswith('"bundle"'):
                    header = _header(line)
                elif header and index <= header.models:
                    _add_model(_ModelLine.model_validate_json(line), models)
                else:
                    gaps += _restore(decode(line, tolerant=tolerant), line, sequencer)
            except Refusal as refusal:
                raise BadInput(f"{path}, line {number}: {refusal}") from None
            except ValueError:
                raise BadInput(f"{path}, line {number}: the bundle is damaged here") from None
        if not state.seq:
            raise BadInput(f"{path} has no events")
        if gaps or (header and header.last_seq != state.seq):
            raise BadInput(f"{path} lacks some of its events: export the log again")
        sequencer.log.set_note(FROM_EXPORT, "yes")
        if header and header.seed is not None:
            sequencer.log.set_note("seed", str(header.seed))


@contextmanager
def opened_export(
    path: Path, models: ModelStore, within: Path | None = None
) -> Iterator[tuple[EventLog, ModelStore]]:
    """An export as a temporary log, with its own models if it has any, or else with `models`.

    The log is made `within` a folder, by default the system's temporary one.
    """
    with TemporaryDirectory(dir=within) as scratch:
        log_path, bundled = Path(scratch) / "log.sqlite", ModelStore(Path(scratch) / "models")
        EventLog.create(log_path)
        with EventLog(log_path) as log:
            import_export(path, Sequencer(log, float), bundled, tolerant=True)
            yield log, bundled if bundled.folder.exists() else models


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise BadInput(f"{path}, line {number}: over {len(line):,} characters")
                if text := line.strip():
                    yield number, text
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not JSON Lines in UTF-8, as `log export` writes") from None


def _header(line: str) -> _Header:
    version = from_json(line)["bundle"]
    if isinstance(version, int) and version > FORMAT:
        reason = f"it has log format {version}, and this wardtwin reads up to {FORMAT}"
        raise Refusal("malformed", f"{reason}: upgrade wardtwin")
    return _Header.model_validate_json(line)


def _add_model(line: _ModelLine, models: ModelStore) -> None:
    if models.add(b64decode(line.base64)) != line.model:
        raise Refusal("malformed", "this model does not match its hash")


def _restore(event: Message, line: str, sequencer: Sequencer) -> int:
    """Stage an event, and return how many more gaps in `seq` no redaction accounts for."""
    last = sequencer.state.seq
    if last == 0 and not isinstance(event.data, Configured):
        raise Refusal("malformed", f"a log begins with {Configured.TYPE}")
    if event.seq is None or not last < event.seq < 2**62:
        raise Refusal("malformed", "seq: it must rise from line to line")
    if sequencer.seq_of(event) is not None:
        raise Refusal("repeat", "id: an earlier event has it")
    sequencer.restore(event, line)
    return event.seq - last - 1 - (event.data.gaps if isinstance(event.data, Redacted) else 0)

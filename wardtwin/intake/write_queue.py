"""Writing to a log whether or not a twin is running on it.

If one is, the work goes into the data directory's `orders` folder, and the twin does it between
two steps and leaves its answer there.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from uuid import uuid4

from pydantic import BaseModel

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput, Refusal, WardtwinError
from replay.local import LocalWire
from replay.runner import Pace, Runner
from replay.sequencer import Sequencer
from wardtwin.home import Busy, Home
from wardtwin.intake.bulk import BULK_FACTS
from wardtwin.intake.loading import ImportResult
from wardtwin.intake.playback import StoppedWorld
from wardtwin.intake.store.notes import Position
from wardtwin.intake.store.records import has_tables
from wardtwin.intake.work import WORK, Announce, Load, Reconcile, Work

__all__ = ["Announce", "WriteQueue", "rehearse", "submit"]

FOLDER = "orders"
LOOK_SECONDS = 0.2


class _Answer(BaseModel):
    outcome: ImportResult | None = None
    refusal: str = ""


def submit(home: Home, work: Work, bar: Progress = quietly) -> ImportResult:
    """Do the work, all or nothing, and return once it is committed."""
    order = home.path / FOLDER / f"{time.time_ns()}-{uuid4().hex}.order"
    answer, is_ordered = order.with_suffix(".answer"), False
    try:
        while not answer.exists():
            with suppress(Busy), home.sequencer() as sequencer:
                if answer.exists():
                    break
                if is_ordered and not order.exists():
                    raise WardtwinError("the twin stopped during this work: run the command again")
                order.unlink(missing_ok=True)
                return _alone(work, sequencer, home, bar)
            if not is_ordered:
                home.folder(FOLDER)
                _write(order, work.model_dump_json())
                is_ordered = True
            time.sleep(LOOK_SECONDS)
        told = _Answer.model_validate_json(answer.read_bytes())
    finally:
        with suppress(NotADirectoryError):
            order.unlink(missing_ok=True)
            answer.unlink(missing_ok=True)
    if told.outcome is None:
        raise BadInput(told.refusal)
    return told.outcome


def rehearse(home: Home, work: Work, bar: Progress = quietly) -> ImportResult:
    """Do the work on a copy of the log, which is then deleted."""
    exists = home.log_path.exists()
    with TemporaryDirectory(dir=home.folder(FOLDER) if exists else None) as folder:
        copy = Home(folder)
        if exists:
            with home.log() as log:
                log.db.run("VACUUM INTO ?", str(copy.log_path))
            with suppress(FileNotFoundError):
                copytree(home.path / "models", copy.path / "models")
        with copy.sequencer() as sequencer, sequencer.all_or_nothing():
            return _run(work, sequencer, copy, bar)


class WriteQueue:
    """The twin's job of doing what commands have asked for."""

    def __init__(self, home: Home, sequencer: Sequencer) -> None:
        self._home, self._sequencer, self._look_at = home, sequencer, 0.0

    def __call__(self, flush: Callable[[], None]) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = time.monotonic() + LOOK_SECONDS
        order = min((self._home.path / FOLDER).glob("*.order"), default=None)
        if order is None:
            return
        try:
            work = WORK.validate_json(order.read_bytes())
            order.unlink()  # first, so that work which brings the twin down is not tried again
        except FileNotFoundError:
            return  # the command was interrupted
        flush()
        answer = self._answer(work)
        flush()
        _write(order.with_suffix(".answer"), answer.model_dump_json())

    def _answer(self, work: Work) -> _Answer:
        sequencer, db = self._sequencer, self._sequencer.log.db
        if not isinstance(work, Announce) and has_tables(db) and Position.load(db).playing:
            return _Answer(refusal="the twin is playing a file: stop it, or wait for its end")
        site = sequencer.state.site
        is_large = isinstance(work, Load) and len(work.facts) > BULK_FACTS
        with sequencer.all_or_nothing() if is_large else nullcontext():
            try:
                # New settings are logged before the facts are checked, and a twin cannot go back.
                if isinstance(work, Load | Reconcile) and work.site not in (None, site):
                    rehearse(self._home, work)
                return _Answer(outcome=_run(work, sequencer, self._home, quietly))
            except BadInput as refusal:
                return _Answer(refusal=str(refusal))


def _run(work: Work, sequencer: Sequencer, home: Home, bar: Progress) -> ImportResult:
    try:
        return work.run(sequencer, home.models, bar)
    except Refusal as refusal:
        raise BadInput(str(refusal)) from None


def _alone(work: Work, sequencer: Sequencer, home: Home, bar: Progress) -> ImportResult:
    """With no twin running, the agents answer here."""
    with sequencer.all_or_nothing():
        outcome = _run(work, sequencer, home, bar)
    if sequencer.state.origin == "real" and sequencer.state.questions.open:
        Runner(sequencer, StoppedWorld(), LocalWire(sequencer, home.models), time, Pace()).run()
    return outcome


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)

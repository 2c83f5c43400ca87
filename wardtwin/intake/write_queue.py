"""Writing to a log whether or not a twin is running on it.

If one is, the work goes into a scratch folder of the data directory, and the twin does it between
two steps and leaves its answer there. The work of a command that has gone is never begun.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from shutil import copytree

from pydantic import BaseModel, ValidationError

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput, Refusal, WardtwinError
from bus_schemas.upgrades import FORMAT
from replay.local import LocalWire
from replay.runner import Pace, Runner
from replay.sequencer import Sequencer
from wardtwin.home import COPY, SCRATCH, Busy, Home
from wardtwin.intake.bulk import BULK_FACTS
from wardtwin.intake.playback import StoppedWorld
from wardtwin.intake.result import ImportResult
from wardtwin.intake.store.notes import Position
from wardtwin.intake.store.records import has_tables
from wardtwin.intake.work import WORK, Announce, Load, Reconcile, Work

__all__ = ["Announce", "WriteQueue", "rehearse", "submit"]

LOOK_SECONDS = 0.2
PUBLISHED_EVENTS = 10_000  # of one piece of work; consumers catch up on more
_ORDER, _WORK, _ANSWER = "order", "work.json", "answer.json"


class _Answer(BaseModel):
    outcome: ImportResult | None = None
    refusal: str = ""


def submit(home: Home, work: Work, bar: Progress = quietly) -> ImportResult:
    """Do the work, all or nothing, and return once it is committed."""
    with ExitStack() as stack:
        order: Path | None = None
        while not (order and (order / _ANSWER).exists()):
            with suppress(Busy), home.sequencer() as sequencer:
                if order and (order / _ANSWER).exists():
                    break
                if order and not (order / _WORK).exists():
                    raise WardtwinError("the twin stopped during this work: run the command again")
                stack.close()
                return _alone(work, sequencer, home, bar)
            if order is None:
                _require_same_format(home)
                order = stack.enter_context(home.scratch(_ORDER))
                _write(order / _WORK, work.model_dump_json())
            time.sleep(LOOK_SECONDS)
        told = _Answer.model_validate_json((order / _ANSWER).read_bytes())
    if told.outcome is None:
        raise BadInput(told.refusal)
    return told.outcome


def _require_same_format(home: Home) -> None:
    """A twin of this release has migrated the log, and one of an earlier release would not hear."""
    if home.log_path.exists():
        with home.log() as log:
            if log.db.format < FORMAT:
                raise Busy(
                    f"the wardtwin that runs on {home.path} has not upgraded the log yet: "
                    "if it is an earlier release, restart it; then run this command again"
                )


def rehearse(home: Home, work: Work, bar: Progress = quietly) -> ImportResult:
    """Do the work on a copy of the log, which is then deleted. It leaves no new data directory."""
    missing = [
        path for path in (home.path / SCRATCH, home.path, *home.path.parents) if not path.exists()
    ]
    try:
        with home.scratch(COPY) as folder:
            copy = Home(folder)
            if home.log_path.exists():
                with home.log() as log:
                    log.db.run("VACUUM INTO ?", str(copy.log_path))
                with suppress(FileNotFoundError):
                    copytree(home.path / "models", copy.path / "models")
            with copy.sequencer() as sequencer, sequencer.all_or_nothing():
                return _run(work, sequencer, copy, bar)
    finally:
        with suppress(OSError):
            for path in missing:
                path.rmdir()


class WriteQueue:
    """The twin's job of doing the work of commands that are still waiting for it."""

    def __init__(self, home: Home, sequencer: Sequencer) -> None:
        self._home, self._sequencer, self._look_at = home, sequencer, 0.0

    def __call__(self, flush: Callable[[], None]) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = time.monotonic() + LOOK_SECONDS
        order = next((each for each in self._home.sweep() if (each / _WORK).exists()), None)
        if order is None:
            return
        try:
            content = (order / _WORK).read_bytes()
            (
                order / _WORK
            ).unlink()  # first, so that work which brings the twin down is not retried
        except FileNotFoundError:
            return  # the command was interrupted
        try:
            work = WORK.validate_json(content)
        except ValidationError:
            answer = _Answer(refusal="the running twin is another release of wardtwin: restart it")
        else:
            del content
            flush()
            answer = self._answer(work)
            flush()
        with suppress(FileNotFoundError):
            _write(order / _ANSWER, answer.model_dump_json())

    def _answer(self, work: Work) -> _Answer:
        sequencer, db = self._sequencer, self._sequencer.log.db
        if not isinstance(work, Announce) and has_tables(db) and Position.load(db).playing:
            return _Answer(refusal="the twin is playing a file: stop it, or wait for its end")
        site = sequencer.state.site
        is_large = isinstance(work, Load) and len(work.facts) > BULK_FACTS
        try:
            # New settings are logged before the facts are checked, and a twin cannot go back.
            if isinstance(work, Load | Reconcile) and work.site not in (None, site):
                rehearse(self._home, work)
        except BadInput as refusal:
            return _Answer(refusal=str(refusal))
        with sequencer.all_or_nothing(publish_up_to=0 if is_large else PUBLISHED_EVENTS):
            try:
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

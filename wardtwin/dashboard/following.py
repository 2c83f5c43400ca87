"""The latest state of a log and its history, kept up to date for every moment of the page."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

from bus_schemas.errors import WardtwinError
from replay.log import EventLog
from replay.log.history import history_of
from twin.history import TYPES, History
from twin.state import State
from wardtwin.dashboard.recent import RECENT_EVENTS, Recent, recent_through
from wardtwin.home import Home


class NothingToShow(WardtwinError):
    """The log has no hospital to show at that moment."""


class Latest(NamedTuple):
    """A log, and what is known after its last event. It holds only within its `with` block."""

    log: EventLog
    state: State
    recent: Recent
    history: History | None = None


class LogFollower:
    """Reads the log over connections of its own, and only when asked, so the twin never waits."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._turn, self._history_turn = Lock(), Lock()
        self._log_id, self._state, self._recent = "", State(), Recent()
        self._history_id, self._history_seq, self._history = "", 0, History()

    def open(self) -> EventLog:
        if not self._home.log_path.exists():
            raise NothingToShow("there is no log yet: waiting for the twin to start")
        return self._home.log()

    @contextmanager
    def latest(self) -> Iterator[Latest]:
        """Catch up with the log, without its history."""
        with self._turn, self.open() as log, log.db.transaction():
            if log.id == self._log_id and 0 <= log.head - self._state.seq <= RECENT_EVENTS:
                for event in log.fold(self._state):
                    self._recent.apply(event)
            else:
                state = log.state()
                self._state, self._recent = state, recent_through(log, state.seq, state.feed.live)
                self._log_id = log.id
            if self._state.clock <= 0:  # where a live log's clock stands until its feed speaks
                raise NothingToShow("waiting for the first event")
            yield Latest(log, self._state, self._recent)

    @contextmanager
    def with_history(self) -> Iterator[Latest]:
        """Catch up with the log and its whole history."""
        with self._history_turn:
            with self.open() as log:  # this can be slow, so the live page goes on meanwhile
                self._follow_history(log, log.head)
            with self.latest() as latest:
                self._follow_history(latest.log, latest.state.seq)
                yield latest._replace(history=self._history)

    def _follow_history(self, log: EventLog, through: int) -> None:
        name, behind = log.id, through - self._history_seq
        if name != self._history_id or not 0 <= behind <= RECENT_EVENTS:
            self._history = history_of(log, through)
        elif behind:
            self._history_id = ""  # should reading fail halfway
            for event in log.events(self._history_seq, through, TYPES):
                self._history.see(event)
            self._history.pack()
        self._history_id, self._history_seq = name, through

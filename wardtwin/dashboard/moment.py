"""The hospital at one moment of its log, or at the newest."""

from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import NamedTuple, TypeVar

from bus_schemas.errors import WardtwinError
from replay.log import EventLog
from replay.log.backup import intact_since
from twin.calendar import local_day
from twin.state import State
from wardtwin.dashboard import recent
from wardtwin.dashboard.current_forecast import CurrentForecast
from wardtwin.dashboard.plan_preview import PlanPreview
from wardtwin.dashboard.recent import Recent
from wardtwin.dashboard.shared import Shared
from wardtwin.dashboard.view import View, view
from wardtwin.dashboard.waits import Waits, waits
from wardtwin.home import Home

T = TypeVar("T")
VIEW_SECONDS = 0.9
WAITS_SECONDS = 5.0
RECENT_EVENTS = 5000  # further behind than this, start again from a snapshot


class NothingToShow(WardtwinError):
    """The log has no hospital to show at that moment."""


class Shown(NamedTuple):
    view: View
    json: str


class Moment:
    """Reads the log over a connection of its own, and only when asked, so the twin never waits."""

    def __init__(self, home: Home, at: int | None, running: Callable[[], bool | None]) -> None:
        self._home, self._at, self._running = home, at, running
        self._turn, self._log_id = Lock(), ""
        self._state, self._recent = State(), Recent()
        self._unasked = PlanPreview(home.models)
        self._forecast = CurrentForecast(at)
        self.view = Shared(self._view, VIEW_SECONDS)
        self.waits = Shared(self._waits, WAITS_SECONDS)

    def read(self, use: Callable[[State, Recent, EventLog], T]) -> T:
        """Catch up with the log, and call `use`, which must keep none of its arguments."""
        if not self._home.log_path.exists():
            raise NothingToShow("there is no log yet: waiting for the twin to start")
        with self._turn, self._home.log() as log, log.db.transaction():
            self._follow(log)
            if self._state.clock <= 0:  # where a live log's clock stands until its feed speaks
                raise NothingToShow(
                    "waiting for the first event" if self._at is None else "the log begins later"
                )
            intact = self._at and intact_since(log)
            if intact and local_day(self._state.clock, self._state.site.zone) < intact:
                raise NothingToShow(f"the patients before {intact} were pruned from the log")
            return use(self._state, self._recent, log)

    def _view(self) -> Shown:
        shown = self.read(partial(view, unasked=self._unasked, current=self._forecast))
        shown.twin_running = self._running()
        return Shown(shown, shown.model_dump_json())

    def _waits(self) -> Waits:
        return waits(self.read(lambda state, *_: state.copy()))  # slow, so not under the lock

    def _follow(self, log: EventLog) -> None:
        through = log.head if self._at is None else log.seq_at(self._at)
        if log.id == self._log_id and 0 <= through - self._state.seq <= RECENT_EVENTS:
            events = log.fold(self._state, through)
        else:
            self._state, self._recent, self._log_id = log.state(through), Recent(), log.id
            types = () if self._state.feed.live else recent.TYPES
            events = log.events(through - RECENT_EVENTS, through, types)
        for event in events:
            self._recent.apply(event)

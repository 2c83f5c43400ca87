"""The hospital at one past moment, or at the latest that its data covers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from twin.calendar import instant, local_day, local_time
from twin.forecast.site import state_suffices
from twin.history.episodes import Episodes
from twin.history.recent import recent_history
from wardtwin.dashboard.beds import StayRow, stays
from wardtwin.dashboard.clinic import clinic
from wardtwin.dashboard.following import Latest, LogFollower, NothingToShow
from wardtwin.dashboard.look_back import pseudonyms, state_at
from wardtwin.dashboard.recent import recent_through
from wardtwin.dashboard.scene import Scene, covered_until, opening_moment
from wardtwin.dashboard.shared import Shared
from wardtwin.dashboard.view import View, aged, view
from wardtwin.dashboard.waits import Waits, waits

VIEW_SECONDS = 0.9
WAITS_SECONDS = 5.0


class Shown(NamedTuple):
    """A view, its JSON, and the id and head of the log that it is of."""

    view: View
    json: bytes
    version: tuple[str, int]


class Moment:
    """The page's figures at the instant `at`, or at the latest without one.

    Each is worked out again only when the log has changed. Those of the latest moment also rest in
    between, since every open page asks for them all the time.
    """

    def __init__(
        self, follower: LogFollower, at: int | None, running: Callable[[], bool | None]
    ) -> None:
        self._follower, self._at, self._running = follower, at, running
        self._viewed: tuple[object, View] | None = None
        self._waited: tuple[object, Waits] | None = None
        self.view = Shared(self._view, VIEW_SECONDS if at is None else None)
        self.waits = Shared(self._waits, WAITS_SECONDS if at is None else None)

    def stays(self) -> list[StayRow]:
        """Everyone in a bed."""
        with self._scene() as scene:
            rows = stays(scene)
            if scene.then is not scene.state:
                known = pseudonyms(scene.log)
                for row in rows:
                    row.pseudonym = known[row.pseudonym]
        return rows

    def _view(self) -> Shown:
        version = self._version()
        if self._viewed is None or self._viewed[0] != version:
            self._viewed = version, self._new_view()
        shown = aged(self._viewed[1], self._running())
        return Shown(shown, shown.model_dump_json().encode(), version)

    def _new_view(self) -> View:
        with self._scene() as scene:
            shown = view(scene)
            has_clinic = scene.state.site.clinic is not None
        if has_clinic and scene.is_past:  # which may be slow, so the live page goes on meanwhile
            with self._follower.open() as log:
                shown.clinic = clinic(log.state(shown.seq), scene.recent)
        return shown

    def _waits(self) -> Waits:
        version = self._version()
        if self._waited is None or self._waited[0] != version:
            with self._scene() as scene:
                state = replace(scene.listed, recent=Episodes()).copy()
            self._waited = version, waits(state)
        return self._waited[1]

    def _version(self) -> tuple[str, int]:
        with self._follower.open() as log:
            return log.id, log.head

    @contextmanager
    def _scene(self) -> Iterator[Scene]:
        with self._follower.latest() as latest:
            covered = covered_until(latest.state)
            if not self._is_past(latest) and (not covered or state_suffices(latest.state, covered)):
                yield _latest_scene(latest)
                return
        with self._follower.with_history() as latest:
            yield self._past_scene(latest) if self._is_past(latest) else _latest_scene(latest)

    def _is_past(self, latest: Latest) -> bool:
        return self._at is not None and self._at < latest.state.clock

    def _past_scene(self, latest: Latest) -> Scene:
        log, state, _, history = latest
        assert history and self._at is not None
        at, zone = self._at, state.site.zone
        began = state.began_at
        if state.origin == "real" and history.days:
            began = instant(min(history.days), zone)
        if at < began:
            raise NothingToShow(f"the data begins later, on {local_time(began, zone):%Y-%m-%d}")
        if local_day(at, zone) < history.intact_since:
            raise NothingToShow(
                f"the patients before {history.intact_since} were pruned from the log"
            )
        seq = log.seq_at(at)
        recent = recent_through(log, seq, state.feed.live)
        return Scene(log, state, history, state_at(state, history, at), recent, seq, is_past=True)


def _latest_scene(latest: Latest) -> Scene:
    log, state, recent, whole = latest
    history, at = whole or recent_history(state), opening_moment(state)
    then = state if at == state.clock else state_at(state, history, at)
    return Scene(log, state, history, then, recent, state.seq, is_past=False)

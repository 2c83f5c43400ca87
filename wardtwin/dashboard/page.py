"""The dashboard of one data directory."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from threading import Thread

from prometheus_client import CollectorRegistry, Gauge
from pydantic_core import to_json

from bus_schemas.errors import WardtwinError
from bus_schemas.messages.configuration import Configured
from wardtwin.dashboard.following import LogFollower
from wardtwin.dashboard.moment import Moment
from wardtwin.dashboard.routes import application
from wardtwin.dashboard.scoring import Scoring
from wardtwin.dashboard.view import AGEING
from wardtwin.home import Home

PATIENT_TOKEN = "patients.token"
PAST_MOMENTS = 4  # kept in memory
LONG_LOG_EVENTS = 20_000


class Dashboard:
    """The page's web application, and the figures that all of its viewers share.

    `running` says whether the twin is, or returns `None` if there is no way to tell.
    """

    def __init__(
        self, home: Home, registry: CollectorRegistry, running: Callable[[], bool | None]
    ) -> None:
        self.home, self.patient_token = home, home.secret(PATIENT_TOKEN)
        self.follower = follower = LogFollower(home)
        self.now = Moment(follower, None, running)
        self._past = lru_cache(PAST_MOMENTS)(lambda at: Moment(follower, at, running))
        self.scoring = Scoring(home)
        registry.register(self.scoring)
        self._viewers = Gauge("wardtwin_open_pages", "Live pages now open.", registry=registry)
        self._closed = False
        self.app = application(self)
        Thread(target=self._read_ahead, name="page", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self.scoring.stop()

    def moment(self, at: datetime | None) -> Moment:
        """The figures of a time, which is the hospital's own if it has no zone, or the latest."""
        if at is None:
            return self.now
        zone = at.tzinfo or self.premises().site.zone
        return self._past(int(at.replace(tzinfo=zone).timestamp()))

    def prepare(self, at: str | None) -> None:
        """Begin the view that a loading page will ask for. That request is told of any problem."""
        with suppress(ValueError, OverflowError, WardtwinError):
            self.moment(datetime.fromisoformat(at) if at else None).view.refresh()

    def premises(self) -> Configured:
        """The site and its origin, as the log has them now."""
        with self.follower.latest() as latest:
            return latest.state.premises

    async def stream(self, *, brief: bool) -> AsyncIterator[bytes]:
        """The newest view once a second, as server-sent events.

        A `brief` stream sends a view that the viewer already has as only the fields that age.
        """
        sent = None
        with self._viewers.track_inprogress():
            while not self._closed:
                try:
                    shown = await self.now.view.get()
                    if brief and shown.version == sent:
                        yield b"event: aged\ndata: %b\n\n" % to_json(shown.view, include=AGEING)
                    else:
                        yield b"data: %b\n\n" % shown.json
                    sent = shown.version
                except WardtwinError as error:
                    yield b"event: problem\ndata: %b\n\n" % to_json(str(error))
                    sent = None
                await asyncio.sleep(1)

    def _read_ahead(self) -> None:
        """Read a long log before anyone looks. The first to look is told of any problem."""
        with suppress(WardtwinError):
            with self.follower.open() as log:
                is_long = log.head > LONG_LOG_EVENTS
            if is_long:
                self.now.view.refresh().result()
                with self.follower.with_history():
                    pass

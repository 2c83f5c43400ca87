"""The dashboard of one data directory."""

import asyncio
from collections.abc import AsyncIterator, Callable
from datetime import datetime
from functools import lru_cache

from prometheus_client import CollectorRegistry, Gauge
from pydantic_core import to_json

from bus_schemas.errors import WardtwinError
from wardtwin.dashboard.moment import Moment
from wardtwin.dashboard.routes import application
from wardtwin.dashboard.scoring import Scoring
from wardtwin.home import Home

PATIENT_TOKEN = "patients.token"
PAST_MOMENTS = 4  # kept in memory


class Dashboard:
    """`running` says whether the twin is, or returns `None` if there is no way to tell."""

    def __init__(
        self, home: Home, registry: CollectorRegistry, running: Callable[[], bool | None]
    ) -> None:
        self.home, self.patient_token = home, home.secret(PATIENT_TOKEN)
        self.now = Moment(home, None, running)
        self._past = lru_cache(PAST_MOMENTS)(lambda at: Moment(home, at, running))
        self.scoring = Scoring(home)
        registry.register(self.scoring)
        self._viewers = Gauge("wardtwin_open_pages", "Live pages now open.", registry=registry)
        self._closed = False
        self.app = application(self)

    def close(self) -> None:
        self._closed = True
        self.scoring.stop()

    def moment(self, at: datetime | None) -> Moment:
        """A time without a zone is the hospital's own."""
        if at is None:
            return self.now
        zone = at.tzinfo or self.now.read(lambda state, *_: state.site.zone)
        return self._past(int(at.replace(tzinfo=zone).timestamp()))

    async def stream(self) -> AsyncIterator[str]:
        """The newest view once a second, as server-sent events."""
        with self._viewers.track_inprogress():
            while not self._closed:
                try:
                    yield f"data: {(await self.now.view.get()).json}\n\n"
                except WardtwinError as error:
                    yield f"event: problem\ndata: {to_json(str(error)).decode()}\n\n"
                await asyncio.sleep(1)

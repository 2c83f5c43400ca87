"""The forecast that the page shows: the command's own, from the moment on the page."""

from bus_schemas.messages.planning import Forecast
from replay.log import EventLog
from replay.log_forecast import forecast_of_log
from twin.forecast.levels import NoForecast
from twin.forecast.site import latest_moment
from twin.state import State


class CurrentForecast:
    """From the instant `at` or, without one, from the latest that the data covers."""

    def __init__(self, at: int | None) -> None:
        self._at = at
        self._made_of: tuple[str, int] | None = None
        self._forecast: Forecast | None = None

    def of(self, state: State, log: EventLog) -> Forecast | None:
        """`state` is the log's at that moment. It is made again only when the log has grown."""
        if self._made_of != (made_of := (log.id, log.head)):
            self._made_of, self._forecast = made_of, self._make(state, log)
        return self._forecast

    def _make(self, state: State, log: EventLog) -> Forecast | None:
        latest = state if state.seq == log.head else log.state()
        try:
            at = latest_moment(latest)
            return forecast_of_log(log, latest, min(at, self._at or at)).forecast
        except NoForecast:
            return None

"""The forecast from any moment of a log."""

from replay.log import EventLog
from replay.log.history import history_of
from twin.forecast.site import SiteForecast, forecast, latest_moment, state_suffices
from twin.state import State


def forecast_of_log(log: EventLog, state: State, at: int | None = None) -> SiteForecast:
    """Forecast from an instant, by all that the log knows in `state`, which is its latest.

    By default it is from the latest moment that the data covers. The whole history is read only
    for a moment that the state no longer holds.
    """
    at = latest_moment(state) if at is None else at
    return forecast(state, at, None if state_suffices(state, at) else history_of(log, state.seq))

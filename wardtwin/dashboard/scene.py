"""All that the parts of the page are drawn from, at one moment."""

from dataclasses import dataclass

from replay.log import EventLog
from twin.calendar import ONE_DAY, instant, local_day
from twin.forecast.levels import NoForecast
from twin.forecast.site import latest_moment
from twin.history import History
from twin.state import State
from wardtwin.dashboard.look_back import has_dates_only
from wardtwin.dashboard.occupancy import is_complete
from wardtwin.dashboard.recent import Recent


@dataclass(frozen=True)
class Scene:
    """`state` is the log's latest, and `then` is the hospital at the moment that is shown.

    `recent` is what the agents had lately done by the event `seq`. A scene `is_past` if an earlier
    moment was asked for.
    """

    log: EventLog
    state: State
    history: History
    then: State
    recent: Recent
    seq: int
    is_past: bool

    @property
    def listed(self) -> State:
        """The state for the waitlist, whose extract may be newer than that of the beds."""
        return self.then if self.is_past else self.state

    @property
    def has_dates_only(self) -> bool:
        return has_dates_only(self.state, self.history, self.then.clock)

    @property
    def is_complete(self) -> bool:
        """False if the data is known to cover the hospital only in part at this moment."""
        covered = covered_until(self.state)
        is_drain = self.is_past and covered is not None and self.then.clock > covered
        return is_complete(self.then) and not is_drain


def covered_until(state: State) -> int | None:
    """The latest instant that the data covers in full, if there is one."""
    try:
        return latest_moment(state)
    except NoForecast:
        return None


def opening_moment(state: State) -> int:
    """The moment on which the page opens. An extract may go on past it, with discharges alone."""
    return state.clock if state.feed.live else covered_until(state) or _admissions_end(state)


def _admissions_end(state: State) -> int:
    """The end of the last day that has an admission, or else the log's clock."""
    days = {day: census.units for day, census in state.census.days.items()}
    days[local_day(state.clock, state.site.zone)] = state.census.today
    with_any = (day for day in reversed(days) if any(u.admissions for u in days[day].values()))
    last = next(with_any, None)
    return min(state.clock, instant(last + ONE_DAY, state.site.zone)) if last else state.clock

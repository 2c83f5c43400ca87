"""What the planner's commands read from a data directory."""

from datetime import date, datetime

from agents.planner.backtest import WholeCensus
from agents.planner.history import CensusTable, last_complete_day, total_of, unit_histories
from agents.planner.series import Floats
from bus_schemas.errors import BadInput
from bus_schemas.messages.planning import Forecast
from bus_schemas.site import Site
from bus_schemas.site.file import changed
from twin.calendar import ONE_DAY
from twin.state import State
from wardtwin.home import Home

SHOWN_DAYS = 42


def latest_state(home: Home, site: Site | None = None) -> State:
    """The log's state. A `site` lends it other beds and costs, and changes nothing in the log."""
    with home.log() as log:
        state = log.state()
    if site:
        lent = site.model_dump(include={"wards", "planning"}, exclude_unset=True, exclude_none=True)
        state.site = changed(state.site, lent, "--site")
    return state


def whole_state(home: Home) -> State:
    """The log's state, with every day that the log still holds."""
    state = State()
    with home.log() as log:
        for _ in log.fold(state):
            if not isinstance(census := state.census, WholeCensus):  # a checkpoint replaces it
                state.census = WholeCensus(census.days, census.today, census.capacity)
    return state


def whole_census(home: Home) -> tuple[Floats, date]:
    """The total of every complete day, with NaN between them, and the last such day."""
    state = whole_state(home)
    total = total_of(list(unit_histories(state, last_complete_day(state), None).values()))
    if total is None:
        raise BadInput("percentages do not add up: give each unit's beds with `wardtwin capacity`")
    return total["occupied"], total.last


def lately(state: State) -> dict[str, CensusTable]:
    """Each unit's last weeks."""
    return unit_histories(state, last_complete_day(state), SHOWN_DAYS)


def dated(forecast: Forecast, state: State) -> Forecast:
    """The forecast, with a warning if a real hospital has had a later midnight."""
    today = datetime.now(state.site.zone).date()
    if state.origin == "simulated" or forecast.after + ONE_DAY >= today:
        return forecast
    warning = (
        f"The last complete census is of {forecast.after}, {(today - forecast.after).days:,} days "
        "ago: this is about the week after it, not about today."
    )
    return forecast.model_copy(update={"warnings": (warning, *forecast.warnings)})

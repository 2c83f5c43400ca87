"""The census of the coming midnights, and how well it was forecast in the past."""

from dataclasses import asdict
from datetime import date, datetime
from typing import TYPE_CHECKING

from agents.planner.backtest import BASELINES, Backtest, WholeCensus
from agents.planner.backtest import backtest as try_on_the_past
from agents.planner.forecast import survey
from agents.planner.history import CensusTable, last_complete_day, total_of, unit_histories
from agents.planner.series import Floats
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.planning import Forecast
from bus_schemas.site import Site
from twin.calendar import ONE_DAY
from twin.state import State
from wardtwin.api.directory import DataDirectory, latest_state
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

SHOWN_DAYS = 42
ALL_UNITS = "all units"
FIGURES = (
    *("mean", "sd", "p10", "p50", "p90", "crowded_above", "p_crowded"),
    *("capacity", "p_over_capacity", "admissions", "discharges"),
)
RecentCensus = dict[str, CensusTable]


def forecast(self: DataDirectory) -> "pd.DataFrame":
    """Forecast the census of the next seven midnights, if nobody acts.

    Returns
    -------
    DataFrame
        A row for each `date` and `unit`. Percentiles do not add up, so the total has rows of its
        own, under the unit "all units". `p10` to `p90` is the 80% interval, and `p_crowded` the
        chance of passing `crowded_above`. A figure that needs unknown beds is NaN.
        `attrs["notes"]` says what the forecast lacks.

    Examples
    --------
    >>> total = hospital.forecast().query("unit == 'all units'")
    >>> len(total), bool((total.p10 <= total.p90).all())
    (7, True)
    """
    ahead, _ = make_forecast(self.home, self.given_site)
    return forecast_rows(ahead).frame()


def backtest(self: DataDirectory) -> "pd.DataFrame":
    """Score the forecast on the last third of the complete days, beside simple rules.

    Returns
    -------
    DataFrame
        A row for each `unit`, and one for "all units". `mae` is the mean absolute error of
        `origins` forecasts made from `first` to `last`, and each `mae_...` that of a simple rule.
        `coverage_80` is the share of censuses inside the 80% interval.

    Examples
    --------
    >>> sorted(hospital.backtest().unit)
    ['all units', 'medical', 'surgical']
    """
    return backtest_rows(run_backtest(self.home)).frame()


def make_forecast(home: Home, site: Site | None = None) -> tuple[Forecast, RecentCensus]:
    """The forecast, with the recent census for its charts."""
    state = latest_state(home, site)
    ahead = survey(state, last_complete_day(state), refreshed=True).forecast
    return dated(ahead, state), lately(state)


def run_backtest(home: Home, progress: Progress = quietly) -> Backtest:
    """The forecast, tried on the log's own past."""
    return try_on_the_past(whole_state(home), progress)


def forecast_rows(ahead: Forecast) -> Rows:
    """A row for each unit and night, the total's first."""
    outlooks = ({ALL_UNITS: ahead.total} if ahead.total else {}) | ahead.units
    return Rows(
        {"date": date, "unit": str, "measure": str, **dict.fromkeys(FIGURES, float)},
        (
            {"unit": unit, "measure": outlook.measure, **dict(night)}
            for unit, outlook in outlooks.items()
            for night in outlook.nights
        ),
        ahead.warnings,
    )


def backtest_rows(result: Backtest) -> Rows:
    """A row for each unit, the total's first."""
    errors = dict.fromkeys(["mae", *(f"mae_{name}" for name in BASELINES), "coverage_80"], float)
    return Rows(
        {"unit": str, "origins": int, "first": date, "last": date, **errors},
        (
            {"unit": unit, **asdict(score), **{f"mae_{k}": v for k, v in score.baselines.items()}}
            for unit, score in {ALL_UNITS: result.overall, **result.units}.items()
        ),
    )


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


def lately(state: State) -> RecentCensus:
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

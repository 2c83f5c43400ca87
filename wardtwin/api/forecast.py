"""The coming hours and midnights, and how well they were forecast in the past."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date, datetime, time
from typing import TYPE_CHECKING

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.planning import Forecast, NightParts, Outlook
from bus_schemas.site import Site
from replay.log.history import history_of
from replay.log_forecast import forecast_of_log
from twin.calendar import ONE_DAY, instant, local_time
from twin.forecast.averages import Floats
from twin.forecast.backtest import Backtest
from twin.forecast.backtest import backtest as try_on_the_past
from twin.forecast.levels import Levels
from twin.forecast.scoring import BASELINES
from twin.forecast.site import latest_moment
from twin.state import State
from wardtwin.api.arguments import When, as_day, as_moment
from wardtwin.api.directory import DataDirectory, under_site
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

ALL_UNITS = "all units"
FIGURES = (
    *("mean", "sd", "p10", "p50", "p90", "crowded_above", "p_crowded"),
    *("capacity", "p_over_capacity", "admissions", "discharges", "elsewhere"),
    *NightParts.model_fields,
)
HOURLY_FIGURES = ("mean", "p10", "p50", "p90", "admissions", "discharges")


def forecast(
    self: DataDirectory, at: When | None = None, *, hourly: bool = False, groups: bool = False
) -> "pd.DataFrame":
    """Forecast the census of the next seven midnights or 24 hours, if nobody acts.

    Parameters
    ----------
    at
        The moment to forecast from, with everything later hidden. A date stands for its beginning.
        By default the latest moment that the data covers.
    hourly
        Give the next 24 hours, each with its `time`, in place of the midnights.
    groups
        Give the site file's groups of wards in place of the units.

    Returns
    -------
    DataFrame
        A row for each `date` and `unit`. Percentiles do not add up, so the total has rows of its
        own, under the unit "all units". `p10` to `p90` is the 80% interval, and `p_crowded` the
        chance of passing `crowded_above`. The columns from `staying` to `adjustment` add up to
        `mean`. A figure that needs unknown beds or stays is NaN. `made_at` is the moment, and
        `attrs["notes"]` says what the forecast lacks.

    Examples
    --------
    >>> total = hospital.forecast().query("unit == 'all units'")
    >>> len(total), bool((total.p10 <= total.p90).all())
    (7, True)
    >>> len(hospital.forecast("2025-04-14 12:00", hourly=True).query("unit == 'medical'"))
    24
    """
    ahead, _ = make_forecast(self.home, self.given_site, at)
    return forecast_rows(ahead, hourly=hourly, groups=groups).frame()


def backtest(
    self: DataDirectory,
    hours: Sequence[str | int | time] | str = (),
    since: When | None = None,
    through: When | None = None,
) -> "pd.DataFrame":
    """Score the forecast as it would have been shown on past days, beside simple rules.

    Parameters
    ----------
    hours
        The times of day to forecast from, such as ["08:30", "12:00"]. By default midnight.
    since
        The first day to forecast from. By default that of the last third of the complete days,
        or of the last 750 if those are fewer.
    through
        The last such day. By default the last complete one.

    Returns
    -------
    DataFrame
        A row for each `unit`, and one for "all units". `mae` is the mean absolute error of
        `origins` forecasts made from `first` to `last`, and each `mae_...` that of a simple rule.
        `coverage_80` is the share of censuses inside the 80% interval. Each of the `hours` adds
        the error of tonight's census, and that of the count plus the usual change.

    Examples
    --------
    >>> sorted(hospital.backtest(since="2025-04-20").unit)
    ['all units', 'medical', 'surgical']
    """
    return backtest_rows(run_backtest(self.home, self.given_site, hours, since, through)).frame()


def make_forecast(
    home: Home, site: Site | None = None, at: When | None = None
) -> tuple[Forecast, Levels]:
    """The forecast, with the past censuses for its charts."""
    when = as_moment(at, "--at")
    with home.log() as log:
        state = under_site(log.state(), site)
        made = forecast_of_log(log, state, None if when is None else covered_instant(when, state))
    return made.forecast if when else dated(made.forecast, state), made.levels


def run_backtest(
    home: Home,
    site: Site | None = None,
    hours: Sequence[str | int | time] | str = (),
    since: When | None = None,
    through: When | None = None,
    progress: Progress = quietly,
) -> Backtest:
    """The forecast, tried on the log's own past. Several hours may be joined by commas."""
    given = [hours] if isinstance(hours, str) else hours
    times = [_time_of_day(each) for text in given for each in str(text).split(",")]
    days = as_day(since, "--from"), as_day(through, "--through")
    with home.log() as log:
        state = under_site(log.state(), site)
        history = history_of(log, state.seq)
    return try_on_the_past(state, history, times, *days, progress)


def forecast_rows(ahead: Forecast, *, hourly: bool = False, groups: bool = False) -> Rows:
    """A row for each unit and night, or hour, the total's first."""
    outlooks = {ALL_UNITS: ahead.total} if ahead.total else {}
    outlooks |= ahead.groups if groups else ahead.units

    def records(outlook: Outlook) -> list[dict[str, object]]:
        if hourly:
            return [dict(hour) for hour in outlook.hours]
        parts = dict.fromkeys(NightParts.model_fields)
        return [dict(night) | parts | dict(night.parts or ()) for night in outlook.nights]

    when: dict[str, type] = {"time": datetime} if hourly else {"date": date}
    figures = dict.fromkeys(HOURLY_FIGURES if hourly else FIGURES, float)
    return Rows(
        when | {"unit": str, "measure": str, **figures, "made_at": datetime},
        (
            {"unit": unit, "measure": outlook.measure, "made_at": ahead.made_at, **record}
            for unit, outlook in outlooks.items()
            for record in records(outlook)
        ),
        ahead.warnings,
    )


def backtest_rows(result: Backtest) -> Rows:
    """A row for each unit, the total's first."""
    errors = ["mae", *(f"mae_{name}" for name in BASELINES), "coverage_80"]
    errors += [f"{name}_{hour}" for hour in result.hours for name in ("tonight", "usual_change")]
    records = []
    for unit, score in {ALL_UNITS: result.overall, **result.units}.items():
        record = dict.fromkeys(errors) | {"unit": unit, **asdict(score)}
        for hour, scores in result.hours.items():
            if each := scores.total if unit == ALL_UNITS else scores.units.get(unit):
                record |= {f"tonight_{hour}": each.mae, f"usual_change_{hour}": each.usual_change}
        records.append(record | {f"mae_{name}": mae for name, mae in score.baselines.items()})
    columns = {"unit": str, "origins": int, "first": date, "last": date}
    return Rows(columns | dict.fromkeys(errors, float), records)


def whole_census(home: Home) -> tuple[Floats, date]:
    """The total of every complete day, with NaN between them, and the last such day."""
    with home.log() as log:
        levels = Levels.of(log.state(), history_of(log).censuses, None)
    if levels.total is None:
        raise BadInput("percentages do not add up: give each unit's beds with `wardtwin capacity`")
    return levels.total, levels.last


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


def covered_instant(when: date | datetime, state: State) -> int:
    """The instant of a day's beginning, or of a time, which is the site's unless it has a zone."""
    zone, latest = state.site.zone, latest_moment(state)
    if isinstance(when, datetime):
        at = int((when if when.tzinfo else when.replace(tzinfo=zone)).timestamp())
    else:
        at = instant(when, zone)
    if at > latest:
        raise BadInput(f"--at: the data ends earlier, at {local_time(latest, zone):%Y-%m-%d %H:%M}")
    if state.origin == "simulated" and at < state.began_at:
        began = local_time(state.began_at, zone)
        raise BadInput(f"--at: the log begins later, at {began:%Y-%m-%d %H:%M}")
    return at


def _time_of_day(text: str) -> time:
    hour, _, rest = text.strip().partition(":")
    try:
        return time(int(hour), int(rest.partition(":")[0] or 0))
    except ValueError:
        raise BadInput(f"--hours takes times like 08:30,12:00 or 8,12, not '{text}'") from None

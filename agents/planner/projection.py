"""From a history to the coming week: the census, its spread, and the flows."""

from dataclasses import dataclass

import numpy as np

from agents.planner.bands import without_christmas
from agents.planner.history import RECENT_DAYS, CensusTable
from agents.planner.series import (
    WEEK,
    Floats,
    by_weekday,
    following,
    from_series,
    or_zero,
    ratio,
    recent_mean,
)
from agents.planner.survival import from_occupants
from bus_schemas.site.wards import Planning
from twin.state.census import NIGHTS_REMEMBERED_DAYS

ERROR_MEMORY_DAYS = 90
FLOW_MEMORY_WEEKS = 8
MIN_SD = 0.3  # so that a unit that has never moved is not a certainty
MIN_STAY_DAYS = 4 * WEEK
MIN_HUDDLES = 2 * WEEK
SD_PER_MEAN_ERROR = np.sqrt(np.pi / 2)  # of a normal curve


@dataclass(frozen=True)
class Underway:
    """What is known beyond the last census.

    `returning` counts postponed electives by the coming day on which they are due back, less
    those whom a plan has put off today. `at_huddle` is today's count at the huddle.
    """

    returning: tuple[float, ...] = (0,) * WEEK
    at_huddle: float = np.nan


@dataclass(frozen=True)
class Flows:
    """Expected on each coming day. `due` are those who would leave on the day after it."""

    admissions: Floats
    discharges: Floats
    electives: Floats  # who stay the night
    due: Floats


@dataclass(frozen=True)
class Projection:
    """The next seven midnights as normal curves, if no lever is pulled.

    `retention` is the share of one night's patients who are still there the next. `usual` is the
    last year as it would have been without levers, and without Christmas.
    """

    history: CensusTable
    mean: Floats
    sd: Floats
    retention: float
    usual: Floats
    flows: Flows | None


def project(
    history: CensusTable, planning: Planning, underway: Underway | None = None
) -> Projection:
    """Forecast the census that the hospital would have left alone, then allow for past levers."""
    history, underway = history.through(history.last), underway or Underway()
    retention = _retention(history)
    displaced = _displaced(history, planning, retention, underway)
    natural = _added_back(history, displaced)

    forecasts = from_series(natural)[-RECENT_DAYS:]
    occupants = history.by_nights[-NIGHTS_REMEMBERED_DAYS:]
    counted = ~np.isnan(occupants[:, 0])
    if counted[-1] and counted.sum() >= MIN_STAY_DAYS:
        scale = ratio(natural[-len(occupants) :], occupants.sum(1), 1)
        recent = forecasts[-len(occupants) :]
        recent[counted] = (recent + from_occupants(occupants * scale[:, None]))[counted] / 2
    errors = following(natural[-RECENT_DAYS:]) - forecasts
    errors[np.isnan(natural[-RECENT_DAYS:])] = np.nan
    shift, errors = _after_huddle(history, errors, underway.at_huddle)

    mean = np.maximum(forecasts[-1] + shift - displaced[-WEEK:], 0)
    usual = without_christmas(natural[-RECENT_DAYS:], history.last)
    flows = _flows(history, natural, mean, underway)
    return Projection(history, mean, _spread(errors), retention, usual, flows)


def left_alone(history: CensusTable, planning: Planning) -> Floats:
    """The census as it would have been had no lever been pulled."""
    return _added_back(history, _displaced(history, planning, _retention(history), Underway()))


def _added_back(history: CensusTable, displaced: Floats) -> Floats:
    return history["occupied"] + or_zero(history["early"]) + displaced[:-WEEK]


def _retention(history: CensusTable) -> float:
    """By Little's law where discharges are known, or else by how long a swing of census lasts."""
    census = (history["occupied"] + or_zero(history["early"]))[-RECENT_DAYS:]
    leavers = (history["discharges"] - history["day_cases"] - history["sent_away"])[-RECENT_DAYS:]
    counted = ~np.isnan(leavers)
    if counted.sum() >= MIN_STAY_DAYS:
        return float(np.clip(1 - leavers[counted].sum() / max(census[counted].sum(), 1), 0.1, 0.99))
    swings = (census.reshape(-1, WEEK) - by_weekday(census, np.inf)).ravel()
    lasting = np.nansum(swings[1:] * swings[:-1]) / (np.nansum(swings**2) + 1e-9)
    return float(np.clip(lasting, 0.5, 0.9))


def _displaced(history: CensusTable, planning: Planning, retention: float, now: Underway) -> Floats:
    """By how many beds postponements and transfers have lowered each night, and the next seven.

    Those who come back, readmitted or on their new date, count against it.
    """
    removed = or_zero(history["postponed"] + history["sent_away"] - history["returned"])
    early, days = or_zero(history["early"]), len(history.table) + WEEK
    removed = np.concatenate([removed, np.negative(now.returning)])
    if not (removed.any() or early.any()):
        return np.zeros(days)
    within = planning.readmitted_within_days
    readmitted = np.convolve(np.pad(early, (1, WEEK)), np.ones(within) / within)[:days]
    removed -= planning.readmitted_share * readmitted
    still_out = retention ** np.arange(int(6 / (1 - retention)))
    return np.convolve(removed, still_out)[:days].astype(float)


def _after_huddle(history: CensusTable, errors: Floats, count: float) -> tuple[Floats, Floats]:
    """How far the morning's surprise moves the forecast, and the errors that it leaves."""
    counts = np.append(history["at_huddle"][1:], count)
    change = (counts - history["occupied"])[-RECENT_DAYS:]
    if np.isnan(count) or np.count_nonzero(~np.isnan(change)) < MIN_HUDDLES:
        return np.zeros(WEEK), errors
    surprise = or_zero(change.reshape(-1, WEEK) - by_weekday(change, np.inf)).ravel()
    scored = ~np.isnan(errors)
    slope = ratio(surprise @ or_zero(errors), surprise**2 @ scored + WEEK, 0)
    return slope * surprise[-1], errors - surprise[:, None] * slope


def _spread(errors: Floats) -> Floats:
    """From the recent errors. A night that has never been scored takes the widest of the others."""
    sd = SD_PER_MEAN_ERROR * recent_mean(np.abs(errors), ERROR_MEMORY_DAYS)
    sd = np.where(np.isnan(sd), np.nanmax([*sd, MIN_SD]), sd)
    scored = np.maximum(np.count_nonzero(~np.isnan(errors), axis=0), WEEK)
    widened: Floats = sd * (1 + WEEK / scored)  # the models were fitted to these same days
    return np.maximum(widened, MIN_SD)


def _flows(history: CensusTable, natural: Floats, mean: Floats, now: Underway) -> Flows | None:
    def usual(values: Floats) -> Floats:
        return or_zero(by_weekday(values[-RECENT_DAYS:], FLOW_MEMORY_WEEKS))

    if np.count_nonzero(~np.isnan(history["admissions"][-RECENT_DAYS:])) < MIN_STAY_DAYS:
        return None
    put_off = history["postponed"] - history["returned"]
    admissions = usual(history["admissions"] + put_off) + now.returning
    electives = usual(history["electives"] + put_off - history["elective_day_cases"])
    # Moves between units are neither admissions nor discharges, but they fill and free beds.
    net = history["admissions"] - history["discharges"]
    moved_in = usual(np.diff(history["occupied"], prepend=np.nan) - net)
    change = np.diff(mean, prepend=history["occupied"][-1])
    discharges = np.maximum(admissions + moved_in - change, 0)

    early = history["early"]
    leavers = history["discharges"] - history["day_cases"] - history["sent_away"] - early
    leavers += or_zero(np.concatenate([[0], early[:-1]]))
    due = np.roll(usual(leavers), -1) * ratio(mean, usual(natural), 0)
    return Flows(np.maximum(admissions, 0), discharges, np.maximum(electives, 0), due)

"""The days that a forecast learns from and looks ahead to, and which of them are alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from twin.calendar import instant, local_time
from twin.fit.arrivals import ArrivalModel, DemandTerms, fit_arrivals
from twin.forecast.averages import WEEK, Flags, Floats, Ints, fading, ratio, running_mean
from twin.history.census import Censuses

PAST_DAYS, LONG_PAST_DAYS = 16 * WEEK, 52 * WEEK
SMALL_CENSUS = 150  # up to which a hospital has too few patients to learn from in the shorter
NIGHTS = WEEK + 1  # the planner needs to know who is due to leave after the last
MEMORY = 0.8  # of the past days, in which their weight fades by e
PACE_DAYS = (7, 60)
UNLIKE = 0.002  # the weight of another kind of day, which tells only where no day is alike
REFIT_DAYS = 4 * WEEK
MIN_HOLIDAYS = 3


def past_days(censuses: Censuses) -> int:
    """How many days a forecast learns its patients' ways from, after these censuses."""
    totals = censuses.occupied[-PAST_DAYS:].sum(1)
    totals = totals[~np.isnan(totals)]
    return LONG_PAST_DAYS if len(totals) and totals.mean() <= SMALL_CENSUS else PAST_DAYS


@dataclass(frozen=True)
class ForecastClock:
    """The days from `first`, of which number `today` is that of the forecast.

    `origins` has the forecast's time of day on each day through today, and `midnights` the instant
    at which each day begins, through the last night ahead.
    """

    first: date
    origins: Ints
    midnights: Ints

    @staticmethod
    def ending(at: int, zone: ZoneInfo, past_days: int) -> "ForecastClock":
        now = local_time(at, zone)
        days = [now.date() + timedelta(n) for n in range(-past_days, NIGHTS + 2)]
        midnights = np.array([instant(day, zone) for day in days])
        origins = [instant(day, zone, now.time()) for day in days[:past_days]]
        return ForecastClock(days[0], np.array([*origins, at]), midnights)

    @property
    def today(self) -> int:
        return len(self.origins) - 1

    @property
    def at_midnight(self) -> bool:
        return bool(self.origins[-1] == self.midnights[self.today])

    def day_of(self, instants: Ints) -> Ints:
        """-1 before the first day."""
        return np.searchsorted(self.midnights, instants, "right") - 1


@dataclass(frozen=True)
class LikeDays:
    """What is usual on each day, from the past days of its kind.

    `kinds` is the weekday that each day counts as: a holiday as the day of rest, and the days
    beside it as those beside that. `covered` says, by past day and unit, whether the stays are
    known. `busy` is how many times the usual unplanned admissions were expected, by day of origin
    and day ahead.
    """

    kinds: Ints
    covered: Flags
    busy: Floats

    @cached_property
    def known(self) -> Flags:
        """The past days on which any unit is covered."""
        return np.asarray(self.covered.any(1))

    @cached_property
    def recency(self) -> Floats:
        """The weight of each past day, which is 1 for the latest and 0 for an unknown one."""
        weights = fading(len(self.covered), MEMORY * max(len(self.covered), PAST_DAYS))
        return np.asarray(weights / weights[-1] * self.known)

    @cached_property
    def weights(self) -> Floats:
        """Of each past day for each day. None counts for itself, so that past errors are fair."""
        alike = self.kinds[:, None] == self.kinds[: len(self.covered)]
        weights = np.where(alike, 1, UNLIKE) * self.recency
        np.fill_diagonal(weights, 0)
        return np.asarray(weights)

    def usual(self, counts: Floats, known: Flags | None = None) -> Floats:
        """By day and unit, from counts by past day and unit, on the days that are `known`.

        A unit's own week is drawn towards the hospital's, as far as that would have helped.
        """
        covered = 1.0 * (self.covered if known is None else self.covered & known[:, None])
        counts, past = counts * covered, len(covered)
        own = ratio(self.weights @ counts, self.weights @ covered, 0)
        level = ratio(self.recency @ counts, self.recency @ covered, 0)
        shared = own.sum(1, keepdims=True) * ratio(level, level.sum(), 0)
        step = (own - shared)[:past] * covered
        trust = ratio((step * (counts - shared[:past])).sum(0), (step**2).sum(0), 1)
        return np.asarray(shared + np.clip(trust, 0, 1) * (own - shared))

    def usual_in_all(self, counts: Floats) -> Floats:
        """By day, from the hospital's count of each past day."""
        return ratio(self.weights @ (counts * self.known), self.weights @ self.known)

    def pace(self, counts: Floats) -> Floats:
        """How many times the usual such a count had lately been, by day of origin."""
        usual = self.usual_in_all(counts)[: len(counts)]
        seen, due = (np.where(self.known, each, np.nan) for each in (counts, usual))
        paces = [ratio(running_mean(seen, n), running_mean(due, n), 1) for n in PACE_DAYS]
        return np.append(1, np.mean(paces, 0))


def like_days(
    first: date,
    admissions: Floats,
    unplanned: Floats,
    discharges: Floats,
    covered: Flags,
    holidays: Mapping[date, str],
) -> LikeDays:
    """From the hospital's admissions, those of them that were unplanned, and its discharges by day.

    The demand model follows the level of the unplanned from day to day. That level fades towards
    the days that it was fitted to, so it is averaged with their recent pace, which does not.
    """
    past, known = len(covered), np.asarray(covered.any(1))
    ordinals, ahead = first.toordinal() + np.arange(past + NIGHTS + 1), np.arange(NIGHTS)
    everyone, counts = (np.where(known, each, np.nan) for each in (admissions, unplanned))
    kinds, eves_work = (ordinals - 1) % WEEK, False
    if calendar := _fitted(first, everyone, holidays, eves_work):
        kinds, eves_work = _kinds(calendar.terms, ordinals, everyone + discharges)
    model = _fitted(first, counts, holidays, eves_work)
    days = LikeDays(kinds, covered, np.ones((past + 1, NIGHTS)))
    if model is None:
        return days

    expected = model.usual(first, len(ordinals))
    means, variances = model.level.followed(counts, expected[:past] * known)
    before = np.append(0, means)[:, None], np.append(model.level.sd**2, variances)[:, None]
    level, _ = model.level.ahead(*before, ahead + 1.0)  # type: ignore[arg-type]
    busy = ratio(expected, days.usual_in_all(unplanned), 1)[np.arange(past + 1)[:, None] + ahead]
    return replace(days, busy=(busy * level + days.pace(unplanned)[:, None]) / 2)


def _fitted(
    first: date, counts: Floats, holidays: Mapping[date, str], eves_work: bool
) -> ArrivalModel | None:
    """The demand model of the days before every fourth Monday, or before each while those are few.

    It is `None` if they are under a week, or nobody came.
    """
    past, known = len(counts), ~np.isnan(counts)
    for every in (REFIT_DAYS, WEEK):
        monday = max(0, past - (first.toordinal() + past - 1) % every)
        since = max(0, monday - ((PAST_DAYS if past <= PAST_DAYS else LONG_PAST_DAYS) - every))
        if known[since:monday].sum() >= REFIT_DAYS:
            break
    if known[since:monday].sum() < WEEK or not np.nansum(counts[since:monday]):
        return None
    since += int(known[since:].argmax())
    fitted = counts[since:monday].tobytes()
    return _demand(first + timedelta(since), fitted, tuple(holidays.items()), eves_work)


def _kinds(terms: DemandTerms, ordinals: Ints, moves: Floats) -> tuple[Ints, bool]:
    """Holidays count as days of rest, unless past ones had the `moves` of their weekdays.

    Where the weekend has two days of rest, a holiday's eve is a working day, and the second value
    says so.
    """
    weekdays, rest = (ordinals - 1) % WEEK, terms.rest_day
    (seen,) = np.nonzero(~np.isnan(moves))
    usual = ratio(
        np.bincount(weekdays[seen], moves[seen], WEEK), np.bincount(weekdays[seen], None, WEEK), 0
    )
    eves_work = bool(usual[rest - 1] <= (usual[rest] + np.median(usual)) / 2)
    kinds = replace(terms, eves_rest=terms.eves_rest and not eves_work).weekdays(ordinals)
    is_working = ((rest - kinds) % WEEK > 1) & np.isin(ordinals - 1, list(terms.holidays))
    kinds[is_working] = (rest + 1) % WEEK
    past = seen[(kinds[seen] == rest) & (weekdays[seen] != rest)]
    as_rest, as_usual = (
        np.abs(moves[past] - usual[each[past]]).sum() for each in (kinds, weekdays)
    )
    return (weekdays if len(past) >= MIN_HOLIDAYS and as_usual < as_rest else kinds), eves_work


@lru_cache(maxsize=8)
def _demand(
    first: date, counts: bytes, holidays: tuple[tuple[date, str], ...], eves_work: bool
) -> ArrivalModel:
    return fit_arrivals(
        first, np.frombuffer(counts), dict(holidays), eves_rest=False if eves_work else None
    )


def present(began: Ints, ended: Ints, instants: Ints) -> tuple[Ints, Ints]:
    """Every pair of an episode and one of the instants at which it was going on."""
    first = np.searchsorted(instants, began, "right")
    return spans(first, np.searchsorted(instants, ended, "right"))


def spans(first: Ints, end: Ints) -> tuple[Ints, Ints]:
    """Every pair of a row and a number from its `first` up to its `end`."""
    lengths = np.maximum(end - first, 0)
    rows = np.repeat(np.arange(len(first)), lengths)
    return rows, np.arange(len(rows)) - np.repeat(lengths.cumsum() - lengths - first, lengths)

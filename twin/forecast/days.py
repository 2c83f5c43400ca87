"""The days that a forecast learns from and looks ahead to, and which of them are alike."""

from collections.abc import Mapping
from dataclasses import dataclass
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
    known. `busy` is how many times the usual admissions were expected, by day of origin and day
    ahead. `rest` says which weekday holidays count as, and is `None` if each counts as its own.
    """

    kinds: Ints
    covered: Flags
    busy: Floats
    rest: DemandTerms | None = None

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


def like_days(
    first: date,
    admissions: Floats,
    discharges: Floats,
    covered: Flags,
    holidays: Mapping[date, str],
) -> LikeDays:
    """From the hospital's admissions and discharges on each past day, by the demand model.

    It is refitted to the days before every fourth Monday, or before each while those are few,
    and follows its level from day to day. That level fades towards the days that it was fitted to,
    so it is averaged with the recent pace of admissions, which does not.
    """
    past, known = len(covered), np.asarray(covered.any(1))
    counts, days = np.where(known, admissions, np.nan), past + NIGHTS + 1
    ordinals = first.toordinal() + np.arange(days)
    for every in (REFIT_DAYS, WEEK):
        monday = max(0, past - (first.toordinal() + past - 1) % every)
        since = max(0, monday - ((PAST_DAYS if past <= PAST_DAYS else LONG_PAST_DAYS) - every))
        if known[since:monday].sum() >= REFIT_DAYS:
            break
    if known[since:monday].sum() < WEEK or not np.nansum(counts[since:monday]):
        return LikeDays(kinds_of(ordinals, None), covered, np.ones((past + 1, NIGHTS)))
    since += int(known[since:].argmax())
    fitted = counts[since:monday].tobytes()
    model = _demand(first + timedelta(since), fitted, tuple(holidays.items()))

    expected = model.usual(first, days)
    means, variances = model.level.followed(counts, expected[:past] * known)
    ahead = np.arange(NIGHTS)
    before = np.append(0, means)[:, None], np.append(model.level.sd**2, variances)[:, None]
    level, _ = model.level.ahead(*before, ahead + 1.0)  # type: ignore[arg-type]
    rest = model.terms if _rests_on_holidays(model.terms, ordinals, counts + discharges) else None
    kinds = kinds_of(ordinals, rest)
    plain = LikeDays(kinds, covered, level)
    usual = ratio(plain.weights @ (admissions * known), plain.weights @ known)
    busy = ratio(expected, usual, 1)[np.arange(past + 1)[:, None] + ahead] * level
    due = np.where(known, usual[:past], np.nan)
    paces = [ratio(running_mean(counts, n), running_mean(due, n), 1) for n in PACE_DAYS]
    return LikeDays(kinds, covered, (busy + np.append(1, np.mean(paces, 0))[:, None]) / 2, rest)


def kinds_of(ordinals: Ints, rest: DemandTerms | None) -> Ints:
    """The weekday that each day counts as, which without `rest` is its own. Monday is 0."""
    if rest is None:
        return (ordinals - 1) % WEEK
    kinds = rest.weekdays(ordinals)
    is_working = (rest.rest_day - kinds) % WEEK > 1
    kinds[is_working & np.isin(ordinals - 1, list(rest.holidays))] = (rest.rest_day + 1) % WEEK
    return kinds


def _rests_on_holidays(terms: DemandTerms, ordinals: Ints, moves: Floats) -> bool:
    """True unless past holidays had the `moves` of their own weekdays."""
    weekdays, kinds, rest = kinds_of(ordinals, None), kinds_of(ordinals, terms), terms.rest_day
    (seen,) = np.nonzero(~np.isnan(moves))
    usual = ratio(
        np.bincount(weekdays[seen], moves[seen], WEEK), np.bincount(weekdays[seen], None, WEEK), 0
    )
    past = seen[(kinds[seen] == rest) & (weekdays[seen] != rest)]
    as_rest, as_usual = (
        np.abs(moves[past] - usual[each[past]]).sum() for each in (kinds, weekdays)
    )
    return bool(len(past) < MIN_HOLIDAYS or as_rest <= as_usual)


@lru_cache(maxsize=8)
def _demand(first: date, counts: bytes, holidays: tuple[tuple[date, str], ...]) -> ArrivalModel:
    return fit_arrivals(first, np.frombuffer(counts), dict(holidays))


def present(began: Ints, ended: Ints, instants: Ints) -> tuple[Ints, Ints]:
    """Every pair of an episode and one of the instants at which it was going on."""
    first = np.searchsorted(instants, began, "right")
    return spans(first, np.searchsorted(instants, ended, "right"))


def spans(first: Ints, end: Ints) -> tuple[Ints, Ints]:
    """Every pair of a row and a number from its `first` up to its `end`."""
    lengths = np.maximum(end - first, 0)
    rows = np.repeat(np.arange(len(first)), lengths)
    return rows, np.arange(len(rows)) - np.repeat(lengths.cumsum() - lengths - first, lengths)

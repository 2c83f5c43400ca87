"""Fitting what comes before a bed: the emergency department, and the booking of electives."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from twin.calendar import DAY
from twin.fit.period import Ints
from twin.fit.seen import SeenWards
from twin.fit.settings import Settings
from twin.fit.stays import MIN_ENDED, fit_timed
from twin.history.episodes import LONGEST_VISIT, NEVER

MATCH_SECONDS = 3 * 3600  # between leaving the department and being admitted
MIN_MATCHED = 0.5


def arrival_times(seen: SeenWards, admitted: Ints) -> Ints | None:
    """When each emergency that was admitted at these instants came to the department.

    A visit and a stay share no identifier, so they are paired by time. A stay that finds no visit
    is given the usual delay. `None` if too few are paired, as with dates alone.
    """
    visits = seen.visits[seen.visits.admitted & (seen.visits.left < NEVER)].sort_values("left")
    if len(visits) < MIN_ENDED or not len(admitted):
        return None
    left, arrived = visits.left.to_numpy(), visits.arrived.to_numpy()
    tied = pd.Series(admitted).groupby(admitted).cumcount().to_numpy()
    after = np.minimum(np.searchsorted(left, admitted) + tied, len(left) - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.where(abs(left[after] - admitted) <= abs(left[before] - admitted), after, before)
    paired = abs(left[nearest] - admitted) <= MATCH_SECONDS
    spanned = (admitted >= left[0]) & (admitted <= left[-1])
    if paired.sum() <= MIN_MATCHED * spanned.sum() or (seen.period.hour_of(admitted) < 0).any():
        return None
    return np.asarray(np.where(paired, arrived[nearest], admitted - int(np.median(left - arrived))))


def still_to_be_admitted(seen: SeenWards) -> Ints:
    """When those came who are in the department as the period ends, and will be admitted.

    They are demand that no stay shows yet. Without them the last days would look quiet, and most of
    all in a hospital that is full. Of the undecided, as many are taken as are usually admitted.
    """
    visits, ends_at = seen.visits.sort_values("arrived"), seen.period.ends_at
    over = visits[visits.left < NEVER]
    there = visits[(visits.left == NEVER) & (visits.arrived > ends_at - LONGEST_VISIT)]
    undecided_seconds = np.minimum(over.decided, over.left) - over.arrived
    share = undecided_seconds[over.admitted].sum() / max(undecided_seconds.sum(), 1)
    admitted = np.cumsum(np.where(there.decided < NEVER, 1, share)).round()
    return there.arrived.to_numpy()[np.diff(admitted, prepend=0) > 0]


def fit_department(settings: Settings, seen: SeenWards, weekdays: Ints) -> None:
    """Write `[emergency]`. `weekdays` has the weekday that each day of the period counts as.

    Where no decision is recorded, it is taken to be made as the patient leaves.
    """
    period, visits = seen.period, seen.visits[seen.period.covers(seen.visits.arrived)]
    over = visits[visits.left < NEVER]
    admitted, home = over[over.admitted], over[~over.admitted]
    if len(admitted) < MIN_ENDED:
        return
    settings.drop(("emergency",))
    decided = np.minimum(admitted.decided, admitted.left)
    _length(settings, ("emergency", "to_decision"), decided - admitted.arrived, "admissions")
    if len(home) >= MIN_ENDED:
        key = ("emergency", "not_admitted")
        counts = period.by_day(home.arrived)
        open_days = period.by_day(visits.arrived) > 0
        days = np.bincount(weekdays[open_days], minlength=7)
        rates = np.bincount(weekdays[open_days], counts[open_days], 7) / np.maximum(days, 1)
        settings.fitted((*key, "per_weekday"), rates.tolist(), [], f"{len(home):,} visits")
        if (hours := period.by_hour(home.arrived)) is not None:
            settings.hours((*key, "hours"), hours, "visits")
        _length(settings, (*key, "stay"), home.left - home.arrived, "visits")


def turned_away(seen: SeenWards) -> pd.DataFrame:
    """The bookings that were cancelled for want of a bed, with the instant that each was `due`.

    Where no reason is given, they are those cancelled on their day while a ward of theirs was full.
    """
    bookings = seen.bookings[seen.bookings.cancelled < NEVER]
    bookings = bookings[seen.period.covers(bookings.planned)]
    day, cancelled = (seen.period.day_of(bookings[name]) for name in ("planned", "cancelled"))
    due = np.where(day == cancelled, bookings.cancelled, bookings.planned)
    full = np.zeros(len(bookings), bool)
    electives = seen.covered[
        (seen.covered.route == "elective") & ~seen.covered.unit.isin(seen.passing)
    ]
    for column in ("unit", "specialty"):
        for name, own in electives.groupby(column):
            unit = str(own.unit.mode().iloc[0])
            full |= (bookings[column] == name).to_numpy() & ~seen.has_room(unit, due)
    return bookings.assign(due=due)[bookings.no_bed | (full & (cancelled >= day))]


def fit_bookings(settings: Settings, seen: SeenWards, for_beds: int) -> None:
    """Write `[bookings]`. `for_beds` of the cancellations were for want of a bed."""
    bookings = seen.bookings[seen.period.covers(seen.bookings.planned)]
    notice = ((bookings.planned - bookings.booked) / DAY).clip(1, 365)
    if len(bookings) < MIN_ENDED:
        return
    reach = min(notice.std() * 3**0.5, notice.mean() - 1, 365 - notice.mean())
    note = f"the even spread most like the notice of {len(bookings):,} bookings"
    settings.fitted(("bookings", "min_days"), round(notice.mean() - reach), [], note)
    settings.fitted(("bookings", "max_days"), round(notice.mean() + reach), [], note)
    withdrawn = int((bookings.cancelled < NEVER).sum()) - for_beds
    note = f"{withdrawn:,} were cancelled for other reasons, and {for_beds:,} for want of a bed"
    settings.fitted(("bookings", "withdrawn_share"), min(withdrawn / len(bookings), 0.9), [], note)


def _length(settings: Settings, key: tuple[str, ...], seconds: ArrayLike, what: str) -> None:
    days = np.maximum(np.asarray(seconds), 0) / DAY
    length = fit_timed(days, np.ones(len(days), bool))
    settings.fitted(key, length.duration, [length.mean_days], f"{len(days):,} {what}")

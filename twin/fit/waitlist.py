"""Fitting the waitlist ward: each class's arrivals, stay and deadline, and what sets the pace."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from bus_schemas.site import Site
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.estimates import Estimate, rate
from twin.fit.list_pace import DAY_CASE
from twin.fit.period import FitPeriod, Ints, dispersion
from twin.fit.seen import nights_of, within
from twin.fit.settings import Key, Settings, rounded
from twin.fit.stays import MIN_ENDED, NightCounts, fit_length
from twin.fit.waitlist_theatre import fit_theatre, past_of, waits_for_theatre
from twin.history import History
from twin.history.episodes import NEVER, KnownListing, Spell

MOST = 0.95
MIN_AT_DEADLINE = 3
POOL = "beds"


def waitlist_unit(records: History, given: Waitlist | None) -> str | None:
    """The given unit, or else one in which nearly all stays are those of listed patients."""
    if given:
        return given.unit
    listed = Counter[str](records.spells.unit[records.spells.route == "waitlist"])
    everyone = Counter[str](records.spells.unit)
    return next((unit for unit, n in listed.most_common(1) if n >= MOST * everyone[unit]), None)


def fit_waitlist(
    settings: Settings,
    listed: FitPeriod,
    stayed: FitPeriod,
    records: History,
    site: Site,
    unit: str | None,
) -> None:
    """`listed` and `stayed` are the days that the data covers for listings and for stays."""
    table, listings, given = ("waitlist",), list(records.listings.values()), site.waitlist
    covered = listed.covers([listing.joined for listing in listings])
    classes: dict[str, list[KnownListing]] = {name: [] for name in (given.classes if given else ())}
    for listing, is_covered in zip(listings, covered, strict=True):
        if is_covered:
            classes.setdefault(listing.patient_class, []).append(listing)
    spells = records.spells[records.spells.unit == unit]
    pools = list(given.pools) if given else [POOL]
    past = past_of(listings, site, listed)
    members: dict[str, list[str]] = {}
    for name in classes:
        known = given.classes.get(name) if given else None
        members.setdefault(known.pool if known else pools[0], []).append(name)
    theatres = {}
    for pool, names in members.items():
        own = spells[np.isin(spells.patient_class, names)] if len(members) > 1 else spells
        peaks, rules = _daily_peaks(own.rows(), stayed), given.pools[pool] if given else None
        beds = rules.beds if rules else int(peaks.max(initial=0))
        is_stated = rules is not None and rules.operations_per_weekday is not None
        if waits_for_theatre(past, names, peaks, None if is_stated else beds):
            theatres[pool] = names
    if not given:
        _ward(settings, unit, spells.rows(), bool(theatres))
    for name, joined in classes.items():
        key = (*table, "classes", name)
        if (*key, "pool") not in settings.lines:
            settings.assumed((*key, "pool"), pools[0], "the data does not say which beds it uses")
        counts = listed.daily([listing.joined for listing in joined])
        spread = dispersion(counts, np.full(len(counts), counts.mean()), 1)
        arrivals = rate(counts.sum(), len(counts), spread)
        settings.figure((*key, "arrivals_per_day"), arrivals, f"{len(joined):,} listings")
        own = spells[spells.patient_class == name]
        if nights := nights_of(stayed, within(stayed, own)):
            settings.length((*key, "stay"), fit_length(nights), nights, "stays")
        elif not settings.has((*key, "stay")) and (
            usual := nights_of(stayed, within(stayed, spells))
        ):
            note = "too few stays name this class, so this is the stay of the whole unit"
            settings.assumed((*key, "stay"), rounded(fit_length(usual).duration), note)
        elif theatres and not given:
            note = "the data has too few stays, and operations set this list's pace"
            settings.assumed((*key, "stay"), rounded(DAY_CASE), note)
        else:
            note = f"fewer than {MIN_ENDED} stays of this class have ended"
            settings.missing((*key, "stay"), note, key if given else table)
        _deadline(settings, (*key, "deadline_days"), listed, joined)
    if theatres:
        fit_theatre(settings, past, theatres)


def _daily_peaks(spells: Sequence[Spell], period: FitPeriod) -> Ints:
    """The most beds in use on each covered day with an admission."""
    began, ended = np.sort([s.began for s in spells]), np.sort([s.ended for s in spells])
    in_use = np.arange(1, len(began) + 1) - np.searchsorted(ended, began, "right")
    peaks, covered = np.zeros(period.length, np.int64), period.covers(began)
    np.maximum.at(peaks, period.day_of(began[covered]), in_use[covered])
    return peaks[peaks > 0]


def _ward(settings: Settings, unit: str | None, spells: Sequence[Spell], has_theatre: bool) -> None:
    table, beds = ("waitlist",), ("waitlist", "pools", POOL, "beds")
    if has_theatre:
        note = "where the listed patients were admitted" if unit else "the data names no ward"
        return settings.assumed((*table, "unit"), unit or "theatre", note)
    if unit is None:
        settings.missing((*table, "unit"), "no unit takes only listed patients", table)
        settings.missing(beds, "the beds that are given out from the list", table)
        return None
    moves = sorted([(s.began, 1) for s in spells] + [(s.ended, -1) for s in spells])
    settings.assumed((*table, "unit"), unit, "where the listed patients were admitted")
    note = "the most that were in use at once, given out first come, first served"
    return settings.assumed(beds, max(accumulate(move for _, move in moves)), note)


def _deadline(
    settings: Settings, key: Key, period: FitPeriod, listings: Sequence[KnownListing]
) -> None:
    """When patients leave without a bed. Those who got one first might have waited longer."""
    joined = np.array([listing.joined for listing in listings], int)
    ended = np.array([NEVER if each.ended is None else each.ended for each in listings], int)
    admitted = np.array([listing.admitted for listing in listings], bool)
    waits = np.array([listing.days_listed(period.ends_at) for listing in listings])
    left = waits[(ended < period.ends_at) & ~admitted]
    if len(left) >= MIN_AT_DEADLINE:
        low, usual, high = np.quantile(left, [0.025, 0.5, 0.975])
        on_time = (abs(left - usual) <= 1).sum()
        if on_time >= MOST * (len(left) + (waits[ended >= period.ends_at] > usual + 1).sum()):
            note = f"{on_time:,} of the {len(left):,} who left did so at this age"
            return settings.figure(key, Estimate(value=usual, low=low, high=high), note)
    if len(left) >= MIN_ENDED:
        nights = NightCounts(period, joined, ended - DAY * admitted, admitted)
        return settings.length(key, fit_length(nights), nights, "waits without a bed")
    note = f"only {len(left)} left without a bed"
    return settings.assumed(
        key, settings.lines[key].value if key in settings.lines else "none", note
    )

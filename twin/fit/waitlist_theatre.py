"""Fitting a list that waits for theatre time: its operations, notice and order."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import numpy as np

from bus_schemas.site import Site
from twin.estimates import rate, share
from twin.fit.list_order import NEAR_THE_HEAD
from twin.fit.list_pace import ListPast
from twin.fit.list_record import OPEN, ClassRecord, Ints, ListRecord
from twin.fit.period import FitPeriod
from twin.fit.settings import Settings
from twin.history.episodes import KnownListing

MIN_WEEKS = 4
RESTING_SHARE = 0.2  # of the busiest weekday's admissions
STEADY_DISPERSION = 0.5  # beds come free at random, and theatre lists do not


def past_of(listings: Sequence[KnownListing], site: Site, period: FitPeriod) -> ListPast:
    """The list's last whole weeks within a period."""
    rows: dict[str, list[tuple[int, int, bool]]] = {
        name: [] for name in (site.waitlist.classes if site.waitlist else ())
    }
    for each in listings:
        ended = OPEN if each.ended is None else each.ended
        rows.setdefault(each.patient_class, []).append((each.joined, ended, each.admitted))
    classes = {name: ClassRecord.of(own) for name, own in rows.items()}
    after = period.last + timedelta(1)
    record = ListRecord(classes, int(period.noons[0]) - 43_200)
    return ListPast(record, site, after - timedelta(after.weekday()))


def waits_for_theatre(past: ListPast, names: Sequence[str], peaks: Ints, beds: int | None) -> bool:
    """Whether admissions keep to a timetable, and the beds seldom ran out.

    `peaks` are the most beds in use on each day with an admission.
    """
    if past.weeks < MIN_WEEKS or not any(past.classes[name].admitted.any() for name in names):
        return False
    weeks = past.admissions(names)
    usual = weeks.mean(axis=0)
    rests = usual.min() < RESTING_SHARE * usual.max()
    is_steady = weeks.var(axis=0).sum() < STEADY_DISPERSION * usual.sum()
    was_full = beds is not None and len(peaks) > 0 and np.mean(peaks >= beds) > 0.5
    return bool((rests or is_steady) and not was_full)


def fit_theatre(settings: Settings, past: ListPast, pools: Mapping[str, Sequence[str]]) -> None:
    """Set some pools, each given with its classes in the site's order."""
    learnt = past.learnt(pools)
    ward = learnt.site.waitlist
    assert ward
    for pool, names in pools.items():
        key, rules, weeks = ("waitlist", "pools", pool), ward.pools[pool], learnt.paces[pool].weeks
        note = f"the last {len(weeks)} weeks"
        if past.queued_share(names) < 0.5:
            note += "; the list was often empty, so there may be room for more"
        daily = [rate(count, len(weeks)) for count in weeks.sum(axis=0)]
        settings.fitted((*key, "operations_per_weekday"), [d.value for d in daily], daily, note)
        note = "as on the last year's public holidays"
        settings.fitted((*key, "operates_on_holidays"), rules.operates_on_holidays, [], note)
        far, judged = past.out_of_turn(names)
        if judged:
            seen = share(far, judged)
            scaled = {name: min(1, value / (1 - NEAR_THE_HEAD)) for name, value in seen}
            note = f"{far:,} of {judged:,} admissions came from well down their class's queue"
            settings.figure((*key, "out_of_turn_share"), seen.model_copy(update=scaled), note)
        # Priority follows the order of the site file, so another order needs targets.
        is_reordered = rules.rule == "priority" and ward.classes_in(pool)[-1] != names[-1]
        rule = "targets" if is_reordered else rules.rule
        settings.fitted((*key, "rule"), rule, [], "from how the classes' recent waits differ")
        notice = min(past.notices[name] for name in names)
        settings.fitted((*key, "notice_days"), notice, [], "the shortest waits")
        for name in names:
            own = "waitlist", "classes", name
            weekly = past.arrivals(name)  # a queue is as sensitive to this as to its pace
            note = f"{weekly.sum():,} listings in the last {len(weekly)} weeks"
            settings.figure((*own, "arrivals_per_day"), rate(weekly.sum(), 7 * len(weekly)), note)
            settings.drop((*own, "notice_days"))
            if past.notices[name] != notice:
                settings.fitted((*own, "notice_days"), past.notices[name], [], "its shortest waits")
            if rule == "targets":
                note = "only the differences count; ten years put a class behind the others"
                settings.fitted((*own, "target_days"), ward.classes[name].target_days, [], note)

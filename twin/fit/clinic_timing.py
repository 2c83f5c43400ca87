"""Fitting a clinic's visit lengths and its patients' punctuality."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from scipy.stats import CensoredData, gamma

from bus_schemas.site.clinic import Clinic
from twin.estimates import Estimate
from twin.fit.settings import Key, Settings
from twin.history.clinic import Attendance, SessionName
from twin.model.visit_lengths import SeenPatient, visit_lengths

MIN_VISITS = 30
OFF_SLOT_SHARE = 0.1  # of visits: with fewer, the clinic keeps to its slots
LONGEST_MINUTES = 240  # of a visit, or of coming early or late: more is a slip of the keyboard
_Z = 1.96


def fit_timing(
    settings: Settings,
    key: Key,
    attendances: Collection[Attendance],
    sessions: Collection[SessionName],
    clinic: Clinic,
) -> None:
    """Set `visit_minutes` and `punctuality` of the demand at `key`, if visits leave the slots."""
    slot = 60 * clinic.slot_minutes
    minutes, is_known = _visits(attendances, sessions, clinic)
    if not len(minutes):
        return
    if is_known.sum() >= MIN_VISITS:
        mean, spread = minutes[is_known].mean(), minutes[is_known].std()
        if spread > 0:
            data = CensoredData(minutes[is_known], left=minutes[~is_known])
            shape, _, scale = gamma.fit(data, (mean / spread) ** 2, floc=0, scale=spread**2 / mean)
            mean, spread = shape * scale, np.sqrt(shape) * scale
        note = f"{is_known.sum():,} known lengths, and {(~is_known).sum():,} upper limits"
        settings.drop((*key, "visit_minutes"))
        settings.figure((*key, "visit_minutes", "mean"), _mean(mean, spread, is_known.sum()), note)
        settings.fitted((*key, "visit_minutes", "sd"), float(spread), [], "")
    booked = [
        each for each in attendances if each.session in sessions and each.ending in ("came", "late")
    ]
    offsets = np.array(
        [(a.at - a.session[1] - a.booking.slot * slot) / 60 for a in booked if a.booking]
    )
    if len(offsets := offsets[abs(offsets) <= LONGEST_MINUTES]) >= MIN_VISITS:
        key, note = (*key, "punctuality"), f"{len(offsets):,} arrivals, after their appointments"
        settings.figure(
            (*key, "mean_minutes"), _mean(offsets.mean(), offsets.std(), len(offsets)), note
        )
        settings.fitted((*key, "sd_minutes"), float(offsets.std()), [], "")
        if late := [
            (a.at - a.session[1] - a.booking.slot * slot) / 60
            for a in booked
            if a.booking and a.ending == "late"
        ]:
            note = "the least by which a patient who counted as late was so"
            settings.fitted(
                (*key, "late_after_minutes"), float(max(0, int(min(late) - 1e-6))), [], note
            )


def mean_visit(
    attendances: Collection[Attendance], sessions: Collection[SessionName], clinic: Clinic
) -> Estimate | None:
    """The mean of the known lengths in minutes, if visits leave the slots and enough are known."""
    minutes, is_known = _visits(attendances, sessions, clinic)
    known = minutes[is_known]
    return _mean(known.mean(), known.std(), len(known)) if len(known) >= MIN_VISITS else None


def _visits(
    attendances: Collection[Attendance], sessions: Collection[SessionName], clinic: Clinic
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The visits' minutes, and which are exact. There are none if visits keep to the slots."""
    slot = 60 * clinic.slot_minutes
    seen: dict[SessionName, list[SeenPatient]] = {}
    for number, each in enumerate(attendances):
        if each.session in sessions and each.began is not None:
            due = each.session[1] + each.booking.slot * slot if each.booking else None
            patient = SeenPatient(str(number), each.at, due, each.began, each.ended)
            seen.setdefault(each.session, []).append(patient)
    off_slot = [(p.began - starts) % slot > 0 for (_, starts), own in seen.items() for p in own]
    if len(off_slot) < MIN_VISITS or np.mean(off_slot) < OFF_SLOT_SHARE:
        seen = {}
    lengths = [each for own in seen.values() for each in visit_lengths(own).values()]
    minutes = np.array([max(0.5, each.seconds / 60) for each in lengths])
    is_known = np.array([each.is_known for each in lengths], bool)
    return minutes, is_known & (minutes <= LONGEST_MINUTES)


def _mean(mean: float, spread: float, count: int) -> Estimate:
    reach = _Z * spread / np.sqrt(count)
    return Estimate(value=mean, low=mean - reach, high=mean + reach)

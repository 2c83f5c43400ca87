"""One replication of the waitlist ward."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bus_schemas.messages.envelope import subject_of
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Discharged
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY, instant
from twin.kernel.compiled import NEVER
from twin.kernel.play import play
from twin.kernel.rollouts import HORIZON_DAYS
from twin.model.waitlist_rules import occupants_by_class
from twin.sim.opening import empty_before
from twin.state import State
from wardtwin.studies.metrics import Measurements
from wardtwin.studies.trial import Trial

OPEN_ENDED_FOLLOW_UP_DAYS = 365


class ListedPatients(NamedTuple):
    """Instants, which are `NEVER` if they had not come by the end."""

    patient_class: NDArray[np.int64]
    joined: NDArray[np.int64]
    ended: NDArray[np.int64]
    admitted: NDArray[np.bool_]
    discharged: NDArray[np.int64]


def measure(trial: Trial, seed: int) -> Measurements:
    """Follow those who join during the study, and from the present also those on today's list.

    The run goes on past the study's end until their deadlines, so that none is dropped for
    being slow. Anyone who is still waiting then counts as not admitted.
    """
    site, ward = trial.site, trial.site.waitlist
    assert ward
    state = trial.start(seed) if trial.present else empty_before(site, ward.unit)
    begins = state.clock if trial.present else instant(site.start, site.zone)
    ends = begins + trial.days * DAY
    until = ends + _follow_up_days(ward) * DAY
    if trial.engine == "simpy":
        seen = _from_events(trial, state, seed, until)
    else:
        played = play(state, seed, until)
        seen = ListedPatients(*(getattr(played, name) for name in ListedPatients._fields))

    followed = (seen.joined <= ends) & ((seen.ended if trial.present else seen.joined) > begins)
    admitted = followed & seen.admitted
    wait = np.where(admitted, seen.ended - seen.joined, 0)
    on_list = seen.ended.clip(begins, ends) - seen.joined.clip(begins, ends)
    in_bed = seen.admitted * (seen.discharged.clip(begins, ends) - seen.ended.clip(begins, ends))

    groups = {name: seen.patient_class == index for index, name in enumerate(ward.classes)}
    if len(groups) > 1:
        groups["all classes"] = seen.patient_class >= 0
    found: Measurements = {}
    for name, own in groups.items():
        found["admitted_share", name] = (admitted[own].sum(), followed[own].sum())
        if name in ward.classes:  # a pooled wait can rise with the mix while every class's falls
            found["mean_wait_days", name] = (wait[own].sum() / DAY, admitted[own].sum())
        found["list_length", name] = (on_list[own].sum() / DAY, trial.days)
        found["occupied_beds", name] = (in_bed[own].sum() / DAY, trial.days)
    return found


def _follow_up_days(ward: Waitlist) -> int:
    has_theatre = any(map(ward.admits_daily, ward.pools))  # whose waits may run to years
    open_ended = HORIZON_DAYS if has_theatre else OPEN_ENDED_FOLLOW_UP_DAYS
    deadlines = [each.deadline_days for each in ward.classes.values()]
    days = [d if isinstance(d, float) else open_ended for d in deadlines]
    return ceil(max(days, default=0))


def _from_events(trial: Trial, state: State, seed: int, until: int) -> ListedPatients:
    """What the kernel gives, from the SimPy twin."""
    ward = trial.site.waitlist
    assert ward
    index, in_beds = list(ward.classes).index, occupants_by_class(state, ward)
    rows: dict[str, list[int]] = {}
    for name in ward.classes:
        rows |= {who: [index(name), at, at, True, NEVER] for who, at in in_beds[name]}
        rows |= {
            who: [index(name), at, NEVER, False, NEVER] for who, at in state.waitlist.joined(name)
        }
    for event in trial.events(state, seed, until):
        match event.data:
            case Joined(patient_class=name):
                rows[subject_of(event)] = [index(name), event.at, NEVER, False, NEVER]
            case Admitted() | Left():
                rows[subject_of(event)][2:4] = event.at, isinstance(event.data, Admitted)
            case Discharged():
                rows[subject_of(event)][4] = event.at
    columns = np.array(list(rows.values()), np.int64).reshape(-1, len(ListedPatients._fields)).T
    return ListedPatients(columns[0], columns[1], columns[2], columns[3] > 0, columns[4])

"""The wards played forward in numba, step for step as `twin.sim.wards` plays them.

Python calls only the five `compiled` functions here.
"""

import numpy as np

from twin.calendar import DAY
from twin.kernel.draws import compiled, ends_at, exponential, inlined, inner, mix, uniform
from twin.kernel.queue import EVERYBODY, next_in
from twin.kernel.timers import ARRIVAL, KIND_BITS, ROUND, UNSET, clear_timer, first_due, set_timer
from twin.kernel.ward_beds import (
    BOARDING,
    COMING,
    FREE_SLOT,
    goes_home_at,
    occupy,
    offer,
    place,
    plan,
    put,
    start_waiting,
    stop_waiting,
    swap_in_ring,
    vacate,
)
from twin.kernel.ward_draws import Record, stop_ends, time_on
from twin.kernel.ward_tables import NONE, Array, Play, Tables
from twin.model.network import CLOSED, ELECTIVE, EMERGENCY, HOME, NEVER
from twin.model.patients import NO_STOP
from twin.model.push_back import MOST_PUSH


@compiled
def advance(tables: Tables, play: Play, until: int) -> bool:
    """Play through the instant `until`. False means that the arrays must grow first."""
    run, patients = play.run[0], play.patients
    while True:
        if (
            run.patients_used + run.spare >= len(patients)
            or run.stays_used + 1 >= len(play.stays)
            or run.spells_used + run.patients_used + 1 >= len(play.spells)
        ):
            return False
        midnight = play.days[run.day + 1].begins
        due = first_due(play.buckets, patients, run, min(midnight - 1, run.stock_at - 1, until))
        if due != NONE:
            wake = patients[due].wake
            run.now = wake >> KIND_BITS
            clear_timer(play.buckets, patients, run, due)
            _attend(tables, play, due, wake & (2**KIND_BITS - 1))
        elif min(midnight, run.stock_at) > until:
            run.now = until
            return True
        elif midnight <= run.stock_at:
            run.now = midnight
            _new_day(tables, play)
        else:
            run.now, run.stock_at = run.stock_at, NEVER
            _take_stock(tables, play)


@compiled
def enter(tables: Tables, play: Play, first: int, waits: Array) -> None:
    """Take in the patients from slot `first` on, whom Python has filled in.

    One with a ward lies there, and one who `waits` joins the queue. The rest are due at `asked`.
    """
    run = play.run[0]
    for slot in range(first, run.patients_used):
        patient = play.patients[slot]
        patient.wake = UNSET
        if patient.status != COMING or patient.unit != NONE:
            _note_stay(tables, play, patient)
        if waits[slot - first]:
            start_waiting(tables, play, slot)
        if patient.unit != NONE:
            occupy(tables, play, slot)
            if not patient.waiting:
                patient.stop_ends = stop_ends(tables, run, patient)
            plan(tables, play, slot, patient.began != NEVER)
            continue
        at = patient.asked + (run.escalate_after if patient.waiting else 0)
        if at > run.now:
            set_timer(play.buckets, play.patients, run, slot, at, ARRIVAL)


@compiled
def wake(play: Play, slot: int, at: int, kind: int) -> None:
    """Replace a patient's timer."""
    set_timer(play.buckets, play.patients, play.run[0], slot, at, kind)


@compiled
def move(tables: Tables, play: Play, slot: int, unit: int) -> None:
    """Move a patient to a free bed of a ward."""
    put(tables, play, slot, unit, NO_STOP)


@compiled
def due_home(tables: Tables, play: Play, slots: Array, due: Array) -> None:
    """Note when each of some patients in a bed is due to go home, or `NEVER`."""
    for index in range(len(due)):
        due[index] = goes_home_at(tables, play, play.patients[slots[index]], NEVER)


@inlined
def _attend(tables: Tables, play: Play, slot: int, kind: int) -> None:
    run, patient = play.run[0], play.patients[slot]
    if kind == ARRIVAL:
        _arrive(tables, play, slot)
        return
    leaves = kind == ROUND or (patient.onward == HOME and patient.stop_ends != run.now)
    if leaves or (patient.onward == HOME and goes_home_at(tables, play, patient, NEVER) == run.now):
        _discharge(tables, play, slot)
        return
    new_spell = False
    if patient.onward != HOME and patient.ready == run.now:
        new_spell = tables.ways[patient.way].waiting_counts == 1
        patient.way, patient.spell, patient.stop = patient.onward, patient.spell + 1, NO_STOP
        patient.began, patient.ready, patient.onward = NEVER, NEVER, HOME
    patient.stop_ends = NEVER
    if new_spell:
        patient.began = run.now
        plan(tables, play, slot, new_spell)
    if not place(tables, play, slot):
        start_waiting(tables, play, slot)
        plan(tables, play, slot, patient.began == run.now)
        swap_in_ring(tables, play, slot)


@inlined
def _arrive(tables: Tables, play: Play, slot: int) -> None:
    run, patient = play.run[0], play.patients[slot]
    if patient.status == COMING:
        _note_stay(tables, play, patient)
    if place(tables, play, slot) or patient.waiting:
        return
    if tables.ways[patient.way].kind == ELECTIVE:
        play.stays[patient.stay].cancelled = True
        _release(play, slot)
        return
    patient.status = BOARDING
    start_waiting(tables, play, slot)
    if run.any_escalation and run.escalate_after:
        set_timer(play.buckets, play.patients, run, slot, run.now + run.escalate_after, ARRIVAL)


@inlined
def _note_stay(tables: Tables, play: Play, patient: Record) -> None:
    run, way = play.run[0], tables.ways[patient.bed_way]
    stay, patient.stay = play.stays[run.stays_used], run.stays_used
    stay.number, stay.home, stay.elective = patient.number, way.home, way.kind == ELECTIVE
    stay.decided, stay.admitted, stay.discharged = patient.asked, NEVER, NEVER
    run.stays_used += 1


@inlined
def _release(play: Play, slot: int) -> None:
    run, patient = play.run[0], play.patients[slot]
    patient.status, patient.link, run.free_slot = FREE_SLOT, run.free_slot, slot


@inlined
def _discharge(tables: Tables, play: Play, slot: int) -> None:
    run, patient = play.run[0], play.patients[slot]
    stop_waiting(tables, play, slot)
    vacate(play, patient)
    play.stays[patient.stay].discharged = run.now
    _release(play, slot)
    run.lying_used -= 1
    last = play.lying[run.lying_used]
    play.lying[patient.place], play.patients[last].place = last, patient.place
    if play.units[patient.unit].wanted:
        offer(tables, play, int(patient.unit))


@inner
def _take_stock(tables: Tables, play: Play) -> None:
    slot = next_in(play.queue, play.run[0], EVERYBODY, NONE)
    while slot != NONE:
        after = NONE if place(tables, play, slot) else slot
        slot = next_in(play.queue, play.run[0], EVERYBODY, after)


@inner
def _new_day(tables: Tables, play: Play) -> None:
    run = play.run[0]
    for unit in range(len(play.units)):
        play.census[run.day, unit] = play.units[unit].occupied
        play.outliers[run.day, unit] = play.units[unit].outliers
        play.units[unit].opened = 0
    slot = next_in(play.queue, run, EVERYBODY, NONE)
    while slot != NONE:
        play.days[run.day].boarders += play.patients[slot].unit == NONE
        slot = next_in(play.queue, run, EVERYBODY, slot)
    run.day += 1
    factor = 1.0
    if run.usual_census > 0:
        excess = run.lying_used / run.usual_census - 1
        run.gained += int(DAY * max(-MOST_PUSH, min(MOST_PUSH, run.push_discharges * excess)))
        factor = 1 - max(-MOST_PUSH, min(MOST_PUSH, run.push_admissions * excess))
        tonight = play.days[run.day + 1].begins
        for index in range(run.lying_used):
            slot = int(play.lying[index])
            patient = play.patients[slot]
            ready = patient.ready - (run.gained - patient.gained_before)
            if patient.onward == HOME and (ready < tonight or patient.wake != UNSET):
                plan(tables, play, slot, False)
    if play.days[run.day].room_changes:
        _take_stock(tables, play)
    if play.days[run.day].any_closed:
        _empty_closed_wards(tables, play)
    for way in range(len(tables.ways)):
        emergency = tables.ways[way].kind == EMERGENCY
        expected = play.rates[run.day, way] * (factor if emergency else 1.0)
        if expected > 0:
            _draw_arrivals(tables, play, way, expected)


@inlined
def _empty_closed_wards(tables: Tables, play: Play) -> None:
    """Try once to move each patient of a closed ward, in the order of their numbers."""
    run, found = play.run[0], 0
    for index in range(run.lying_used):
        slot = play.lying[index]
        patient = play.patients[slot]
        if tables.room[run.day, patient.unit] == CLOSED and not patient.waiting:
            rank = found
            while rank and play.patients[play.reached[rank - 1]].number > patient.number:
                play.reached[rank] = play.reached[rank - 1]
                rank -= 1
            play.reached[rank] = slot
            found += 1
    for index in range(found):
        place(tables, play, int(play.reached[index]))


@inlined
def _draw_arrivals(tables: Tables, play: Play, way_number: int, expected: float) -> None:
    run, way, key = play.run[0], tables.ways[way_number], play.arrival_keys[way_number]
    ordinal = np.uint64(play.days[run.day].ordinal)
    index, total = 0, exponential(key, ordinal, 0)
    while total < expected:
        at = time_on(tables.hours, way.hours, play.days, run.day, total / expected)
        number = mix(mix(way.names, ordinal), np.uint64(index))
        if way.kind == EMERGENCY and run.to_decision != NONE:
            row = run.to_decision
            at = ends_at(tables.lengths, row, run.decisions, number, 0, at, run.known_open)
        if way.kind == EMERGENCY or _is_new_booking(run, number, at):
            _add(play, number, way_number, at)
        index += 1
        total += exponential(key, ordinal, index)


@inlined
def _is_new_booking(run: Record, number: np.uint64, at: int) -> bool:
    """Whether an elective comes who was not on the list when the run began."""
    if run.max_notice_days == 0:
        return True
    spread = run.max_notice_days - run.min_notice_days
    booked = at - int((run.min_notice_days + uniform(run.bookings, number, 0) * spread) * DAY)
    return bool(
        booked > run.booked_until and uniform(run.bookings, number, 1) >= run.withdrawn_share
    )


@inlined
def _add(play: Play, number: np.uint64, way: int, asked: int) -> None:
    run = play.run[0]
    slot = run.free_slot
    if slot == NONE:
        slot = run.patients_used
        run.patients_used += 1
    else:
        run.free_slot = play.patients[slot].link
    patient = play.patients[slot]
    patient.number, patient.way, patient.bed_way, patient.spell = number, way, way, 0
    patient.asked, patient.status, patient.wake = asked, COMING, UNSET
    patient.unit, patient.stop, patient.onward, patient.taker = NONE, NO_STOP, HOME, NONE
    patient.admitted = patient.began = patient.stop_ends = NEVER
    set_timer(play.buckets, play.patients, run, slot, asked, ARRIVAL)

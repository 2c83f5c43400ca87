"""`twin.model.placement` in numba, with what follows from a move. A patient goes by their slot."""

from twin.kernel.draws import inlined, inner, uniform
from twin.kernel.queue import EVERYBODY, join, leave, next_in, ticket_of
from twin.kernel.timers import SPELL, clear_timer, set_timer
from twin.kernel.ward_draws import Record, draw_spell, leaves_at, stop_ends
from twin.kernel.ward_tables import NONE, Play, Tables
from twin.model.network import CLOSED, EMERGENCY, HOME, NEVER, Reach
from twin.model.patients import NO_STOP

FREE_SLOT, COMING, BOARDING, IN_BED = range(4)  # a patient's status
OVERFLOW, OWN = int(Reach.OVERFLOW), int(Reach.OWN)


@inlined
def goes_home_at(tables: Tables, play: Play, patient: Record, before: int) -> int:
    """When a patient is due to go home, or `NEVER` if they are not ready `before` an instant."""
    run = play.run[0]
    ready = max(patient.began + 1, patient.ready - (run.gained - patient.gained_before))
    if patient.onward != HOME or patient.began == NEVER or ready >= before:
        return NEVER
    after = max(patient.began, run.known_open)
    if run.usual_census > 0:
        after = max(after, play.days[run.day].begins)
    ways, chances, hours = tables.ways, tables.chances, tables.hours
    return leaves_at(ways, chances, hours, play.days, run, patient, ready, after)


@inner
def plan(tables: Tables, play: Play, slot: int, new_spell: bool) -> None:
    """Set the timer of a patient in a bed. With push-back, each midnight does so again."""
    run, patient = play.run[0], play.patients[slot]
    if new_spell:
        draw_spell(tables, play.days, run, patient)
    horizon = play.days[run.day + 1].begins if run.usual_census > 0 else NEVER
    at = patient.ready if patient.onward != HOME else goes_home_at(tables, play, patient, horizon)
    at = min(at, patient.stop_ends)
    if at == NEVER:
        clear_timer(play.buckets, play.patients, run, slot)
    else:
        set_timer(play.buckets, play.patients, run, slot, at, SPELL)


@inlined
def _free(tables: Tables, play: Play, unit: int, escalate: bool) -> int:
    ward = play.units[unit]
    extra = ward.escalation if escalate else ward.opened
    return int(tables.room[play.run[0].day, unit] + extra - ward.occupied)


@inlined
def _choice(tables: Tables, play: Play, patient: Record) -> tuple[int, int]:
    run, way, in_bed = play.run[0], tables.ways[patient.way], patient.unit != NONE
    overdue = not in_bed and way.kind == EMERGENCY and run.now >= patient.asked + run.escalate_after
    first = way.stops if in_bed and patient.stop == NO_STOP else patient.stop + 1
    for escalate in range(2 if overdue else 1):
        for index in range(first, way.end_option - way.first_option):
            option, stop = tables.options[way.first_option + index], NO_STOP
            if index < way.stops:
                stop = index
                if uniform(run.stops, patient.number, stop) >= option.share:
                    continue
            best, most = NONE, 0
            for place in range(option.first_unit, option.end_unit):
                unit = tables.ranges[place]
                if unit == patient.unit and tables.room[run.day, unit] != CLOSED:
                    return unit, stop
                free = _free(tables, play, unit, escalate == 1)
                if free > most:
                    best, most = unit, free
            if best != NONE:
                return best, stop
    return NONE, NO_STOP


@inlined
def _count_waiting(tables: Tables, play: Play, patient: Record, change: int) -> None:
    way = tables.ways[patient.waiting_way]
    first = tables.options[way.first_option].first_unit
    for place in range(first, tables.options[way.end_option - 1].end_unit):
        play.units[tables.ranges[place]].wanted += change
    if patient.unit != NONE:
        play.units[patient.unit].blocked += change
    patient.waiting = change > 0


@inlined
def stop_waiting(tables: Tables, play: Play, slot: int) -> None:
    if play.patients[slot].waiting:
        _count_waiting(tables, play, play.patients[slot], -1)
        leave(play.queue, play.run[0], int(play.patients[slot].waiting_way), slot)


@inner
def start_waiting(tables: Tables, play: Play, slot: int) -> None:
    patient = play.patients[slot]
    stop_waiting(tables, play, slot)
    patient.waiting_way, patient.stop_ends = patient.way, NEVER
    join(play.queue, play.run[0], int(patient.way), slot)
    _count_waiting(tables, play, patient, 1)


@inlined
def vacate(play: Play, patient: Record) -> None:
    ward = play.units[patient.unit]
    ward.occupied -= 1
    ward.outliers -= patient.outlier
    play.spells[patient.row].ended = play.run[0].now


@inlined
def occupy(tables: Tables, play: Play, slot: int) -> None:
    """Count a patient in their ward, and begin a row of the spells."""
    run, patient = play.run[0], play.patients[slot]
    outlier = patient.stop == NO_STOP and tables.reach[patient.unit, patient.bed_way] != OWN
    ward, spell = play.units[patient.unit], play.spells[run.spells_used]
    ward.occupied += 1
    ward.outliers += outlier
    patient.outlier, patient.row = outlier, run.spells_used
    spell.stay, spell.unit, spell.outlier = patient.stay, patient.unit, outlier
    spell.home, spell.began, spell.ended = tables.ways[patient.bed_way].home, patient.entered, NEVER
    run.spells_used += 1
    if patient.status != IN_BED:
        patient.status, patient.place, play.lying[run.lying_used] = IN_BED, run.lying_used, slot
        run.lying_used += 1
        play.stays[patient.stay].admitted = patient.admitted


@inner
def _move(tables: Tables, play: Play, slot: int, unit: int, stop: int) -> None:
    run, patient = play.run[0], play.patients[slot]
    stop_waiting(tables, play, slot)
    if patient.unit == NONE:
        patient.admitted, patient.gained_before = run.now, run.gained
    else:
        vacate(play, patient)
    patient.unit, patient.stop, patient.entered, patient.bed_way = unit, stop, run.now, patient.way
    occupy(tables, play, slot)
    patient.stop_ends = stop_ends(tables, run, patient)
    new_spell = patient.began == NEVER
    if new_spell:
        patient.began = run.now
    plan(tables, play, slot, new_spell)


@inner
def _first_taker(tables: Tables, play: Play, unit: int) -> int:
    """Of those whose way reaches a ward, the one who has waited longest and now finds a bed."""
    run, first, earliest = play.run[0], NONE, NEVER
    for place in range(play.units[unit].first_way, play.units[unit].end_way):
        way = tables.ranges[place]
        slot = next_in(play.queue, run, way, NONE)
        while slot != NONE:
            ticket = ticket_of(play.queue, run, way, slot)
            if ticket >= earliest:
                break
            if _choice(tables, play, play.patients[slot])[0] != NONE:
                first, earliest = slot, ticket
                break
            slot = next_in(play.queue, run, way, slot)
    return first


@inner
def offer(tables: Tables, play: Play, unit: int) -> None:
    """Give a ward's free bed to the first who takes it, and likewise the bed that they leave."""
    while unit != NONE and play.units[unit].wanted and _free(tables, play, unit, True) > 0:
        slot = _first_taker(tables, play, unit)
        if slot == NONE:
            return
        to, stop = _choice(tables, play, play.patients[slot])
        unit = play.patients[slot].unit
        _move(tables, play, slot, to, stop)


@inlined
def put(tables: Tables, play: Play, slot: int, unit: int, stop: int) -> None:
    left = int(play.patients[slot].unit)
    _move(tables, play, slot, unit, stop)
    if left != NONE and play.units[left].wanted:
        offer(tables, play, left)


@inner
def place(tables: Tables, play: Play, slot: int) -> bool:
    unit, stop = _choice(tables, play, play.patients[slot])
    if unit == NONE:
        return False
    put(tables, play, slot, unit, stop)
    return True


@inlined
def _may_take(tables: Tables, play: Play, taker: Record, unit: int) -> bool:
    return bool(
        unit != NONE
        and tables.reach[unit, taker.way] >= OVERFLOW
        and tables.room[play.run[0].day, unit] != CLOSED
    )


@inlined
def _wants_a_blocked_bed(tables: Tables, play: Play, patient: Record) -> bool:
    """Whether anyone waits in a ward that the patient could take. It spares most searches."""
    way = tables.ways[patient.way]
    first = tables.options[way.first_option + way.stops].first_unit
    for place in range(first, tables.options[way.end_option - 1].end_unit):
        if play.units[tables.ranges[place]].blocked:
            return True
    return False


@inlined
def swap_in_ring(tables: Tables, play: Play, last: int) -> None:
    run, patients, reached = play.run[0], play.patients, play.reached
    if not play.units[patients[last].unit].wanted:
        return
    reached[0], patients[last].taker = last, last
    searched, found, closing = 0, 1, NONE
    while searched < found and closing == NONE:
        taker = int(reached[searched])
        searched += 1
        if not _wants_a_blocked_bed(tables, play, patients[taker]):
            continue
        slot = next_in(play.queue, run, EVERYBODY, NONE)
        while slot != NONE:
            other = patients[slot]
            if other.taker == NONE and _may_take(tables, play, patients[taker], other.unit):
                other.taker, reached[found] = taker, slot
                found += 1
                if _may_take(tables, play, other, patients[last].unit):
                    closing = slot
                    break
            slot = next_in(play.queue, run, EVERYBODY, slot)
    unit = int(patients[last].unit)
    while closing != NONE:
        left = int(patients[closing].unit)
        _move(tables, play, closing, unit, NO_STOP)
        unit, closing = left, NONE if closing == last else int(patients[closing].taker)
    for index in range(found):
        patients[reached[index]].taker = NONE

"""The kernel's queue of events: a heap in the order of `twin.sim.agenda`.

A patient has one timer that counts, the one whose key is their `wake`. Older ones are skipped.
"""

from twin.kernel.draws import inlined, inner
from twin.kernel.ward_draws import Record
from twin.kernel.ward_tables import Array

# What a timer is for. At one instant they go off in this order, and then by patient.
SPELL, ROUND, ARRIVAL = range(3)
KINDS = 4  # a key is its instant times this, plus its kind
UNSET = -(2**63)


@inlined
def _before(key: int, number: int, timer: Record) -> bool:
    return bool(key < timer.key or (key == timer.key and number < timer.number))


@inlined
def _put(timer: Record, key: int, number: int, patient: int) -> None:
    timer.key, timer.number, timer.patient = key, number, patient


@inner
def set_timer(timers: Array, run: Record, patient: Record, slot: int, key: int) -> None:
    if patient.wake == key:
        return
    patient.wake, place = key, run.timers_used
    run.timers_used += 1
    while place > 0 and _before(key, patient.number, timers[(place - 1) >> 1]):
        parent = timers[(place - 1) >> 1]
        _put(timers[place], parent.key, parent.number, parent.patient)
        place = (place - 1) >> 1
    _put(timers[place], key, patient.number, slot)


@inlined
def drop_first(timers: Array, run: Record) -> None:
    run.timers_used -= 1
    size, place = run.timers_used, 0
    key, number, slot = timers[size].key, timers[size].number, timers[size].patient
    while 2 * place + 1 < size:
        child = 2 * place + 1
        right = timers[min(child + 1, size - 1)]
        child += _before(right.key, right.number, timers[child])
        if _before(key, number, timers[child]):
            break
        _put(timers[place], timers[child].key, timers[child].number, timers[child].patient)
        place = child
    _put(timers[place], key, number, slot)

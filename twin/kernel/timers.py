"""The kernel's timers, one for each patient at most, in the order of `twin.sim.agenda`.

They form a calendar queue: a ring of buckets, each a list of the few patients who are due in its
span of seconds, or whole turns of the ring later. A list is not kept sorted: setting a timer
would then read other patients, who in a large hospital have left the processor's cache.
"""

from twin.kernel.draws import inlined
from twin.kernel.ward_draws import Record
from twin.kernel.ward_tables import NONE, Array

# What a timer is for. At one instant they go off in this order, and then by patient.
SPELL, ROUND, ARRIVAL = range(3)
KIND_BITS = 2  # a patient's `wake` is its instant, with its kind in these lowest bits
UNSET = -(2**63)


@inlined
def _bucket(buckets: Array, run: Record, wake: int) -> int:
    return int(wake >> (KIND_BITS + run.bucket_bits)) & (len(buckets) - 1)


@inlined
def clear_timer(buckets: Array, patients: Array, run: Record, slot: int) -> None:
    patient = patients[slot]
    if patient.wake == UNSET:
        return
    bucket = _bucket(buckets, run, patient.wake)
    patient.wake, before = UNSET, buckets[bucket]
    if before == slot:
        buckets[bucket] = patient.link
        return
    while patients[before].link != slot:
        before = patients[before].link
    patients[before].link = patient.link


@inlined
def set_timer(buckets: Array, patients: Array, run: Record, slot: int, at: int, kind: int) -> None:
    patient, wake = patients[slot], at << KIND_BITS | kind
    clear_timer(buckets, patients, run, slot)
    bucket = _bucket(buckets, run, wake)
    patient.wake, patient.link, buckets[bucket] = wake, buckets[bucket], slot


@inlined
def first_due(buckets: Array, patients: Array, run: Record, through: int) -> int:
    """The patient whose timer goes off next, if it does so by an instant, or else `NONE`."""
    for span in range(run.now >> run.bucket_bits, (through >> run.bucket_bits) + 1):
        first = slot = buckets[span & (len(buckets) - 1)]
        if first == NONE:
            continue
        while slot != NONE:
            other, best = patients[slot], patients[first]
            if other.wake < best.wake or (other.wake == best.wake and other.number < best.number):
                first = slot
            slot = other.link
        at = patients[first].wake >> KIND_BITS
        if at >> run.bucket_bits <= span:
            return int(first) if at <= through else NONE
    return NONE

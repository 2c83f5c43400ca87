"""Who gets which bed: the staff's rules. `twin.kernel.ward_beds` repeats them."""

from collections.abc import Callable, Sequence

from twin.model.network import CLOSED, EMERGENCY, Reach
from twin.model.patients import NO_STOP, Patient, PatientDraws

Move = Callable[[Patient, int, int], None]


class BedRules:
    """The wards' beds, and those who wait for one, in the order in which they asked.

    `move` is told of each patient who gets a bed, with its ward and the number of its stop, and
    must note them in the patient. Set `room` for each day, and `opened` to the escalation beds
    that anyone may have.
    """

    def __init__(self, draws: PatientDraws, move: Move) -> None:
        self._draws, self._network, self._on_move = draws, draws.network, move
        self._reach: list[list[int]] = self._network.reach.tolist()
        self.room: Sequence[int] = []
        self.occupied = [0] * len(self._network.units)
        self.opened = [0] * len(self._network.units)
        self.waiting: dict[str, Patient] = {}

    def place(self, patient: Patient, now: int) -> bool:
        """Move a patient to the best bed that is free, if there is one, and fill their old one."""
        choice = self._choice(patient, now)
        if choice:
            self.put(patient, *choice, now)
        return choice is not None

    def put(self, patient: Patient, unit: int, stop: int, now: int) -> None:
        """Move a patient to a free bed of a ward, and fill their old one."""
        left = patient.unit
        self._move(patient, unit, stop)
        self._offer(left, now)

    def wait(self, patient: Patient) -> None:
        """Put a patient last in the queue. Patients who wait for each other's beds then swap."""
        self.waiting.pop(patient.subject, None)
        self.waiting[patient.subject] = patient
        ring = self._ring(patient) if patient.unit is not None else []
        units = [each.unit for each in ring]
        for each, unit in zip(ring, units[-1:] + units[:-1], strict=True):
            assert unit is not None, "all in a ring have beds"
            self._move(each, unit, NO_STOP)

    def leave(self, patient: Patient, now: int) -> None:
        """Free the bed of a patient who has left the hospital."""
        assert patient.unit is not None, "only a patient in a bed can leave it"
        self.waiting.pop(patient.subject, None)
        self.occupied[patient.unit] -= 1
        self._offer(patient.unit, now)

    def take_stock(self, now: int) -> None:
        """Place whoever can be placed, after a change of beds."""
        while any(self.place(patient, now) for patient in list(self.waiting.values())):
            pass

    def _offer(self, unit: int | None, now: int) -> None:
        """Give a freed bed to the first who can use it, and that patient's bed to the next."""
        while unit is not None and self.free(unit, escalate=True) > 0:
            freed, unit = unit, None
            for patient in self.waiting.values():
                if self._reach[patient.way][freed] and (choice := self._choice(patient, now)):
                    unit = patient.unit
                    self._move(patient, *choice)
                    break

    def _choice(self, patient: Patient, now: int) -> tuple[int, int] | None:
        """The next stop with a free bed, or else the first step with one; last, escalation beds."""
        way, in_bed = self._network.ways[patient.way], patient.unit is not None
        boards = not in_bed and way.kind == EMERGENCY
        overdue = boards and now >= patient.asked + self._network.escalate_after
        first = len(way.stops) if in_bed and patient.stop == NO_STOP else patient.stop + 1
        options = [
            (way.stops[stop].units, stop)
            for stop in range(first, len(way.stops))
            if self._draws.takes_stop(patient, stop)
        ]
        options += [(units, NO_STOP) for units in way.steps]
        for escalate in (False, True) if overdue else (False,):
            for units, stop in options:
                if patient.unit in units and self.room[patient.unit] != CLOSED:
                    return patient.unit, stop
                free = [self.free(unit, escalate) for unit in units]
                if max(free) > 0:
                    return units[free.index(max(free))], stop
        return None

    def free(self, unit: int, escalate: bool = False) -> int:
        extra = self._network.escalation_beds[unit] if escalate else self.opened[unit]
        return self.room[unit] + extra - self.occupied[unit]

    def _ring(self, last: Patient) -> list[Patient]:
        """The shortest ring that ends with `last`, where each can take the previous one's bed."""
        taker_of: dict[Patient, Patient] = {last: last}
        reached = [last]
        for taker in reached:
            for other in self.waiting.values():
                if other not in taker_of and self._may_take(taker, other):
                    taker_of[other] = taker
                    if self._may_take(other, last):
                        ring = [other]
                        while ring[-1] is not last:
                            ring.append(taker_of[ring[-1]])
                        return ring
                    reached.append(other)
        return []

    def _may_take(self, taker: Patient, other: Patient) -> bool:
        unit = other.unit
        return (
            unit is not None
            and self._reach[taker.way][unit] >= Reach.OVERFLOW
            and self.room[unit] != CLOSED
        )

    def _move(self, patient: Patient, unit: int, stop: int) -> None:
        self.waiting.pop(patient.subject, None)
        if patient.unit is not None:
            self.occupied[patient.unit] -= 1
        self.occupied[unit] += 1
        self._on_move(patient, unit, stop)

"""A general ward played a day at a time, for benchmarks that need centuries.

It meets the same patients as the SimPy ward and treats them alike; a test holds the two to the
same figures on every day. It knows no clock changes, so its site must be in UTC.
"""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np

from agents.planner.history import COLUMNS, CensusTable
from agents.planner.projection import Underway
from agents.planner.rehearsal import tally
from agents.planner.series import WEEK, Floats
from bus_schemas.messages.planning import Levers
from bus_schemas.site import Site
from twin.calendar import DAY, instant
from twin.model import arrivals
from twin.model.network import ELECTIVE, EMERGENCY, WardNetwork
from twin.model.patients import Patient, PatientDraws, WardArrival
from twin.state.wards import LONG_STAY_NIGHTS


class Patients:
    """All who come to a ward that opens empty on `first`. Times are seconds since then."""

    def __init__(self, site: Site, unit: str, seed: int, first: date, days: int) -> None:
        self.site, self.unit, self.first, self.days = site, unit, first, days
        alone = site.model_copy(update={"wards": {unit: site.wards[unit]}})
        self.opens, self.draws = instant(first, site.zone), PatientDraws(WardNetwork(alone), seed)
        self.stays = [
            (each, self.ends_at(each))
            for ahead in range(days)
            for kind in (EMERGENCY, ELECTIVE)
            for each in self.draws.arrivals(first + timedelta(ahead), kind)
        ]
        admitted, left = (
            np.array([(each.at, end) for each, end in self.stays]).T - self.opens
        ) / DAY
        elective = np.array([each.way == ELECTIVE for each, _ in self.stays], int)
        self.table = tally(admitted, left, elective, days, site.planning.huddle_time)
        self.electives: dict[int, list[WardArrival]] = {}
        self.leaving: dict[int, dict[str, WardArrival]] = {}
        for each, end in self.stays:
            self.leaving.setdefault(self.day_of(end), {})[each.subject] = each
            if each.way == ELECTIVE:
                self.electives.setdefault(self.day_of(each.at), []).append(each)

    def day_of(self, at: int) -> int:
        return (at - self.opens) // DAY

    def leaves(self, patient: WardArrival) -> int:
        return self.day_of(self.ends_at(patient))

    def ends_at(self, arrival: WardArrival) -> int:
        patient = Patient(arrival.subject, arrival.way, arrival.at, began=arrival.at)
        self.draws.draw_spell(patient)
        return self.draws.leaves_at(patient, patient.ready, arrival.at)


class FastWard:
    """One run of those patients. `table` is a `CensusTable`'s, less its huddle counts."""

    def __init__(self, patients: Patients) -> None:
        self.patients, self.table = patients, patients.table.copy()
        self._planning = patients.site.planning
        self._leaving = {day: dict(each) for day, each in patients.leaving.items()}
        self._column: Callable[[str], Floats] = {
            name: self.table[:, index] for index, name in enumerate(COLUMNS)
        }.__getitem__

    def history(self, day: int, since: int = 0) -> CensusTable:
        """What is known as that day begins."""
        return CensusTable(self.patients.first + timedelta(day - 1), self.table[since:day])

    def underway(self, day: int) -> Underway:
        returning = self._column("returned")[day : day + WEEK]
        return Underway((*returning, *[0] * (WEEK - len(returning))))

    def carry_out(self, day: int, levers: Levers) -> None:
        patients, planning = self.patients, self._planning
        if levers.postponements:
            listed = sorted(patients.electives.get(day, []), key=lambda each: each.subject)
            allowed = int(len(listed) * planning.postpone_cap_share)
            for patient in listed[: min(levers.postponements, allowed)]:
                self._move(patient, patients.leaves(patient), None)
                later = arrivals.postponed(patients.draws, patient)
                self._move(later, None, patients.leaves(later))
                self._note("postponed", day)
                self._note("returned", patients.day_of(later.at))

        clock = planning.round_time
        round_at = patients.opens + day * DAY + clock.hour * 3600 + clock.minute * 60
        if levers.early_discharges:
            due = self._in_beds(round_at, [day + 1])
            allowed = int(len(due) * planning.early_discharge_cap_share)
            for subject, leaves, patient in due[: min(levers.early_discharges, allowed)]:
                self._move(patient, leaves, day, "early")
                if again := arrivals.readmission(patients.draws, subject, patients.unit, round_at):
                    self._move(again, None, patients.leaves(again))
        if levers.transfers:
            staying = self._in_beds(round_at, list(range(day + 1, day + 200)))
            for _, leaves, patient in staying[: levers.transfers]:
                self._move(patient, leaves, day, "sent_away")

    def _in_beds(self, at: int, leaving_on: list[int]) -> list[tuple[str, int, WardArrival]]:
        return sorted(
            (subject, day, patient)
            for day in leaving_on
            for subject, patient in self._leaving.get(day, {}).items()
            if patient.at < at
        )

    def _move(
        self, patient: WardArrival, old: int | None, new: int | None, lever: str = ""
    ) -> None:
        """Change the day on which a stay ends. `None` is a stay that does not happen."""
        if old is not None:
            del self._leaving[old][patient.subject]
            self._count(patient, old, -1)
        if new is not None:
            self._leaving.setdefault(new, {})[patient.subject] = patient
            self._count(patient, new, 1, lever)

    def _count(self, patient: WardArrival, left: int, sign: int, lever: str = "") -> None:
        came, elective = self.patients.day_of(patient.at), patient.way == ELECTIVE
        self._column("occupied")[came:left] += sign
        for night in range(came, min(left, self.patients.days)):
            self.table[night, len(COLUMNS) + min(night - came, LONG_STAY_NIGHTS - 1)] += sign
        self._note("admissions", came, sign)
        self._note("electives", came, sign * elective)
        self._note("discharges", left, sign)
        if lever:
            self._note(lever, left)
        elif came == left:
            self._note("day_cases", left, sign)
            self._note("elective_day_cases", left, sign * elective)

    def _note(self, column: str, day: int, count: int = 1) -> None:
        if day < self.patients.days:
            self._column(column)[day] += count

"""One run of the compiled wards, which can stop at any moment, take a plan's levers and go on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from bus_schemas.messages.planning import Levers
from twin.calendar import instant
from twin.draws import number_of
from twin.kernel import ward_steps
from twin.kernel.timers import ARRIVAL, ROUND
from twin.kernel.ward_beds import BOARDING, COMING
from twin.kernel.ward_tables import NONE, PATIENT, Array, Play, Tables
from twin.model import arrivals, levers
from twin.model.network import ELECTIVE, HOME, NEVER
from twin.model.patients import Patient, PatientDraws, WardArrival


@dataclass(frozen=True)
class HospitalResult:
    """What a run gave, from `first_day` on. Instants are seconds since 1970, or `NEVER`.

    By day and ward of `units`, at the midnight that ends the day: `census`, `outliers`, and `beds`
    (NaN where unknown). By day: `boarders` at that midnight, `boarding_hours`, and `cancellations`
    for want of a bed.

    `stays` has a record for each request for a bed, those of the warm-up included: `number`, `home`
    (its place in `homes`), `elective`, `decided`, `admitted`, `discharged`, `cancelled`,
    `sent_early` and `sent_away`. `spells` has one for each bed taken, in order of time: `stay`
    (a row of `stays`), `unit`, `home`, `began`, `ended` and `outlier`. Two spells of a stay in a
    row may be in one ward. `midnights` are the instants that begin each day and end the last.
    """

    first_day: date
    units: list[str]
    homes: list[str]
    midnights: Array
    beds: Array
    census: Array
    outliers: Array
    boarders: Array
    boarding_hours: Array
    cancellations: Array
    stays: np.recarray
    spells: np.recarray


class HospitalRun:
    """A run under way. `HospitalKernel.start` makes one."""

    def __init__(
        self, tables: Tables, play: Play, draws: PatientDraws, first_day: date, beds: Array
    ) -> None:
        self._tables, self._play, self._beds = tables, play, beds
        self.draws, self._network, self._first_day = draws, draws.network, first_day
        self._first = first_day.toordinal() - int(play.days["ordinal"][0])
        self._ends_at = int(play.days["begins"][self._first + len(beds)])
        self.postponed: set[str] = set()

    @property
    def now(self) -> int:
        return int(self._play.run["now"][0])

    @property
    def today(self) -> date:
        return date.fromordinal(self._play.days["ordinal"][self._play.run["day"][0]])

    @property
    def occupied(self) -> Array:
        """The patients in each ward now."""
        return self._play.units["occupied"].copy()

    @property
    def patients(self) -> Array:
        """A record of `ward_tables.PATIENT` for each slot. Its `status` tells a free one."""
        return self._play.patients[: self._play.run["patients_used"][0]]

    def advance(self, until: int = NEVER) -> None:
        """Play through an instant, and by default to the end."""
        until = max(self.now, min(until, self._ends_at))
        while not ward_steps.advance(self._tables, self._play, until):
            self._make_room()

    def electives_today(self) -> dict[WardArrival, int]:
        """Those who are still to come today and have not been postponed, each with their slot."""
        patients, tonight = (
            self.patients,
            instant(self.today + timedelta(1), self._network.site.zone),
        )
        coming = np.flatnonzero((patients["status"] == COMING) & (patients["asked"] < tonight))
        return {
            WardArrival(int(row["asked"]), subject, int(row["way"])): int(slot)
            for slot, row in zip(coming, patients[coming], strict=True)
            if self._network.ways[row["way"]].kind == ELECTIVE
            and (subject := f"{row['number']:016x}") not in self.postponed
        }

    def postpone(self, counts: Mapping[str, int]) -> None:
        """Put off up to that many of today's electives, by ward."""
        for unit, most in counts.items():
            listed = self.electives_today() if most else {}
            for elective in levers.to_postpone(self._network, unit, listed, most):
                at = arrivals.postponed(self.draws, elective).at
                self.postponed.add(elective.subject)
                self.patients["asked"][listed[elective]] = at
                ward_steps.wake(self._play, listed[elective], at, ARRIVAL)

    def remove(self, plan: Mapping[str, Levers]) -> None:
        """Carry out a plan's early discharges and transfers to other hospitals, now."""
        for number, unit in enumerate(self._network.units):
            if unit not in plan or not (plan[unit].early_discharges or plan[unit].transfers):
                continue
            lying = self._play.lying[: self._play.run["lying_used"][0]]
            due = np.empty(len(lying), np.int64)
            ward_steps.due_home(self._tables, self._play, due)
            here = self.patients["unit"][lying] == number
            subjects = [f"{each:016x}" for each in self.patients["number"][lying[here]]]
            slots = dict(zip(subjects, lying[here].tolist(), strict=True))
            due_at = dict(zip(subjects, due[here].tolist(), strict=True))
            early, away = levers.to_remove(self._network, self.today, due_at, plan[unit])
            for subject in early:
                home = self._network.ways[self.patients["bed_way"][slots[subject]]].home
                self._discharge(slots[subject], "sent_early")
                if again := arrivals.readmission(self.draws, subject, home, self.now):
                    self.add([Patient(again.subject, again.way, again.at)])
            for subject in away:
                self._discharge(slots[subject], "sent_away")

    def open_escalation(self, beds: Mapping[str, int]) -> None:
        """From now on, use up to that many escalation beds of each ward like its other beds."""
        units = self._play.units
        wanted = [beds.get(unit, 0) for unit in self._network.units]
        units["opened"] = np.minimum(wanted, units["escalation"])
        self._play.run["stock_at"] = self.now
        self.advance(self.now)

    def add(self, patients: Sequence[Patient], waiting: int = 0) -> None:
        """Take in patients who lie in a ward or will ask for a bed. The first `waiting` wait."""
        self.add_records(records(patients), waiting)

    def add_records(self, rows: Array, waiting: int = 0) -> None:
        """As `add`, from what `records` made of the patients."""
        first = len(self.patients)
        self._make_room(len(rows))
        self._play.run["patients_used"] += len(rows)
        self.patients[first:] = rows
        waits = np.arange(len(rows)) < waiting
        self.patients["status"][first:][waits & (rows["unit"] == NONE)] = BOARDING
        ward_steps.enter(self._tables, self._play, first, waits)

    def result(self) -> HospitalResult:
        """The days that have been played to their end. Its arrays change if the run goes on."""
        play = self._play
        days = slice(self._first, max(self._first, int(play.run["day"][0])))
        midnights = play.days["begins"][days.start : days.stop + 1]
        stays = play.stays[: play.run["stays_used"][0]].view(np.recarray)
        spells = play.spells[: play.run["spells_used"][0]].view(np.recarray)
        unplaced = stays[stays.admitted != stays.decided]
        boarded, lost = unplaced[~unplaced.cancelled], unplaced[unplaced.cancelled]
        waited = _seconds_since(boarded.decided, midnights)
        waited -= _seconds_since(boarded.admitted, midnights)
        cancelled = np.searchsorted(np.sort(lost.decided), midnights)
        return HospitalResult(
            first_day=self._first_day,
            units=self._network.units,
            homes=list(self._network.layout.homes),
            midnights=midnights,
            beds=self._beds[: len(midnights) - 1],
            census=play.census[days],
            outliers=play.outliers[days],
            boarders=play.days["boarders"][days],
            boarding_hours=np.diff(waited) / 3600,
            cancellations=np.diff(cancelled),
            stays=stays,
            spells=spells,
        )

    def _discharge(self, slot: int, lever: str) -> None:
        self._play.stays[lever][self.patients["stay"][slot]] = True
        ward_steps.wake(self._play, slot, self.now, ROUND)
        self.advance(self.now)

    def _make_room(self, more: int = 0) -> None:
        """Grow each array that might not last through one more step, with `more` patients."""
        run, grown = self._play.run[0], {}
        slots = run["patients_used"] + more + run["spare"]
        needs = dict.fromkeys(("patients", "lying", "waiting", "reached"), slots)
        needs |= {name: run[f"{name}_used"] + slots for name in ("stays", "spells")}
        for name, rows in needs.items():
            if rows >= len(old := getattr(self._play, name)):
                grown[name] = np.zeros(2 * rows, old.dtype)
                grown[name][: len(old)] = old
        self._play = self._play._replace(**grown)


def records(patients: Sequence[Patient]) -> Array:
    """Patients as records of `PATIENT`."""
    rows = np.zeros(len(patients), PATIENT)
    rows["number"] = [number_of(each.subject) for each in patients]
    for name in ("way", "asked", "spell", "stop", "admitted", "entered"):
        rows[name] = [getattr(each, name) for each in patients]
    rows["unit"] = [NONE if each.unit is None else each.unit for each in patients]
    rows["began"] = [NEVER if each.began is None else each.began for each in patients]
    rows["bed_way"], rows["status"] = rows["way"], COMING
    rows["ready"] = rows["stop_ends"] = NEVER
    rows["onward"], rows["taker"] = HOME, NONE
    return rows


def _seconds_since(instants: Array, moments: Array) -> Array:
    """For each moment, the sum of the time that has passed since each earlier instant."""
    instants = np.sort(instants[instants != NEVER]) - moments[0]
    before = np.searchsorted(instants, moments - moments[0])
    return np.asarray(before * (moments - moments[0]) - np.append(0, instants.cumsum())[before])

"""One run of the compiled wards, which can stop at any moment, take a plan's levers and go on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from bus_schemas.messages.planning import OccupancyPlanned
from twin.draws import number_of
from twin.kernel import ward_steps
from twin.kernel.timers import ARRIVAL, ROUND
from twin.kernel.ward_beds import BOARDING, COMING
from twin.kernel.ward_tables import NODE, NONE, PATIENT, Array, Play, Tables
from twin.model import arrivals, levers
from twin.model.network import ELECTIVE, HOME, NEVER
from twin.model.patients import NO_STOP, Patient, PatientDraws, WardArrival

_COUNTED_AS = {"early_discharge": "early_discharges", "transfer_out": "transfers"}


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
    """A run under way. `HospitalKernel.start` makes one. It is a `levers.PlayedWards`.

    `pulled` counts, for each day, the patients whom each ward's levers really fell on, and the
    escalation beds that were opened.
    """

    def __init__(
        self, tables: Tables, play: Play, draws: PatientDraws, first_day: date, beds: Array
    ) -> None:
        self._tables, self._play, self._beds = tables, play, beds
        self.draws, self._network, self._first_day = draws, draws.network, first_day
        self._first = first_day.toordinal() - int(play.days["ordinal"][0])
        self._ends_at = int(play.days["begins"][self._first + len(beds)])
        self.postponed: set[str] = set()
        self.pulled: dict[date, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._awaited: OccupancyPlanned | None = None  # the plan whose round is still to come
        self._slots: dict[int, int] = {}  # by number, of those whom a round has seen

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

    @property
    def opened(self) -> Array:
        """The escalation beds that a plan has open in each ward."""
        return self._play.units["opened"].copy()

    def censuses(self, days: int) -> Array:
        """By day and ward, the censuses of the last so many days that were played."""
        today = self._play.run["day"][0]
        return self._play.census[max(0, today - days) : today]

    def beds_ahead(self, days: int) -> Array:
        """By day and ward, the beds of today and the following days. The last day's hold on."""
        ahead = self._play.run["day"][0] - self._first + np.arange(days)
        return np.asarray(self._beds[ahead.clip(0, len(self._beds) - 1)])

    def advance(self, until: int = NEVER) -> None:
        """Play through an instant, and by default to the end."""
        until = max(self.now, min(until, self._ends_at))
        if self._awaited and (at := levers.round_at(self._network, self._awaited)) <= until:
            plan, self._awaited = self._awaited, None
            self._play_through(max(at, self.now))
            levers.do_round(self._network, plan, self)
        self._play_through(until)

    def follow(self, plan: OccupancyPlanned) -> None:
        """Carry out a plan for today, in place of what is undone of an earlier one.

        Electives are postponed and escalation beds opened at once. The rest waits for the round.
        """
        for unit, asked in plan.units.items():
            if asked.postponements:
                self._postpone(unit, asked.postponements)
        levers.note_opened(self._network, plan, self.pulled[self.today])
        opened = levers.escalation_opened(self._network, plan)
        if opened != self._play.units["opened"].tolist():
            self._play.units["opened"], self._play.run["stock_at"] = opened, self.now
            self._play_through(self.now)
        self._awaited = plan
        self.advance(self.now)

    def electives_today(self) -> dict[WardArrival, int]:
        """Those who are still to come today and have not been postponed, each with their slot."""
        patients, tonight = self.patients, self._play.days["begins"][self._play.run["day"][0] + 1]
        coming = np.flatnonzero((patients["status"] == COMING) & (patients["asked"] < tonight))
        coming = coming[self._tables.ways["kind"][patients["way"][coming]] == ELECTIVE]
        columns = (patients[name][coming].tolist() for name in ("asked", "number", "way"))
        return {
            WardArrival(at, subject, way): slot
            for slot, at, number, way in zip(coming.tolist(), *columns, strict=True)
            if (subject := f"{number:016x}") not in self.postponed
        }

    def lying(self, unit: int) -> list[levers.Occupant]:
        patients, slots = self.patients, self._play.lying[: self._play.run["lying_used"][0]]
        slots = slots[patients["unit"][slots] == unit]
        due = np.empty(len(slots), np.int64)
        ward_steps.due_home(self._tables, self._play, slots, due)
        numbers, ways = (patients[name][slots].tolist() for name in ("number", "way"))
        settled = (patients["stop"][slots] == NO_STOP) & (patients["waiting"][slots] == 0)
        self._slots.update(zip(numbers, slots.tolist(), strict=True))
        return sorted(map(levers.Occupant, numbers, ways, due.tolist(), settled.tolist()))

    def free(self, unit: int) -> int:
        ward = self._play.units[unit]
        room = self._tables.room[self._play.run["day"][0], unit]
        return int(room + ward["opened"] - ward["occupied"])

    def removed_today(self, unit: int, lever: levers.Removal) -> int:
        return self.pulled[self.today][self._network.units[unit], _COUNTED_AS[lever]]

    def remove(self, patient: levers.Occupant, lever: levers.Removal) -> None:
        slot = self._slots[patient.number]
        row, is_early = self.patients[slot].copy(), lever == "early_discharge"
        self._play.stays["sent_early" if is_early else "sent_away"][row["stay"]] = True
        self.pulled[self.today][self._network.units[row["unit"]], _COUNTED_AS[lever]] += 1
        ward_steps.wake(self._play, slot, self.now, ROUND)
        self._play_through(self.now)
        subject, home = f"{patient.number:016x}", self._network.ways[row["bed_way"]].home
        if is_early and (again := arrivals.readmission(self.draws, subject, home, self.now)):
            self.add([Patient(again.subject, again.way, again.at)])

    def move(self, patient: levers.Occupant, unit: int) -> None:
        slot = self._slots[patient.number]
        row = self.patients[slot]
        lever = "moves_back" if row["outlier"] else "moves_out"
        self.pulled[self.today][self._network.units[row["unit"]], lever] += 1
        self._play_through(self.now)  # which makes room for the spells that follow
        ward_steps.move(self._tables, self._play, slot, unit)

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
        waited = seconds_since(boarded.decided, midnights)
        waited -= seconds_since(boarded.admitted, midnights)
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

    def _play_through(self, until: int) -> None:
        while not ward_steps.advance(self._tables, self._play, until):
            self._make_room()

    def _postpone(self, unit: str, most: int) -> None:
        listed, pulled = self.electives_today(), self.pulled[self.today]
        done = {ward: pulled[ward, "postponements"] for ward in self._network.sharing[unit]}
        for elective in levers.to_postpone(self._network, unit, listed, most, done):
            at = arrivals.postponed(self.draws, elective).at
            self.postponed.add(elective.subject)
            pulled[unit, "postponements"] += 1
            self.patients["asked"][listed[elective]] = at
            ward_steps.wake(self._play, listed[elective], at, ARRIVAL)

    def _make_room(self, more: int = 0) -> None:
        """Grow each array that might not last through one more step, with `more` patients."""
        run, grown = self._play.run[0], {}
        slots = run["patients_used"] + more + run["spare"]
        needs = dict.fromkeys(("patients", "lying", "reached"), slots)
        needs |= {name: run[f"{name}_used"] + slots for name in ("stays", "spells")}
        for name, rows in needs.items():
            if rows >= len(old := getattr(self._play, name)):
                grown[name] = np.zeros(2 * rows, old.dtype)
                grown[name][: len(old)] = old
        if "patients" in grown:
            more_nodes = 2 * (len(grown["patients"]) - len(self._play.patients))
            grown["queue"] = np.append(self._play.queue, np.zeros(more_nodes, NODE))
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


def seconds_since(instants: Array, moments: Array) -> Array:
    """For each moment, the sum of the time that has passed since each earlier instant."""
    instants = np.sort(instants[instants != NEVER]) - moments[0]
    before = np.searchsorted(instants, moments - moments[0])
    return np.asarray(before * (moments - moments[0]) - np.append(0, instants.cumsum())[before])

"""The simulated general wards: spells, transfers, discharges, and the levers of a plan."""

from collections.abc import Mapping
from datetime import date

from bus_schemas.messages.bookings import BookingCancelled
from bus_schemas.messages.emergency import EmergencyLeft
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.wards import Admitted, Discharged, Pathway, Transferred
from twin.calendar import ONE_DAY, instant, local_day, meetings
from twin.draws import number_of
from twin.model import arrivals, levers, present
from twin.model.network import CLOSED, ELECTIVE, HOME, NEVER, WardNetwork
from twin.model.patients import NO_STOP, Patient, PatientDraws, WardArrival
from twin.model.placement import BedRules
from twin.sim.agenda import Agenda, Order, Process
from twin.sim.arrivals import SimulatedArrivals
from twin.state.census import UnitDay


class SimulatedWards:
    """All the general wards of a site. Left to their staff, they remove nobody.

    `first_days` holds back each home's admissions until a day, as a warm-up does, and under
    `HOME_VISITS` the visits that end without one.
    """

    def __init__(self, agenda: Agenda, first_days: Mapping[str, date] | None = None) -> None:
        state, today = agenda.state, local_day(agenda.now, agenda.zone)
        self._agenda, self._state = agenda, state
        self._network = WardNetwork(state.site, state.census.capacity)
        self._draws = PatientDraws(self._network, agenda.seed, state.configured_at)
        self._beds = BedRules(self._draws, self._moved)
        self._beds.room = self._network.room(today, 1)[0].tolist()
        self._beds.opened = levers.escalation_opened(self._network, self._plan_of(today))
        self._lying: dict[str, Patient] = {}
        self._listed: dict[int, Patient] = {}  # by number, those whom today's rounds have seen
        self._wakes: dict[str, int] = {}  # when each of them next leaves, moves on or asks to
        self._day_began, self._day_ends = (
            instant(d, agenda.zone) for d in (today, today + ONE_DAY)
        )
        self._resume()
        self.arrivals = SimulatedArrivals(agenda, self._draws, self._ask_for_bed, first_days)
        agenda.start(self._take_stock())
        agenda.start(self._days(today))

    def follow(self, plan: OccupancyPlanned | None) -> None:
        """Act on the planner's latest answer, which is `None` unless it is a plan to carry out.

        Electives are postponed and escalation beds opened at once. The rest waits for the round.
        """
        network, now = self._network, self._agenda.now
        for unit, asked in plan.units.items() if plan else ():
            if plan and asked.postponements:
                self.arrivals.postpone(unit, plan.date, asked.postponements)
        opened = levers.escalation_opened(network, self._plan_of(local_day(now, self._agenda.zone)))
        if opened != self._beds.opened:
            self._beds.opened = opened
            self._beds.take_stock(now)
        if plan and now >= levers.round_at(network, plan):
            levers.do_round(network, plan, self)

    def lying(self, unit: int) -> list[levers.Occupant]:
        subjects = self._state.wards.beds.get(self._network.units[unit], ())
        here = [self._lying[subject] for subject in subjects if subject in self._lying]
        self._listed |= {number_of(each.subject): each for each in here}
        return sorted(
            levers.Occupant(
                number_of(each.subject),
                each.way,
                self._goes_home_at(each),
                each.stop == NO_STOP and each.subject not in self._beds.waiting,
            )
            for each in here
        )

    def free(self, unit: int) -> int:
        return self._beds.free(unit)

    def removed_today(self, unit: int, lever: levers.Removal) -> int:
        flows = self._state.census.today.get(self._network.units[unit], UnitDay())
        return flows.early if lever == "early_discharge" else flows.sent_away

    def remove(self, patient: levers.Occupant, lever: levers.Removal) -> None:
        leaver = self._listed[patient.number]
        self._discharge(leaver, lever)
        if lever == "early_discharge":
            sent = self._state.wards.sent_home_early[leaver.subject]
            home = sent.home or sent.unit
            if again := arrivals.readmission(self._draws, leaver.subject, home, sent.at):
                self.arrivals.expect_readmission(again)

    def move(self, patient: levers.Occupant, unit: int) -> None:
        self._beds.put(self._listed[patient.number], unit, NO_STOP, self._agenda.now)

    def _plan_of(self, day: date) -> OccupancyPlanned | None:
        wards = self._state.wards
        return wards.plan if wards.plan and wards.plan_applied and wards.plan.date == day else None

    def _resume(self) -> None:
        agenda, boarders = self._agenda, present.boarders(self._draws, self._state)
        queue = [(each.asked, True, each) for each in boarders]
        for patient in present.occupants(self._network, self._state):
            assert patient.unit is not None, "an occupant has a bed"
            self._lying[patient.subject] = patient
            self._beds.occupied[patient.unit] += 1
            if (since := present.catch_up(self._draws, patient, agenda.now)) != NEVER:
                queue.append((since, False, patient))
        queue.sort(key=lambda each: (*each[:2], number_of(each[2].subject)))
        self._beds.waiting = {patient.subject: patient for _, _, patient in queue}
        for patient in self._lying.values():
            self._plan(patient)
        for patient in boarders:
            agenda.start(self._board(patient))

    def _take_stock(self) -> Process:
        """New settings may have added beds, and a real hospital's boarders may fit at once."""
        if self._beds.waiting:
            yield self._agenda.at(self._agenda.now + 1, Order.NEW_DAY, 2)
            self._beds.take_stock(self._agenda.now)

    def _days(self, day: date) -> Process:
        agenda = self._agenda
        while True:
            (round_at,) = meetings(day, agenda.zone, [self._state.site.planning.round_time])
            if round_at > agenda.resumed_at:
                yield agenda.at(round_at, Order.ROUND)
                if plan := self._plan_of(day):
                    levers.do_round(self._network, plan, self)
            day += ONE_DAY
            yield agenda.at(instant(day, agenda.zone), Order.NEW_DAY, 1)
            self._new_day(day)

    def _new_day(self, day: date) -> None:
        beds, now = self._beds, self._agenda.now
        self._listed.clear()
        beds.opened = levers.escalation_opened(self._network, None)
        self._day_began, self._day_ends = now, instant(day + ONE_DAY, self._agenda.zone)
        for patient in self._lying.values() if self._state.site.push_back else ():
            self._plan(patient)
        before, beds.room = beds.room, self._network.room(day, 1)[0].tolist()
        if beds.room != before:
            beds.take_stock(now)
        closed = {unit for unit, room in enumerate(beds.room) if room == CLOSED}
        inside = [each.subject for each in self._lying.values() if each.unit in closed]
        for subject in sorted(set(inside) - beds.waiting.keys(), key=number_of):
            beds.place(self._lying[subject], now)

    def _ask_for_bed(self, arrival: WardArrival) -> None:
        agenda, way = self._agenda, self._network.ways[arrival.way]
        patient = Patient(arrival.subject, arrival.way, agenda.now)
        if self._beds.place(patient, agenda.now):
            return
        if way.kind == ELECTIVE:
            cancelled = BookingCancelled(reason="no_bed", unit=way.ward, specialty=way.specialty)
            agenda.emit(cancelled, patient.subject)
        else:
            self.arrivals.note_boarding(arrival)
            self._beds.wait(patient)
            agenda.start(self._board(patient))

    def _board(self, patient: Patient) -> Process:
        """After long enough in the emergency department, a patient may have an escalation bed."""
        agenda, overdue = self._agenda, patient.asked + self._network.escalate_after
        if any(self._network.escalation_beds) and overdue > agenda.now:
            yield agenda.at(overdue, Order.ARRIVAL, patient.subject)
            if patient.unit is None:
                self._beds.place(patient, agenda.now)

    def _moved(self, patient: Patient, unit: int, stop: int) -> None:
        agenda, way, subject = self._agenda, self._network.ways[patient.way], patient.subject
        name, is_new = self._network.units[unit], patient.unit is None
        patient.unit, patient.stop, patient.entered = unit, stop, agenda.now
        if is_new:
            patient.admitted, self._lying[subject] = agenda.now, patient
        if patient.began is None:
            patient.began = agenda.now
            self._draws.draw_spell(patient)
        pathway = Pathway(
            home=way.home,
            spell=patient.spell,
            stop=None if stop == NO_STOP else stop,
            waited=(agenda.now - patient.began or None) if patient.spell else None,
        )
        if is_new:
            if subject in self._state.emergency:
                agenda.emit(EmergencyLeft(outcome="admitted"), subject)
            is_plain = way.home == name and stop == NO_STOP and not way.specialty
            admitted = Admitted(
                unit=name,
                route="elective" if way.kind == ELECTIVE else "emergency",
                specialty=way.specialty,
                pathway=None if is_plain else pathway,
            )
            agenda.emit(admitted, subject)
        else:
            agenda.emit(Transferred(unit=name, specialty=way.specialty, pathway=pathway), subject)
        self._plan(patient)

    def _goes_home_at(self, patient: Patient, ready_before: int = NEVER) -> int:
        if patient.onward != HOME or patient.began is None:
            return NEVER
        gained = self._state.wards.stays[patient.subject].gained
        ready = max(patient.began + 1, patient.ready - gained)
        after = max(patient.began, self._draws.known_open)
        if self._state.site.push_back:
            after = max(after, self._day_began)
        return self._draws.leaves_at(patient, ready, after) if ready < ready_before else NEVER

    def _plan(self, patient: Patient) -> None:
        """Set the one timer of a patient in a bed. With push-back, each midnight does so again."""
        horizon = self._day_ends if self._state.site.push_back else NEVER
        at = self._goes_home_at(patient, horizon) if patient.onward == HOME else patient.ready
        if patient.subject not in self._beds.waiting:
            at = min(at, self._draws.stop_ends(patient))
        if self._wakes.get(patient.subject) != at:
            self._wakes[patient.subject] = at
            if at != NEVER:
                self._agenda.start(self._attend(patient, at))

    def _attend(self, patient: Patient, at: int) -> Process:
        yield self._agenda.at(at, Order.DISCHARGE, patient.subject)
        if self._wakes.get(patient.subject) != at:
            return
        del self._wakes[patient.subject]
        if patient.onward == HOME and (
            patient.stop == NO_STOP or self._goes_home_at(patient) == at
        ):
            self._discharge(patient)
            return
        if patient.onward != HOME and patient.ready == at:
            self._draws.move_on(patient, at)
        if not self._beds.place(patient, at):
            self._beds.wait(patient)
            self._plan(patient)

    def _discharge(self, patient: Patient, lever: levers.Removal | None = None) -> None:
        unit = self._state.wards.stays[patient.subject].unit
        del self._lying[patient.subject]
        self._wakes.pop(patient.subject, None)
        self._agenda.emit(Discharged(unit=unit, lever=lever), patient.subject)
        self._beds.leave(patient, self._agenda.now)

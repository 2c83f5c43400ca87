"""A simulated general ward, and the levers of a plan."""

from datetime import date

from bus_schemas.messages.planning import Levers
from bus_schemas.messages.wards import Admitted, Discharged, Postponed
from twin.calendar import ONE_DAY, instant, local_day, local_time
from twin.sim.agenda import Agenda, Order, Process
from twin.sim.ward_draws import Admission, WardDraws


class SimulatedWard:
    """Left to its staff, the ward admits everyone and removes nobody."""

    def __init__(self, agenda: Agenda, unit: str) -> None:
        self._agenda, self._unit, self._wards = agenda, unit, agenda.state.wards
        self._planning = agenda.state.site.planning
        self._draws = WardDraws(agenda.state.site, unit, agenda.seed)
        self._due: dict[str, int] = {}  # when each occupant will leave
        for subject in self._wards.beds.get(unit, {}):
            agenda.start(self._stay(subject))
        for subject, away in self._wards.postponed.items():
            if away.unit == unit:
                self._expect(Admission(away.at, subject, "elective"))
        for subject, away in self._wards.sent_home_early.items():
            if away.unit == unit:
                self._expect(self._draws.readmission(subject, away.at))
        agenda.start(self._days(local_day(agenda.now, agenda.zone)))

    def postpone(self, day: date, levers: Levers) -> None:
        """Put off some of the coming day's electives. Nobody is postponed twice."""
        agenda = self._agenda
        electives = [
            admission
            for admission in self._draws.admissions(day)
            if admission.route == "elective" and admission.at > agenda.now
        ]
        allowed = int(len(electives) * self._planning.postpone_cap_share)
        electives.sort(key=lambda admission: admission.subject)
        for admission in electives[: min(levers.postponements, allowed)]:
            until = self._draws.postponed_until(admission)
            postponed = Postponed(unit=self._unit, until=local_time(until, agenda.zone))
            agenda.emit(postponed, admission.subject)
            self._expect(admission._replace(at=until))

    def _days(self, day: date) -> Process:
        agenda = self._agenda
        while True:
            for admission in self._draws.admissions(day):
                self._expect(admission)
            round_at = instant(day, agenda.zone, self._planning.round_time)
            round_at = max(round_at, instant(day, agenda.zone) + 1)  # after the plan is made
            if round_at > agenda.resumed_at:
                yield agenda.at(
                    round_at, Order.ROUND, list(agenda.state.site.wards).index(self._unit)
                )
                self._round(day)
            day += ONE_DAY
            yield agenda.at(instant(day, agenda.zone), Order.NEW_DAY)

    def _round(self, day: date) -> None:
        """Send home and transfer out those whom today's plan asks for."""
        agenda, plan = self._agenda, self._wards.plan
        if not (plan and self._wards.plan_applied and plan.date == day):
            return
        levers = plan.units.get(self._unit, Levers())
        tonight = instant(day + ONE_DAY, agenda.zone)
        tomorrow_night = instant(day + 2 * ONE_DAY, agenda.zone)
        staying = sorted(subject for subject, due in self._due.items() if due >= tonight)
        due_tomorrow = [subject for subject in staying if self._due[subject] < tomorrow_night]
        allowed = int(len(due_tomorrow) * self._planning.early_discharge_cap_share)
        for subject in due_tomorrow[: min(levers.early_discharges, allowed)]:
            self._discharge(subject, Discharged(unit=self._unit, lever="early_discharge"))
            self._expect(self._draws.readmission(subject, agenda.now))
        for subject in [each for each in staying if each in self._due][: levers.transfers]:
            self._discharge(subject, Discharged(unit=self._unit, lever="transfer_out"))

    def _expect(self, admission: Admission | None) -> None:
        if admission and admission.at > self._agenda.resumed_at:
            self._agenda.start(self._admit(admission))

    def _admit(self, admission: Admission) -> Process:
        at, subject, route = admission
        yield self._agenda.at(at, Order.ARRIVAL, subject)
        postponed = self._wards.postponed.get(subject)
        if postponed is None or postponed.at == at:
            self._agenda.emit(Admitted(unit=self._unit, route=route), subject)
            yield from self._stay(subject)

    def _stay(self, subject: str) -> Process:
        stay, known_open = self._wards.stays[subject], self._agenda.state.configured_at
        self._due[subject] = self._draws.discharge_at(
            subject, stay.route, stay.admitted, known_open
        )
        yield self._agenda.at(self._due[subject], Order.DISCHARGE, subject)
        if subject in self._due:
            self._discharge(subject, Discharged(unit=self._unit))

    def _discharge(self, subject: str, discharged: Discharged) -> None:
        del self._due[subject]
        self._agenda.emit(discharged, subject)

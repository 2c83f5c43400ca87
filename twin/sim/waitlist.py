"""The simulated waitlist ward."""

from datetime import date
from itertools import count, islice

from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Discharged
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import ONE_DAY, instant, local_day
from twin.draws import number_of
from twin.model.waitlist_rules import next_class, occupants_by_class
from twin.sim.agenda import Agenda, Order, Process
from twin.sim.waitlist_draws import Arrival, WaitlistDraws


class SimulatedWaitlist:
    """Patients join, wait until a bed or their deadline, stay and leave."""

    def __init__(self, agenda: Agenda, ward: Waitlist) -> None:
        self._agenda, self._ward, self._state = agenda, ward, agenda.state
        self._draws = WaitlistDraws(agenda.state.site, ward, agenda.seed)
        self._classes = {pool: ward.classes_in(pool) for pool in ward.pools}
        self._occupants: dict[str, set[str]] = {pool: set() for pool in ward.pools}
        for name, occupants in occupants_by_class(self._state, ward).items():
            for subject, admitted in occupants:
                self._occupy(subject, name, admitted)
            for subject, joined in self._state.waitlist.joined(name):
                agenda.start(self._wait(subject, name, joined))
        if agenda.now == self._state.configured_at:
            agenda.start(self._take_stock())
        agenda.start(self._days(local_day(agenda.now, agenda.zone)))

    def _take_stock(self) -> Process:
        """New settings may have added beds or changed the rule."""
        yield self._agenda.at(self._agenda.now + 1, Order.NEW_DAY)
        for pool in self._ward.pools:
            self._give_beds(pool)

    def _days(self, day: date) -> Process:
        while True:
            for arrival in self._draws.arrivals(day):
                if arrival.at > self._agenda.resumed_at:
                    self._agenda.start(self._join(arrival))
            day += ONE_DAY
            yield self._agenda.at(instant(day, self._agenda.zone), Order.NEW_DAY)

    def _join(self, arrival: Arrival) -> Process:
        at, subject, name, referral = arrival
        yield self._agenda.at(at, Order.ARRIVAL, subject)
        self._agenda.emit(Joined(patient_class=name, referral=referral), subject)
        self._give_beds(self._ward.classes[name].pool)
        yield from self._wait(subject, name, at)

    def _wait(self, subject: str, name: str, joined: int) -> Process:
        agenda, queue = self._agenda, self._state.waitlist.queues[name]
        deadline = self._draws.deadline_at(subject, name, joined, self._state.configured_at)
        if deadline is None or subject not in queue:
            return
        yield agenda.at(max(deadline, agenda.resumed_at + 1), Order.DEADLINE, subject)
        if subject in queue:
            agenda.emit(Left(patient_class=name), subject)

    def _occupy(self, subject: str, name: str, admitted: int) -> None:
        self._occupants[self._ward.classes[name].pool].add(subject)
        self._agenda.start(self._stay(subject, name, admitted))

    def _stay(self, subject: str, name: str, admitted: int) -> Process:
        leaves = self._draws.discharge_at(subject, name, admitted, self._state.configured_at)
        yield self._agenda.at(leaves, Order.DISCHARGE, subject)
        pool = self._ward.classes[name].pool
        self._occupants[pool].remove(subject)
        self._agenda.emit(Discharged(unit=self._ward.unit), subject)
        self._give_beds(pool)

    def _give_beds(self, pool: str) -> None:
        rules, classes, waitlist = self._ward.pools[pool], self._classes[pool], self._state.waitlist
        while (empty := rules.beds - len(self._occupants[pool])) > 0:
            heads = {
                name: (listing.joined, number_of(subject))
                for name in classes
                for subject, listing in islice(waitlist.queues.get(name, {}).items(), 1)
            }
            choice = next_class(rules, classes, heads, empty, waitlist.turns.get(pool))
            if choice is None:
                return
            subject = next(iter(waitlist.queues[choice.patient_class]))
            admitted = Admitted(
                unit=self._ward.unit,
                route="waitlist",
                patient_class=choice.patient_class,
                bed=self._free_bed(pool),
                by_turn=choice.by_turn,
            )
            self._agenda.emit(admitted, subject)
            self._occupy(subject, choice.patient_class, self._agenda.now)

    def _free_bed(self, pool: str) -> str:
        taken = set(self._state.wards.beds.get(self._ward.unit, {}).values())
        return next(bed for number in count(1) if (bed := f"{pool}-{number}") not in taken)

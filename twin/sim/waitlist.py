"""The simulated waitlist ward."""

from collections.abc import Mapping
from datetime import date
from itertools import count, islice, takewhile
from math import inf

from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Discharged
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY, ONE_DAY, instant, local_day
from twin.draws import number_of
from twin.model.theatre import theatre_days
from twin.model.waitlist_rules import BedChoice, beds_of, next_class, occupants_by_class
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
        self._daily = [pool for pool in ward.pools if ward.admits_daily(pool)]
        for pool in self._daily:
            agenda.start(self._theatre(pool, local_day(agenda.now, agenda.zone)))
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
        """Fill the free beds of a pool that does not wait for the next day's admissions."""
        while pool not in self._daily and (choice := self._choose(pool, {})):
            self._admit(next(iter(self._state.waitlist.queues[choice.patient_class])), choice)

    def _theatre(self, pool: str, day: date) -> Process:
        """A pool's admissions, once a day."""
        ward, rules = self._ward, self._ward.pools[pool]
        while True:
            days = theatre_days(self._state.site, rules, day, 1)
            at, ends = int(days.admits_at[0]), int(days.ends_at[0])
            day += ONE_DAY
            if at <= self._agenda.resumed_at:
                continue
            yield self._agenda.at(at, Order.ROUND, list(ward.pools).index(pool))
            cutoffs = {name: ends - ward.notice_days(name) * DAY for name in self._classes[pool]}
            for slot in range(days.operations[0, 0]):
                if not (choice := self._choose(pool, cutoffs)):
                    break
                self._admit(self._patient(choice.patient_class, cutoffs, at, slot), choice)

    def _choose(self, pool: str, cutoffs: Mapping[str, int]) -> BedChoice | None:
        """The class that is admitted next. Whoever joined at its cutoff or later lacks notice."""
        rules, classes, waitlist = self._ward.pools[pool], self._classes[pool], self._state.waitlist
        if (empty := beds_of(rules) - len(self._occupants[pool])) <= 0:
            return None
        heads = {
            name: (listing.joined, number_of(subject))
            for name in classes
            for subject, listing in islice(waitlist.queues.get(name, {}).items(), 1)
            if listing.joined < cutoffs.get(name, inf)
        }
        return next_class(self._ward, rules, classes, heads, empty, waitlist.turns.get(pool))

    def _patient(self, name: str, cutoffs: Mapping[str, int], at: int, slot: int) -> str:
        """The first of a class or, out of turn, any who has had notice."""
        pool, queue = self._ward.classes[name].pool, self._state.waitlist.queues[name]
        draws = self._draws.order[pool]
        if draws.uniform(at, 2 * slot) >= self._ward.pools[pool].out_of_turn_share:
            return next(iter(queue))
        ready = list(takewhile(lambda subject: queue[subject].joined < cutoffs[name], queue))
        return ready[int(draws.uniform(at, 2 * slot + 1) * len(ready))]

    def _admit(self, subject: str, choice: BedChoice) -> None:
        admitted = Admitted(
            unit=self._ward.unit,
            route="waitlist",
            patient_class=choice.patient_class,
            bed=self._free_bed(self._ward.classes[choice.patient_class].pool),
            by_turn=choice.by_turn,
        )
        self._agenda.emit(admitted, subject)
        self._occupy(subject, choice.patient_class, self._agenda.now)

    def _free_bed(self, pool: str) -> str:
        taken = set(self._state.wards.beds.get(self._ward.unit, {}).values())
        return next(bed for number in count(1) if (bed := f"{pool}-{number}") not in taken)

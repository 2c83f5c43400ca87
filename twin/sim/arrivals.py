"""Simulated patients on their way to a bed: the emergency department, and elective bookings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, timedelta

from bus_schemas.messages.bookings import BookingCancelled, BookingMade
from bus_schemas.messages.emergency import EmergencyArrived, EmergencyDecided, EmergencyLeft
from bus_schemas.messages.wards import Postponed
from twin.calendar import ONE_DAY, instant, local_day, local_time
from twin.model import arrivals, levers, present
from twin.model.network import ELECTIVE, EMERGENCY, HOME, NEVER
from twin.model.patients import PatientDraws, WardArrival
from twin.model.push_back import emergency_factor
from twin.sim.agenda import Agenda, Order, Process

HOME_VISITS = ""  # in place of a home, for those who are not admitted


class SimulatedArrivals:
    """Brings each patient to the moment at which they need a bed, and then calls `ask_for_bed`."""

    def __init__(
        self,
        agenda: Agenda,
        draws: PatientDraws,
        ask_for_bed: Callable[[WardArrival], None],
        first_days: Mapping[str, date] | None,
    ) -> None:
        state = agenda.state
        self._agenda, self._state, self._site, self._draws = agenda, state, state.site, draws
        self._ways, self._ask_for_bed = draws.network.ways, ask_for_bed
        self._first_days = first_days or {}
        self._had_bookings = bool(state.bookings)
        self._electives: dict[str, WardArrival] = {}  # those who will come, as they are now planned
        for visit in present.undecided(draws, state):
            agenda.start(self._decide(visit))
        for elective, withdrawn in present.booked(draws, state):
            self._expect(elective, withdrawn)
        for again in present.readmissions(draws, state):
            self.expect_readmission(again)
        today = local_day(agenda.now, agenda.zone)
        self._days_ahead = self._site.bookings.max_days + 1 if self._site.bookings else 0
        for ahead in range(self._days_ahead):
            self._list_electives(today + timedelta(ahead))
        self._begin(today)
        agenda.start(self._days(today))

    def postpone(self, unit: str, day: date, most: int) -> None:
        """Put off some of a ward's electives of that day. Nobody is postponed twice."""
        agenda, put_off = self._agenda, self._state.wards.postponed
        begins, ends = instant(day, agenda.zone), instant(day + ONE_DAY, agenda.zone)
        listed = [
            each
            for each in self._electives.values()
            if begins <= each.at < ends and each.subject not in put_off
        ]
        done = {name: flows.postponed for name, flows in self._state.census.today.items()}
        for elective in levers.to_postpone(self._draws.network, unit, listed, most, done):
            later, home = arrivals.postponed(self._draws, elective), self._ways[elective.way].home
            until = local_time(later.at, agenda.zone)
            postponed = Postponed(unit=unit, until=until, home=None if home == unit else home)
            agenda.emit(postponed, elective.subject)
            self._expect(later)

    def expect_readmission(self, again: WardArrival) -> None:
        self._agenda.start(self._come(again))

    def note_boarding(self, arrival: WardArrival) -> None:
        """Log an emergency who finds no bed, if they did not come through the department."""
        if arrival.subject not in self._state.emergency:
            self._agenda.emit(EmergencyArrived(), arrival.subject)
            self._note_decision(arrival)

    def _days(self, day: date) -> Process:
        while True:
            day += ONE_DAY
            yield self._agenda.at(instant(day, self._agenda.zone), Order.NEW_DAY)
            self._begin(day)

    def _begin(self, day: date) -> None:
        factor = emergency_factor(self._site.push_back, self._state.wards.excess)
        drawn = list(self._draws.arrivals(day, EMERGENCY, factor))
        if day >= self._first_days.get(HOME_VISITS, day):
            drawn += self._draws.home_visits(day)
        for each in self._new(day, drawn):
            self._agenda.start(self._visit(each) if self._site.emergency else self._come(each))
        self._list_electives(day + timedelta(self._days_ahead))

    def _new(self, day: date, drawn: Iterable[WardArrival]) -> Iterator[WardArrival]:
        """Those still to come. After a change of rates or seed, some may be known already."""
        state = self._state
        known = (state.wards.stays, state.wards.postponed, state.emergency, self._electives)
        for each in drawn:
            home = HOME_VISITS if each.way == HOME else self._ways[each.way].home
            is_due = each.at > self._agenda.resumed_at and day >= self._first_days.get(home, day)
            if is_due and not any(each.subject in subjects for subjects in known):
                yield each

    def _come(self, arrival: WardArrival) -> Process:
        yield self._agenda.at(arrival.at, Order.ARRIVAL, arrival.subject)
        self._ask_for_bed(arrival)

    def _visit(self, visit: WardArrival) -> Process:
        yield self._agenda.at(visit.at, Order.ARRIVAL, visit.subject)
        self._agenda.emit(EmergencyArrived(), visit.subject)
        yield from self._decide(visit)

    def _decide(self, visit: WardArrival) -> Process:
        yield self._agenda.at(arrivals.decided_at(self._draws, visit), Order.ARRIVAL, visit.subject)
        if visit.way == HOME:
            self._agenda.emit(EmergencyLeft(outcome="discharged"), visit.subject)
        else:
            self._note_decision(visit)
            self._ask_for_bed(visit)

    def _note_decision(self, visit: WardArrival) -> None:
        way = self._ways[visit.way]
        self._agenda.emit(EmergencyDecided(specialty=way.specialty, home=way.home), visit.subject)

    def _list_electives(self, day: date) -> None:
        """A site that has only now begun to book ahead books at once those who are overdue."""
        resumed_at = self._agenda.resumed_at
        for each in self._new(day, self._draws.arrivals(day, ELECTIVE)):
            if not self._site.bookings:
                self._expect(each)
            elif (booked := arrivals.booked_at(self._draws, each)) > resumed_at:
                self._agenda.start(self._book(each, booked))
            elif not (self._had_bookings or arrivals.is_withdrawn(self._draws, each)):
                self._agenda.start(self._book(each, resumed_at + 1))

    def _book(self, elective: WardArrival, at: int) -> Process:
        agenda, way = self._agenda, self._ways[elective.way]
        yield agenda.at(at, Order.ARRIVAL, elective.subject)
        planned = local_time(elective.at, agenda.zone)
        made = BookingMade(planned=planned, unit=way.ward, specialty=way.specialty)
        agenda.emit(made, elective.subject)
        self._expect(elective, arrivals.withdrawn_at(self._draws, elective, at))

    def _expect(self, elective: WardArrival, withdrawn: int = NEVER) -> None:
        if withdrawn == NEVER:
            self._electives[elective.subject] = elective
        self._agenda.start(self._await(elective, withdrawn))

    def _await(self, elective: WardArrival, withdrawn: int) -> Process:
        subject = elective.subject
        yield self._agenda.at(min(elective.at, withdrawn), Order.ARRIVAL, subject)
        if withdrawn != NEVER:
            self._agenda.emit(BookingCancelled(reason="other"), subject)
        elif self._electives.get(subject) == elective:
            del self._electives[subject]
            self._ask_for_bed(elective)

"""A log's data, and the days on which each kind of it can be trusted."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from bus_schemas.messages.envelope import Message
from bus_schemas.site import Site
from bus_schemas.site.clinic import Clinic
from twin.calendar import local_day
from twin.fit.period import FitPeriod, period_of
from twin.history import History
from twin.history.clinic import ClinicHistory, SessionName
from twin.state import State

MIN_DAYS = 14


class Data:
    """`state` is the fold of the events. `site` is what the fit starts from."""

    def __init__(
        self, events: Iterable[Message], state: State, site: Site, history: History | None = None
    ) -> None:
        self.state, self.site, self.records = state, site, history or History()
        self.attendances = ClinicHistory.of(
            events if history else self._recorded(events)
        ).attendances()
        self._zone = state.site.zone
        days = self.records.days.values()
        self.stay_days = {day.date for day in days if day.complete and day.basis == "stays"}
        self.list_days = self.stay_days if state.origin == "simulated" else self._list_days()
        self.session_days = self._session_days()

    def _recorded(self, events: Iterable[Message]) -> Iterator[Message]:
        for event in events:
            self.records.see(event)
            yield event

    def period(self, days: set[date], since: date, through: date) -> FitPeriod | None:
        """Those of the days in a range, if they are enough to tell the weekdays apart."""
        period = period_of(days, self._zone, since, through, MIN_DAYS)
        return period if period and len({day.weekday() for day in period.days}) == 7 else None

    def sessions(self, since: date, through: date) -> set[SessionName]:
        return {name for name, day in self.session_days.items() if since <= day <= through}

    @property
    def timed_clinic(self) -> Clinic | None:
        """The clinic, if the appointments were logged in its slots."""
        logged = self.state.site.clinic and self.records.appointments_lack() <= {"booking_times"}
        return self.site.clinic if logged else None

    def _list_days(self) -> set[date]:
        """The days that waitlist extracts cover, from the first outcome on.

        Of those who joined before it, an extract may have only the ones who waited longest.
        """
        ends = [each.ended for each in self.records.listings.values() if each.ended is not None]
        first = local_day(min(ends), self._zone) if ends else date.max
        return {
            day
            for done in self.records.imports
            if done.kind == "waitlist" and done.since and done.through
            for n in range((done.through - done.since).days + 1)
            if (day := done.since + timedelta(n)) >= first
        }

    def _session_days(self) -> dict[SessionName, date]:
        """The sessions in which somebody came, except on days when the feed was quiet.

        Only cancellations are known of a session that is still to come, or was called off.
        """
        zone, now = self._zone, self.state.clock
        held = {each.session for each in self.attendances if each.ending not in (None, "cancelled")}
        days = {session: local_day(session[1], zone) for session in held}
        return {
            session: day
            for session, day in days.items()
            if day < local_day(now, zone) and not self.records.was_quiet(day)
        }

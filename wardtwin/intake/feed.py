"""An extract as events in time order, so that an admission never carries its discharge."""

from collections import deque
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from bus_schemas.errors import BadInput
from bus_schemas.messages.envelope import FEED, IMPORT, Message, Payload
from bus_schemas.messages.wards import Admitted, CensusTaken, Discharged
from bus_schemas.site import Site
from bus_schemas.site.file import changed
from replay.premises import configure, require_origin
from replay.sequencer import Sequencer
from twin.calendar import ONE_DAY, instant, local_day
from twin.state import Draft
from wardtwin.home import Home
from wardtwin.intake.stays import StayRecord, read_stays

RAMP_MIN_DAYS = 14
RAMP_LEFT_SHARE = 0.01


class Feed:
    """Plays stays and midnights from the log's clock on."""

    def __init__(self, sequencer: Sequencer, stays: list[StayRecord], source: str) -> None:
        self._sequencer, self._source = sequencer, source
        state = sequencer.state
        resumes = state.clock if state.census.days or state.wards.beds else state.clock - 1
        self._zone = zone = state.site.zone
        drafts = sorted(self._drafts(stays), key=lambda draft: draft.at)
        self._drafts_due = deque(draft for draft in drafts if draft.at > resumes)
        self._day, self._last_day = local_day(state.clock, zone), local_day(drafts[-1].at, zone)
        self._complete_from = self._ramp_end(stays)
        self._complete_through = local_day(max(stay.admitted for stay in stays), zone)

    def next_at(self) -> int | None:
        if self._day > self._last_day:
            return None
        midnight = instant(self._day + ONE_DAY, self._zone)
        return min(midnight, self._drafts_due[0].at) if self._drafts_due else midnight

    def step(self) -> None:
        now = self.next_at()
        if now == instant(self._day + ONE_DAY, self._zone):
            units = self._sequencer.state.wards.occupied()
            complete = self._complete_from <= self._day <= self._complete_through
            census = CensusTaken(
                date=self._day, occupied=sum(units.values()), units=units, complete=complete
            )
            self._sequencer.record(Draft(census, now, source=self._source))
            self._day += ONE_DAY
        while self._drafts_due and self._drafts_due[0].at == now:
            self._sequencer.record(self._drafts_due.popleft())

    def take(self, message: Message) -> None:
        self._sequencer.accept(message)

    def carry_out(self, question: Message, action: Payload | None) -> None:
        """Nothing is ever carried out in a real hospital."""

    def _drafts(self, stays: list[StayRecord]) -> Iterator[Draft]:
        for stay in stays:
            admitted = Admitted(unit=stay.unit, route=stay.route)
            yield Draft(admitted, stay.admitted, stay.subject, source=self._source)
            if stay.discharged is not None:
                discharged = Discharged(unit=stay.unit)
                yield Draft(discharged, stay.discharged, stay.subject, source=self._source)

    def _ramp_end(self, stays: list[StayRecord]) -> date:
        """The first day on which hardly anybody from the extract's first week is left.

        Those admitted before the extract, whom it cannot see, are then fewer still. The rule looks
        only at the past, so cutting a feed short changes no earlier day.
        """
        first_day = local_day(min(stay.admitted for stay in stays), self._zone)
        first_week_ends = instant(first_day + timedelta(7), self._zone)
        day = first_day + timedelta(RAMP_MIN_DAYS)
        while day <= self._last_day:
            midnight = instant(day + ONE_DAY, self._zone)
            inside = [s for s in stays if s.admitted < midnight <= (s.discharged or midnight)]
            if sum(s.admitted < first_week_ends for s in inside) <= RAMP_LEFT_SHARE * len(inside):
                break
            day += ONE_DAY
        return day


def open_feed(
    home: Home, sequencer: Sequencer, path: Path, site: Site | None, timezone: str | None
) -> Feed:
    return Feed(sequencer, _prepare(home, sequencer, path, site, timezone), FEED)


def import_stays(home: Home, path: Path, site: Site | None, timezone: str | None) -> int:
    """Load an extract as history, all or nothing, and return how many stays it has."""
    with home.sequencer() as sequencer:
        stays = _prepare(home, sequencer, path, site, timezone)
        feed = Feed(sequencer, stays, IMPORT)
        while feed.next_at() is not None:
            feed.step()
        sequencer.commit()
    return len(stays)


def _prepare(
    home: Home, sequencer: Sequencer, path: Path, site: Site | None, timezone: str | None
) -> list[StayRecord]:
    require_origin(sequencer.state, "real")
    site = site or sequencer.state.site
    if timezone:
        site = changed(site, {"timezone": timezone}, "--timezone")
    stays = read_stays(path, site.zone, home.secret("pseudonym.key"), site.intake.default_unit)
    if not stays:
        raise BadInput(f"{path} has no stays")
    first_day = local_day(min(stay.admitted for stay in stays), site.zone)
    configure(sequencer, home.models, site, "real", "shadow", instant(first_day, site.zone))
    return stays

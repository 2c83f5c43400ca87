"""The simulated hospital: its units on one calendar."""

from datetime import date
from difflib import get_close_matches

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.clinic import SlotDecided, SlotOpened
from bus_schemas.messages.envelope import Message, Payload
from bus_schemas.messages.planning import HuddleCalled, OccupancyPlanned
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site import Site
from twin.calendar import ONE_DAY, instant, local_day, meetings
from twin.model.network import WardNetwork
from twin.sim.agenda import Agenda, Order, Process, Record
from twin.sim.clinic import SimulatedClinic
from twin.sim.waitlist import SimulatedWaitlist
from twin.sim.wards import SimulatedWards
from twin.state import State


def require_simulable(site: Site) -> None:
    """Raise `BadInput` if the site leaves out a figure that a simulation needs."""
    if not (site.clinic or site.waitlist or site.wards):
        raise BadInput(
            'the site has no unit to simulate: describe one, or add extends = "reference"'
        )
    network = WardNetwork(site)
    for number, name in enumerate(site.wards):
        if not network.reach[:, number].any():
            admitting = [each for each in site.groups if each in site.layout.homes]
            close = get_close_matches(site.wards[name].group or "", admitting, n=1)
            raise BadInput(
                f"wards.{name}: add its emergency or elective admissions to simulate it, "
                "or put it in a group that has some"
                + "".join(f"; did you mean the group '{each}'?" for each in close)
            )


class SimulatedHospital:
    """Plays a hospital forward from any state.

    `record` must apply each draft to `state` before it returns. A question stays open until
    `carry_out` is called for it; where the state names no agent, staff decide at once.
    """

    def __init__(self, state: State, seed: int, record: Record) -> None:
        site = state.site
        require_simulable(site)
        self._agenda = agenda = Agenda(state, seed, record)
        self._clinic = SimulatedClinic(agenda, site.clinic) if site.clinic else None
        if site.waitlist:
            SimulatedWaitlist(agenda, site.waitlist)
        self._wards = SimulatedWards(agenda) if site.wards else None
        agenda.start(midnights(agenda))
        if site.wards and site.planning.huddle_time:
            agenda.start(self._huddles(local_day(state.clock, site.zone)))

    def next_at(self) -> int:
        return self._agenda.next_at()

    def step(self) -> None:
        """Do everything that is due at `next_at()`."""
        self._agenda.step()

    def take(self, message: Message) -> None:
        raise Refusal("forbidden", "a simulated hospital takes no events from a feed")

    def carry_out(self, question: Message, action: Payload | None) -> None:
        """Act on a checked answer, or without one on the staff rule."""
        if isinstance(question.data, SlotOpened) and self._clinic:
            self._clinic.decide(question.data, action if isinstance(action, SlotDecided) else None)
        elif isinstance(question.data, CensusTaken | HuddleCalled) and self._wards:
            self._wards.follow(action if isinstance(action, OccupancyPlanned) else None)

    def _huddles(self, day: date) -> Process:
        agenda = self._agenda
        while True:
            for at in meetings(day, agenda.zone, agenda.state.site.planning.huddle_time):
                if at > agenda.resumed_at:
                    yield agenda.at(at, Order.HUDDLE)
                    agenda.emit(HuddleCalled(date=day))
            day += ONE_DAY


def midnights(agenda: Agenda) -> Process:
    """Take the census at the end of each day."""
    site, day = agenda.state.site, local_day(agenda.now, agenda.zone)
    empty = dict.fromkeys([*site.layout.units, *([site.waitlist.unit] if site.waitlist else [])], 0)
    while True:
        yield agenda.at(instant(day + ONE_DAY, agenda.zone), Order.CENSUS)
        units = empty | agenda.state.wards.occupied()
        agenda.emit(CensusTaken(date=day, occupied=sum(units.values()), units=units))
        day += ONE_DAY

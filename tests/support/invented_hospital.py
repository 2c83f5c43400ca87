"""Invented real hospitals, as the events of their patients. Times are days since `MONDAY`."""

from datetime import timedelta
from itertools import count

import numpy as np

from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.wards import Admitted, CensusTaken, Discharged, Transferred
from bus_schemas.site import Site
from tests.support.censuses import MONDAY
from twin.calendar import DAY, instant, local_time
from twin.state import Draft, State


class InventedHospital:
    def __init__(self, site=None):
        self.site, self.draw = site or Site(), np.random.default_rng(0)
        self._events, self._numbers = [], count(1)

    def at(self, day):
        return instant(MONDAY, self.site.zone) + round(day * DAY)

    def time(self, day):
        return local_time(self.at(day), self.site.zone)

    def add(self, *timeline):
        subject = f"{next(self._numbers):016x}"
        self._events += [Draft(data, self.at(day), subject) for day, data in timeline]

    def stay(self, admitted, *spells, route="emergency", specialty=None, lever=None):
        """`spells` are pairs of a unit and the days spent there."""
        units, lengths = zip(*spells, strict=True)
        moves = [Admitted(unit=units[0], route=route, specialty=specialty)]
        moves += [Transferred(unit=unit) for unit in units[1:]]
        moves.append(Discharged(unit=units[-1], lever=lever))
        self.add(*zip(admitted + np.cumsum([0, *lengths]), moves, strict=True))

    def arrivals(self, days, daily):
        return np.sort(self.draw.uniform(-10, days, round((days + 10) * daily)))

    def state(self, day):
        """The fold of all that happened before then, with a complete census from `MONDAY` on."""
        state = State()
        state.record(Draft(Configured(site=self.site, origin="real", mode="shadow"), self.at(-20)))
        midnights = [Draft(None, self.at(night)) for night in range(1, int(day) + 1)]
        happened = [each for each in self._events if each.at < self.at(day)]
        for draft in sorted(midnights + happened, key=lambda each: each.at):
            if draft.data is None:
                date, units = MONDAY + timedelta(len(state.census.days)), state.wards.occupied()
                census = CensusTaken(date=date, occupied=sum(units.values()), units=units)
                draft = draft._replace(data=census)
            state.record(draft)
        return state

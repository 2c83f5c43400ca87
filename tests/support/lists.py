"""Invented waiting lists, made day by day with none of the twin's code."""

import random
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.intake import Placed
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.site import Site
from twin.state import Draft, State

FIRST_DAY = date(2023, 1, 2)
WEEKDAYS = (4, 4, 4, 4, 4, 0, 0)


@dataclass
class Patient:
    kind: str
    joined: int
    ended: int | None = None
    admitted: bool = False
    ready: int = 0


@dataclass
class InventedList:
    """`order` is priority, first_come, targets, shares or none, which is waits drawn at random."""

    rates: dict = field(default_factory=lambda: {"soon": 0.6, "middle": 1.0, "routine": 1.45})
    operations: tuple = WEEKDAYS
    order: str = "priority"
    targets: dict = field(default_factory=lambda: {"soon": 30, "middle": 90, "routine": 180})
    notice: int = 14
    backlog: int = 150
    removals_a_day: float = 0.001
    out_of_turn: float = 0.0
    expedited: float = 0.0
    suspended: float = 0.0
    lost_days: float = 0.0
    pace_from: tuple = (0, 1.0)
    days: int = 1095

    def patients(self, seed):
        rng, everyone, waiting, owed = random.Random(seed), [], [], 0.0
        last = list(self.rates)[-1]
        spread = int(self.backlog / self.rates[last])
        for day in sorted(rng.randrange(-spread, 0) for _ in range(self.backlog)):
            waiting.append(Patient(last, day))
        everyone += waiting
        for day in range(self.days):
            for kind, rate in self.rates.items():
                spent = rng.expovariate(1)
                while spent < rate:
                    everyone.append(Patient(kind, day, ready=day + self._delay(kind, rng)))
                    waiting.append(everyone[-1])
                    spent += rng.expovariate(1)
            for each in waiting:
                if rng.random() < self.removals_a_day:
                    each.ended = day
            owed += self.operations[day % 7] * (
                self.pace_from[1] if day >= self.pace_from[0] else 1
            )
            slots, owed = int(owed) * (rng.random() >= self.lost_days), owed % 1
            ready = [each for each in waiting if each.ended is None and each.ready <= day]
            for _ in range(
                len(ready) if self.order == "none" and slots else min(slots, len(ready))
            ):
                ready.remove(chosen := self._next(ready, rng))
                chosen.ended, chosen.admitted = day, True
            waiting = [each for each in waiting if each.ended is None]
        return everyone

    def _delay(self, kind, rng):
        if self.order == "none":
            return int(self.targets[kind] * rng.lognormvariate(-0.3, 0.5))
        return self.notice + (rng.random() < self.suspended) * rng.randrange(200, 900)

    def _next(self, ready, rng):
        if (draw := rng.random()) < self.out_of_turn:
            return rng.choice(ready)
        if draw < self.out_of_turn + self.expedited:
            return ready[-1]
        if self.order == "shares":
            kind = rng.choices(list(self.rates), list(self.rates.values()))[0]
            return next((each for each in ready if each.kind == kind), ready[0])
        if self.order == "priority":
            return min(ready, key=lambda each: self.targets[each.kind])
        due = self.targets if self.order == "targets" else dict.fromkeys(self.rates, 0)
        return min(ready, key=lambda each: each.joined + due[each.kind])


def noon(day):
    return int(datetime.combine(FIRST_DAY + timedelta(day), time(12), UTC).timestamp())


def played(patients, site=None):
    """Yield the real state and the event after each step of a list that has dates only."""
    steps = [
        (each.joined, 1, n, Joined(patient_class=each.kind)) for n, each in enumerate(patients)
    ]
    for n, each in enumerate(patients):
        if each.ended is not None:
            data = (Placed if each.admitted else Left)(patient_class=each.kind)
            steps.append((each.ended, 2 * (each.ended == each.joined), n, data))
    state, steps = State(), sorted(steps, key=lambda step: step[:3])
    state.record(
        Draft(Configured(site=site or Site(), origin="real", mode="shadow"), noon(steps[0][0]))
    )
    for day, _, n, data in steps:
        yield state, state.record(Draft(data, noon(day), f"{n:016x}"))


def final_state(patients, site=None):
    *_, (state, _) = played(patients, site)
    return state

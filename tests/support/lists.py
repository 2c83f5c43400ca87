"""Invented waiting lists, made day by day with none of the twin's code."""

import random
from bisect import insort
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from math import cos, tau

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


@dataclass
class InventedList:
    """A list and its theatre.

    `order` is priority, first_come, targets, shares, or none, which is waits drawn at random.
    `out_of_turn` of all operations go to anybody, `shuffled` to anybody of the class whose turn it
    is, and `expedited` to the latest to be ready. `pace_from` is a day and the factor on theatre
    time from then on, which also wanders by `drift` of itself. Arrivals grow by `growth` a year,
    and swing by `season`. The theatre is shut in the `closed` weeks of each year.
    """

    rates: dict = field(default_factory=lambda: {"soon": 0.6, "middle": 1.0, "routine": 1.45})
    operations: tuple = WEEKDAYS
    order: str = "priority"
    targets: dict = field(default_factory=lambda: {"soon": 30, "middle": 90, "routine": 180})
    notice: int = 14
    backlog: int = 150
    removals_a_day: float = 0.001
    out_of_turn: float = 0.0
    shuffled: float = 0.0
    expedited: float = 0.0
    suspended: float = 0.0
    lost_days: float = 0.0
    cancelled: float = 0.0
    pace_from: tuple = (0, 1.0)
    drift: float = 0.0
    growth: float = 0.0
    season: float = 0.0
    closed: tuple = ()
    days: int = 1095

    def patients(self, seed, extra_from=(0, 0)):
        """Everybody who joins. `extra_from` is a day, and further operations a week from then."""
        arrivals, theatre, rng = (random.Random(f"{seed} {use}") for use in range(3))
        everyone, becoming_ready, leaving = [], defaultdict(list), defaultdict(list)
        for kind, day in self._joinings(arrivals):
            everyone.append(each := Patient(kind, day))
            becoming_ready[max(0, day + self._delay(kind, arrivals))].append(each)
            patience = arrivals.expovariate(self.removals_a_day or 1e-9)
            leaving[max(0, day) + int(patience)].append(each)
        ready = {kind: [] for kind in self.rates}
        for day, slots in enumerate(self._slots(theatre, extra_from)):
            for each in leaving[day]:
                each.ended = day if each.ended is None else each.ended
            for each in becoming_ready[day]:
                insort(ready[each.kind], each, key=lambda other: other.joined)
            ready = {kind: [p for p in own if p.ended is None] for kind, own in ready.items()}
            waiting = sum(map(len, ready.values()))
            for _ in range(waiting if self.order == "none" and slots else min(slots, waiting)):
                chosen = self._take({kind: own for kind, own in ready.items() if own}, rng)
                chosen.ended, chosen.admitted = day, True
        return everyone

    def _joinings(self, rng):
        last = list(self.rates)[-1]
        spread = int(self.backlog / self.rates[last])
        for day in sorted(rng.randrange(-spread, 0) for _ in range(self.backlog)):
            yield last, day
        for day in range(self.days):
            busy = (1 + self.growth * day / 365) * (1 + self.season * cos(tau * day / 365))
            for kind, rate in self.rates.items():
                spent = rng.expovariate(1)
                while spent < rate * busy:
                    yield kind, day
                    spent += rng.expovariate(1)

    def _slots(self, rng, extra_from):
        owed, wander = 0.0, 0.0
        for day in range(self.days):
            wander = 0.995 * wander + rng.gauss(0, 0.1 * self.drift)
            pace = (1 + wander) * (self.pace_from[1] if day >= self.pace_from[0] else 1)
            pace += extra_from[1] / sum(self.operations) * (day >= extra_from[0])
            owed += self.operations[day % 7] * pace
            slots, owed = int(owed), owed % 1
            is_shut = (FIRST_DAY + timedelta(day)).isocalendar().week in self.closed
            is_lost, own = rng.random() < self.lost_days, random.Random(rng.random())
            yield (
                0
                if is_shut or is_lost
                else sum(own.random() >= self.cancelled for _ in range(slots))
            )

    def _delay(self, kind, rng):
        if self.order == "none":
            return int(self.targets[kind] * rng.lognormvariate(-0.3, 0.5))
        return self.notice + (rng.random() < self.suspended) * rng.randrange(200, 900)

    def _take(self, ready, rng):
        if (draw := rng.random()) < self.out_of_turn:
            (queue,) = rng.choices(list(ready.values()), list(map(len, ready.values())))
            return queue.pop(rng.randrange(len(queue)))
        if draw < self.out_of_turn + self.expedited:
            return max(ready.values(), key=lambda queue: queue[-1].joined).pop()
        if self.order == "shares":
            (kind,) = rng.choices(list(ready), [self.rates[kind] for kind in ready])
        elif self.order == "priority":
            kind = min(ready, key=self.targets.get)
        else:
            due = self.targets if self.order == "targets" else dict.fromkeys(ready, 0)
            kind = min(ready, key=lambda kind: (ready[kind][0].joined + due[kind], rng.random()))
        return ready[kind].pop(rng.randrange(len(ready[kind])) * (rng.random() < self.shuffled))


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

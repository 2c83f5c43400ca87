"""SimPy's event queue, with a stated order for what happens at one instant."""

from collections.abc import Callable, Generator
from enum import IntEnum
from typing import cast

import simpy
from simpy.events import EventPriority

from bus_schemas.messages.envelope import Message, Payload
from twin.draws import number_of
from twin.state import Draft, State

Process = Generator[simpy.Event, None, None]
Record = Callable[[Draft], Message]


class Order(IntEnum):
    """The order of events at one instant. Within one kind they go by their tie-breaker.

    So the census counts a day's last second but not the next day's first, and a bed that is freed
    at a patient's deadline is still in time.
    """

    CENSUS = 1
    NEW_DAY = 2
    DISCHARGE = 3
    ROUND = 4
    DEADLINE = 5
    ARRIVAL = 6
    SLOT = 7
    HUDDLE = 8  # answers are settled in order, and no slot should wait for a forecast


class _Moment(simpy.Event):
    """A timeout with a priority. SimPy's own break ties by age, which a restart would change."""

    def __init__(self, env: simpy.Environment, delay: int, priority: int) -> None:
        super().__init__(env)
        self._ok, self._value = True, None
        env.schedule(self, EventPriority(priority), delay)


class Agenda:
    """What the units of one simulated hospital share: the clock, the state and the log.

    Processes keep nothing that the state and the seed do not give, so they can be started again
    after any instant. `state.clock` is the last instant that is over.
    """

    def __init__(self, state: State, seed: int, record: Record) -> None:
        self.state, self.seed, self._record = state, seed, record
        self.zone = state.site.zone
        self.resumed_at = state.clock
        self._env = simpy.Environment(state.clock)

    @property
    def now(self) -> int:
        return cast(int, self._env.now)

    def start(self, process: Process) -> None:
        self._env.process(process)

    def at(self, when: int, order: Order, tie: str | int = 0) -> simpy.Event:
        """The event for a process to wait on. `tie` is a subject or a small number."""
        rank = number_of(tie) if isinstance(tie, str) else tie
        return _Moment(self._env, when - self.now, (order + 1) << 64 | rank)

    def emit(self, data: Payload, subject: str | None = None) -> Message:
        """Log an event now. The state has taken it in when this returns."""
        return self._record(Draft(data, self.now, subject))

    def next_at(self) -> int:
        """The next instant at which a process wakes."""
        self.run_through(self.now)  # lets new processes reach their first wait
        return cast(int, self._env.peek())

    def step(self) -> None:
        """Run everything that is due at the next instant."""
        self.run_through(self.next_at())

    def run_through(self, when: int) -> None:
        """Run everything that is due by an instant."""
        while self._env.peek() <= when:
            self._env.step()

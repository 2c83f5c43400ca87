"""Prometheus metrics. Labels take few values, and never a patient's."""

import time
from collections.abc import Iterator, Sequence
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric
from prometheus_client.registry import Collector

from bus_schemas.messages.actions import Lapsed, Outcome, Settled
from bus_schemas.messages.clinic import Closed, Tally
from bus_schemas.messages.envelope import FEED
from replay.log import Entry
from replay.ports import Watcher
from twin.state import State
from wardtwin.bus.address import ACCOUNTS
from wardtwin.dashboard.gauges import gauges_of, single
from wardtwin.intake.spool import Spool

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 5)
SILENCE_SECONDS = 10.0


class Pulse:
    """When the twin last showed progress. An open socket shows none."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._last = 0.0

    def beat(self, at: float | None = None) -> None:
        """`at` is on the monotonic clock, and 0 means never."""
        self._last = time.monotonic() if at is None else at

    def age_seconds(self) -> float:
        return time.monotonic() - (self._last or self._began)

    def alive(self) -> bool:
        return self._last > 0 and self.age_seconds() < SILENCE_SECONDS


class TwinMetrics(Watcher, Collector):
    """Counts as events commit. The gauges are read at each heartbeat, off a decision's path."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="wardtwin", registry=registry)

        self._events = counter("events", "Events committed to the log.", "type")
        self._actions = counter("actions", "Actions by the twin's verdict.", "agent", "outcome")
        self._fallbacks = counter("fallbacks", "Questions left to the staff rule.", "agent")
        self._refusals = counter("refusals", "Messages refused.", "sender", "code")
        self._visits = counter("clinic_visits", "Visits in closed sessions.", "kind")
        self._waits = counter("clinic_wait_seconds", "Waits before those visits.", "kind")
        self._turned_away = counter("clinic_turned_away", "Requests refused in closed sessions.")
        self._settling = Histogram(
            "wardtwin_settlement_seconds",
            "Time from publishing a question to settling its answer.",
            ["agent"],
            buckets=SECONDS,
            registry=registry,
        )
        self.pulse = Pulse()
        self._gauges: Sequence[Metric] = ()
        self._fed_at: float | None = None
        self._seq = -1
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._gauges
        yield single("loop_age_seconds", "Since the twin made progress.", self.pulse.age_seconds())
        yield single(
            "feed_age_seconds",
            "Since the live feed's last message or, without one, the last event.",
            self._fed_at and time.time() - self._fed_at,
        )

    def beat(self, state: State) -> None:
        self.pulse.beat()
        if state.seq == self._seq:
            return
        self._seq, self._gauges = state.seq, gauges_of(state)
        self._fed_at = self._fed_at or state.feed.quiet_since or time.time()
        for agent in state.agents:  # Prometheus sees no rise in a series that begins at 1
            self._fallbacks.labels(agent)
            for outcome in get_args(Outcome):
                self._actions.labels(agent, outcome)

    def committed(self, entries: Sequence[Entry], state: State) -> None:
        for event, _, received in entries:
            self._events.labels(event.type).inc()
            if event.source == FEED or not state.feed.live:
                self._fed_at = received
            if isinstance(event.data, Settled):
                self._actions.labels(event.data.agent, event.data.outcome).inc()
            elif isinstance(event.data, Lapsed):
                self._fallbacks.labels(event.data.agent).inc()
            elif isinstance(event.data, Closed) and state.site.clinic:
                self._closed(event.data.tally, 60 * state.site.clinic.slot_minutes)

    def refused(self, sender: str, code: str, reason: str) -> None:
        self._refusals.labels(sender if sender in ACCOUNTS else "other", code).inc()

    def answered(self, agent: str, seconds: float) -> None:
        self._settling.labels(agent).observe(seconds)

    def _closed(self, tally: Tally, slot_seconds: int) -> None:
        self._visits.labels("booked").inc(tally.booked_visits + tally.booked_overtime)
        self._visits.labels("walk_in").inc(tally.walk_in_visits + tally.walk_in_overtime)
        self._waits.labels("booked").inc(tally.booked_wait * slot_seconds)
        self._waits.labels("walk_in").inc(tally.walk_in_wait * slot_seconds)
        self._turned_away.inc(tally.turned_away)


def watch_spool(spool: Spool, registry: CollectorRegistry) -> None:
    meaning = "HL7 messages that were acknowledged, and wait for the twin."
    Gauge("wardtwin_hl7_spooled_messages", meaning, registry=registry).set_function(spool.count)


class AgentMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._deciding = Histogram(
            "wardtwin_decision_seconds",
            "Time that an agent takes to decide.",
            ["agent"],
            buckets=SECONDS,
            registry=registry,
        )
        self._failures = Counter(
            "wardtwin_agent_failures",
            "Decisions that raised an error.",
            ["agent"],
            registry=registry,
        )
        self._lag = Gauge(
            "wardtwin_consumer_lag_events",
            "Events that a consumer has yet to fold.",
            ["consumer"],
            registry=registry,
        )
        self._silence = Gauge(
            "wardtwin_consumer_silence_seconds",
            "Since a consumer took in a heartbeat. It grows while the consumer hangs.",
            ["consumer"],
            registry=registry,
        )
        self._pulses: dict[str, Pulse] = {}

    def ready(self) -> bool:
        return bool(self._pulses) and all(pulse.alive() for pulse in self._pulses.values())

    def decided(self, agent: str, seconds: float) -> None:
        self._deciding.labels(agent).observe(seconds)

    def failed(self, agent: str) -> None:
        self._failures.labels(agent).inc()

    def followed(self, consumer: str, lag: int, heard_at: float) -> None:
        if consumer not in self._pulses:
            self._pulses[consumer] = Pulse()
            self._silence.labels(consumer).set_function(self._pulses[consumer].age_seconds)
            self._failures.labels(consumer)
        self._pulses[consumer].beat(heard_at)
        self._lag.labels(consumer).set(lag)

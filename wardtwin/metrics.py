"""Prometheus metrics. Labels take few values, and never a patient's."""

from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from bus_schemas.messages.actions import Lapsed, Settled
from replay.log import Entry
from replay.ports import Watcher
from twin.state import State
from wardtwin.bus.address import ACCOUNTS

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 5)


class TwinMetrics(Watcher):
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="wardtwin", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, namespace="wardtwin", registry=registry)

        self._events = counter("events", "Events committed to the log.", "type")
        self._actions = counter("actions", "Actions by the twin's verdict.", "agent", "outcome")
        self._fallbacks = counter("fallbacks", "Questions left to the staff rule.", "agent")
        self._refusals = counter("refusals", "Messages refused.", "sender", "code")
        self._seq = gauge("log_seq", "The number of the newest event.")
        self._occupied = gauge("beds_occupied", "Patients in a bed.", "unit")
        self._listed = gauge("waitlist_patients", "Patients on the waitlist.", "patient_class")
        self._settling = Histogram(
            "wardtwin_settlement_seconds",
            "Time from publishing a question to settling its answer.",
            ["agent"],
            buckets=SECONDS,
            registry=registry,
        )

    def committed(self, entries: Sequence[Entry], state: State) -> None:
        for event, _, _ in entries:
            self._events.labels(event.type).inc()
            if isinstance(event.data, Settled):
                self._actions.labels(event.data.agent, event.data.outcome).inc()
            elif isinstance(event.data, Lapsed):
                self._fallbacks.labels(event.data.agent).inc()
        self._seq.set(state.seq)
        for unit, occupied in state.wards.occupied().items():
            self._occupied.labels(unit).set(occupied)
        for patient_class, queue in state.waitlist.queues.items():
            self._listed.labels(patient_class).set(len(queue))

    def refused(self, sender: str, code: str, reason: str) -> None:
        self._refusals.labels(sender if sender in ACCOUNTS else "other", code).inc()

    def answered(self, agent: str, seconds: float) -> None:
        self._settling.labels(agent).observe(seconds)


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

    def decided(self, agent: str, seconds: float) -> None:
        self._deciding.labels(agent).observe(seconds)

    def failed(self, agent: str) -> None:
        self._failures.labels(agent).inc()

    def followed(self, consumer: str, lag: int) -> None:
        self._lag.labels(consumer).set(lag)

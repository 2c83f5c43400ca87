"""An agent on the bus."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from agents.models import ModelStore
from agents.roster import policy
from bus_schemas.messages.configuration import Setup
from bus_schemas.messages.envelope import Message
from bus_schemas.site.agents import Player, Role
from replay.respond import parts, respond
from twin.state import State
from wardtwin.bus.subscriber import Subscriber
from wardtwin.services.metrics import AgentMetrics

log = logging.getLogger(__name__)


class AgentService:
    """Folds the site's events, and answers the questions for its role, or as the challenger."""

    def __init__(
        self, role: Player, subscriber: Subscriber, models: ModelStore, metrics: AgentMetrics
    ) -> None:
        self._role, self._subscriber = role, subscriber
        self._models, self._metrics = models, metrics
        self._warm: dict[Role, Setup] = {}

    def warm_up(self, state: State) -> None:
        """Load the policy and its model ahead of the first deadline."""
        for role, setup in parts(self._role, state).items():
            if self._warm.get(role) == setup:
                continue
            self._warm[role] = setup
            if setup.model:
                self._models.load(setup.model)
            if warm_up := policy(role, setup.policy).warm_up:
                warm_up()

    def run(self, stop: Event) -> None:
        subscriber = self._subscriber
        while not stop.is_set():
            for event in subscriber.poll(0.1):
                assert subscriber.state and subscriber.head and event.seq
                is_open = event.id in subscriber.state.questions.open
                if is_open and event.seq > subscriber.head.answered_through:
                    self._answer(subscriber.state, event)
            if subscriber.state and not subscriber.lag:
                with self._surviving("to load its policy"):
                    self.warm_up(subscriber.state)
            for refusal in subscriber.refusals:
                log.warning("the twin refused the %s agent: %s", self._role, refusal.reason)
            self._metrics.followed(self._role, subscriber.lag, subscriber.heard_at)

    def _answer(self, state: State, event: Message) -> None:
        began = time.perf_counter()
        with self._surviving(f"on event {event.seq}"):
            if action := respond(self._role, state, event, self._models):
                self._metrics.decided(self._role, time.perf_counter() - began)
                self._subscriber.send(action)

    @contextmanager
    def _surviving(self, attempt: str) -> Iterator[None]:
        try:
            yield
        except Exception:  # one bad decision must not cost the next
            log.exception("the %s agent failed %s", self._role, attempt)
            self._metrics.failed(self._role)

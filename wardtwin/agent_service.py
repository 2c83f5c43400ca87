"""An agent on the bus."""

import logging
import time
from threading import Event

from agents.models import ModelStore
from agents.roster import policy
from bus_schemas.messages.envelope import Message
from bus_schemas.site.agents import Role
from replay.respond import respond
from twin.state import State
from wardtwin.bus.subscriber import Subscriber
from wardtwin.metrics import AgentMetrics

log = logging.getLogger(__name__)


class AgentService:
    """Folds the site's events, and answers the questions for its role."""

    def __init__(
        self, role: Role, subscriber: Subscriber, models: ModelStore, metrics: AgentMetrics
    ) -> None:
        self._role, self._subscriber = role, subscriber
        self._models, self._metrics = models, metrics

    def warm_up(self, state: State) -> None:
        """Load the policy and its model ahead of the first deadline."""
        if setup := state.agents.get(self._role):
            if setup.model:
                self._models.load(setup.model)
            if warm_up := policy(self._role, setup.policy).warm_up:
                warm_up()

    def run(self, stop: Event) -> None:
        subscriber = self._subscriber
        while not stop.is_set():
            for event in subscriber.poll(0.1):
                assert subscriber.state and subscriber.head and event.seq
                if event.seq > subscriber.head.answered_through:
                    self._answer(subscriber.state, event)
            for refusal in subscriber.refusals:
                log.warning("the twin refused the %s agent: %s", self._role, refusal.reason)
            self._metrics.followed(self._role, subscriber.lag)

    def _answer(self, state: State, event: Message) -> None:
        began = time.perf_counter()
        try:
            action = respond(self._role, state, event, self._models)
        except Exception:  # one bad decision must not cost the next
            log.exception("the %s agent failed on event %s", self._role, event.seq)
            self._metrics.failed(self._role)
            return
        if action:
            self._metrics.decided(self._role, time.perf_counter() - began)
            self._subscriber.send(action)

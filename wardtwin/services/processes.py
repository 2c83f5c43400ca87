"""The services on the bus: all in one process, or one in each."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event, Thread
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.agents import Player
from bus_schemas.site.file import reference_site
from replay.ports import Watcher
from replay.respond import players
from replay.runner import Pace, Runner
from twin.state import State
from wardtwin.bus.address import login, own_login
from wardtwin.bus.embedded import embedded_broker
from wardtwin.bus.subscriber import subscribe
from wardtwin.bus.wire import MqttWire, mqtt_wire, require_no_other_twin
from wardtwin.dashboard.process import page_apart
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.spool import Spool, SpoolReader
from wardtwin.network.access import Access
from wardtwin.network.ports import LOOPBACK
from wardtwin.network.web import web_server
from wardtwin.services.agent import AgentService
from wardtwin.services.metrics import AgentMetrics, TwinMetrics, watch_spool
from wardtwin.services.runs import Run, jobs

if TYPE_CHECKING:
    from wardtwin.services.hl7.mllp import MllpOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Network:
    """`broker` is a URL; without one, the embedded broker is used. Port 0 picks a free one."""

    broker: str | None = None
    broker_port: int = 0
    port: int = 0
    host: str = LOOPBACK
    hl7: "MllpOptions | None" = None


@dataclass(frozen=True)
class Started:
    """Where a service can be found, once it is up."""

    web_url: str
    broker: str
    site: str
    state: State | None = None
    page: str | None = None
    hl7: str | None = None


@dataclass(frozen=True)
class Controls:
    """How a caller watches and stops a service."""

    stop: Event = field(default_factory=Event)
    on_start: Callable[[Started], object] = bool
    watchers: Sequence[Watcher] = ()
    progress: Progress = quietly


def up(home: Home, run: Run, pace: Pace, network: Network, controls: Controls) -> State:
    """Run the broker, the twin and the agents until the run ends or is stopped."""
    return _twin(home, run, pace, network, controls, alone=False)


def serve_twin(home: Home, run: Run, pace: Pace, network: Network, controls: Controls) -> State:
    """Run the twin alone, on a broker that is already up."""
    return _twin(home, run, pace, network, controls, alone=True)


def serve_agent(
    home: Home, role: Player, site: Site | None, network: Network, controls: Controls
) -> None:
    """Run one agent until it is stopped. It reads the log's models from `home`."""
    registry, account = CollectorRegistry(), login(network.broker, home, role)
    state = home.state()
    name = (site or (state.site if state.seq else reference_site())).name
    metrics, access = AgentMetrics(registry), Access.on(network.host, home)
    with (
        web_server(registry, network.port, access, metrics.ready) as url,
        subscribe(account, name, role) as subscriber,
    ):
        service = AgentService(role, subscriber, home.models, metrics)
        service.warm_up(state)
        controls.on_start(Started(url, account.place, name))
        service.run(controls.stop)


def _twin(
    home: Home, run: Run, pace: Pace, network: Network, controls: Controls, *, alone: bool
) -> State:
    registry, access = CollectorRegistry(), Access.on(network.host, home)
    metrics, serve = TwinMetrics(registry), web_server if alone else partial(page_apart, home)
    wire: MqttWire | None = None

    def ready() -> bool:
        return metrics.pulse.alive() and wire is not None and wire.ready()

    with ExitStack() as stack:
        sequencer = stack.enter_context(home.sequencer())
        if network.hl7 or run.live_feed:
            pseudonyms_of(home)  # refuses a key that is missing, or is not the log's
        web_url = stack.enter_context(serve(registry, network.port, access, ready))
        broker, embedded = network.broker, network.broker is None and not alone
        if embedded:
            broker = stack.enter_context(embedded_broker(home, network.broker_port))
        if run.follows_live(sequencer.state):
            pace = replace(pace, speed=1.0, real_time=True)
        world = run.world(home, sequencer, controls.progress)
        state, account = sequencer.state, login(broker, home, "twin")
        if not embedded:
            require_no_other_twin(account, state.site.name, sequencer.log.id)
        wire = stack.enter_context(mqtt_wire(account, state.site.name))
        address = None if alone else access.page_address(web_url, home)
        hl7, spool = None, stack.enter_context(Spool(home))
        if network.hl7 and not alone:  # or messages would pile up in the spool while they load
            _start_agents(stack, home, broker, state, AgentMetrics(registry))
        if network.hl7:
            from wardtwin.services.hl7.handover import deliverer
            from wardtwin.services.hl7.listener import hl7_listener

            deliver = deliverer(home, spool, wire.ask)
            watch_spool(spool, registry)
            hl7 = stack.enter_context(
                hl7_listener(home, lambda: state.site, deliver, registry, network.hl7)
            )
        controls.on_start(Started(web_url, account.place, state.site.name, state, address, hl7))
        if not (network.hl7 or alone):
            _start_agents(stack, home, broker, state, AgentMetrics(registry))
        watchers = [metrics, *controls.watchers]
        work = jobs(home, sequencer)
        if run.follows_live(state):
            work.append(SpoolReader(spool, world, watchers))
        runner = Runner(sequencer, world, wire, time, pace, watchers, controls.stop.is_set, work)
        runner.run(run.until(state))
        return state


def _start_agents(
    stack: ExitStack, home: Home, broker: str | None, state: State, metrics: AgentMetrics
) -> None:
    """Give each agent a connection and a thread. One that hangs is left behind at the end.

    A name in the broker's URL or in the environment is the twin's. An agent uses it only where the
    broker does not admit the agent's own account.
    """
    done = Event()
    for role in players(state):
        given, own = login(broker, home, role), own_login(broker, home, role)
        try:
            subscriber = stack.enter_context(subscribe(own, state.site.name, role))
        except BadInput:
            if given == own:
                raise
            log.warning("the broker has no account for the %s, which shares the twin's", role)
            subscriber = stack.enter_context(subscribe(given, state.site.name, role))
        service = AgentService(role, subscriber, home.models, metrics)
        service.warm_up(state)
        thread = Thread(target=service.run, args=(done,), name=role, daemon=True)
        thread.start()
        stack.callback(thread.join, 2)
        stack.callback(done.set)

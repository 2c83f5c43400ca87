"""The listener as a service of its own, beside a twin in another process."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from threading import Event

from prometheus_client import CollectorRegistry

from bus_schemas.site import Site
from wardtwin.home import Home
from wardtwin.intake.readers.hl7.facts import Hl7Fact
from wardtwin.network.access import Access
from wardtwin.network.web import web_server
from wardtwin.services.hl7.handover import Deliver, handover
from wardtwin.services.hl7.listener import hl7_listener
from wardtwin.services.hl7.mllp import MllpOptions
from wardtwin.services.processes import Network

UNREADY_SECONDS = 120  # it must pass by itself, since nothing may be sent to what is not ready


class Health:
    """Not ready after the twin has left a message uncommitted, until it commits another."""

    def __init__(self) -> None:
        self._ready_at = 0.0

    def ready(self) -> bool:
        return time.monotonic() >= self._ready_at

    def watch(self, deliver: Deliver, facts: Sequence[Hl7Fact]) -> None:
        try:
            deliver(facts)
        except TimeoutError:
            self._ready_at = time.monotonic() + UNREADY_SECONDS
            raise
        self._ready_at = 0.0


def serve_hl7(
    home: Home,
    site: Site | None,
    network: Network,
    options: MllpOptions,
    stop: Event,
    say: Callable[[str], object],
) -> None:
    """Listen until stopped. Without a site it waits for the log's, whose time zone it needs."""
    if not (site := site or _logged_site(home)):
        say(f"Waiting for a twin to begin the log in {home.path}.")
    while not (site := site or _logged_site(home)):
        if stop.wait(0.5):
            return
    health = Health()
    registry, access = CollectorRegistry(), Access.on(network.host, home)
    with (
        handover(home, network.broker, site.name) as deliver,
        hl7_listener(home, site, partial(health.watch, deliver), registry, options) as address,
        web_server(registry, network.port, access, health.ready) as url,
    ):
        say(f"HL7:     {address}, times in {site.timezone}\nMetrics: {url}/metrics\nCtrl-C stops.")
        stop.wait()


def _logged_site(home: Home) -> Site | None:
    state = home.state()
    return state.site if state.seq else None

"""The listener as a service of its own, beside a twin in another process."""

from collections.abc import Callable
from threading import Event

from prometheus_client import CollectorRegistry

from bus_schemas.site import Site
from wardtwin.access import Access
from wardtwin.home import Home
from wardtwin.intake.handover import handover
from wardtwin.readers.hl7.listener import hl7_listener
from wardtwin.readers.hl7.mllp import MllpOptions
from wardtwin.services import Network
from wardtwin.web import web_server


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
    registry, access = CollectorRegistry(), Access.on(network.host, home)
    with (
        handover(home, network.broker, site.name) as deliver,
        hl7_listener(home, site, deliver, registry, options) as address,
        web_server(registry, network.port, access, lambda: True) as url,
    ):
        say(f"HL7:     {address}, times in {site.timezone}\nMetrics: {url}/metrics\nCtrl-C stops.")
        stop.wait()


def _logged_site(home: Home) -> Site | None:
    state = home.state()
    return state.site if state.seq else None

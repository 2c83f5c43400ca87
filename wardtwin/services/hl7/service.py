"""The listener as a service of its own, beside a twin in another process."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from threading import Event

from prometheus_client import CollectorRegistry

from bus_schemas.errors import BadInput, Refusal, WardtwinError
from bus_schemas.site import Site
from wardtwin.home import Home
from wardtwin.intake.readers.hl7.facts import Hl7Fact
from wardtwin.intake.spool import Spool
from wardtwin.network.access import Access
from wardtwin.network.web import web_server
from wardtwin.services.hl7.handover import Deliver, handover
from wardtwin.services.hl7.listener import hl7_listener
from wardtwin.services.hl7.mllp import MllpOptions
from wardtwin.services.metrics import watch_spool
from wardtwin.services.processes import Network

UNREADY_SECONDS = 120  # it must pass by itself, since nothing may be sent to what is not ready


class Health:
    """Not ready after a message could not be stored, until another has been."""

    def __init__(self) -> None:
        self._ready_at = 0.0

    def ready(self) -> bool:
        return time.monotonic() >= self._ready_at

    def watch(self, deliver: Deliver, facts: Sequence[Hl7Fact]) -> None:
        try:
            deliver(facts)
        except Refusal:
            raise
        except WardtwinError:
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
    """Listen until stopped, once a twin has begun the log, whose time zone it needs.

    It follows the log's settings, unless `site` gives others for reading messages.
    """
    if not (current := _site_for(home, site)):
        say(f"Waiting for a twin to begin the log in {home.path}.")
    while not current:
        if stop.wait(0.5):
            return
        current = _site_for(home, site)
    health, settings = Health(), current
    registry, access = CollectorRegistry(), Access.on(network.host, home)
    with (
        Spool(home) as spool,
        handover(home, spool, network.broker, settings.name) as deliver,
        hl7_listener(
            home, lambda: settings, partial(health.watch, deliver), registry, options
        ) as address,
        web_server(registry, network.port, access, health.ready) as url,
    ):
        watch_spool(spool, registry)
        say(f"HL7:     {address}, times in {settings.timezone}")
        say(f"Metrics: {url}/metrics\nCtrl-C stops.")
        while not stop.wait(1):
            settings = _site_for(home, site) or settings


def _site_for(home: Home, given: Site | None) -> Site | None:
    """The settings to read messages by, or `None` until a twin has begun the log."""
    if not home.log_path.exists():
        return None
    with home.log() as log:
        logged = log.configuration()
    if logged is None:
        return None
    if logged.origin != "real":
        raise BadInput(f"{home.path} holds a simulated hospital, which takes no HL7 feed")
    for key in ("name", "timezone") if given else ():
        if (theirs := getattr(logged.site, key)) != getattr(given, key):
            raise BadInput(
                f"--site has the {key} {getattr(given, key)}, and the log has {theirs}: "
                "make them agree, or leave out --site"
            )
    return given or logged.site

"""The dashboard as a service of its own."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from threading import Event

from prometheus_client import CollectorRegistry
from pydantic import ValidationError

from bus_schemas.errors import WardtwinError
from bus_schemas.messages.envelope import TOLERANT
from bus_schemas.replies import Head
from bus_schemas.topics import Topics
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.dashboard.page import Dashboard
from wardtwin.home import Home
from wardtwin.network.access import Access
from wardtwin.network.web import web_server
from wardtwin.services.metrics import Pulse


def serve_dashboard(
    home: Home,
    access: Access,
    port: int,
    broker: str | None,
    on_start: Callable[[str], object],
    stop: Event,
) -> None:
    """Serve the page from the log. With a broker, the page also knows whether the twin runs."""
    registry, pulse = CollectorRegistry(), Pulse()
    board = Dashboard(home, registry, pulse.alive if broker else lambda: None)

    with ExitStack() as stack:
        if broker:
            link = stack.enter_context(Link(login(broker, home, "dashboard"), [Topics("+").head]))
        url = stack.enter_context(
            web_server(registry, port, access, lambda: bool(_log_id(home)), board)
        )
        on_start(url)
        while not stop.wait(1):
            if broker and _log_id(home) in _logs_heard(link):
                pulse.beat()


def _log_id(home: Home) -> str | None:
    try:
        with home.log() as log:
            return log.id
    except WardtwinError:
        return None


def _logs_heard(link: Link) -> set[str]:
    logs = set()
    for _, content in link.receive(0):
        with suppress(ValidationError):
            logs.add(Head.model_validate_json(content, **TOLERANT).log)
    return logs

"""The HTTP server of a service."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from threading import Thread
from typing import Protocol

import uvicorn
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from bus_schemas.errors import WardtwinError
from wardtwin.home import Home
from wardtwin.network.access import WEB_TOKEN, Access, Gate
from wardtwin.network.ports import LOOPBACK, listen

MAX_CONNECTIONS = 1000


class WebApp(Protocol):
    @property
    def app(self) -> ASGIApp: ...

    def close(self) -> None:
        """End the open streams, so that the server can stop."""


@contextmanager
def web_server(
    registry: CollectorRegistry,
    port: int,
    access: Access,
    ready: Callable[[], bool],
    page: WebApp | None = None,
) -> Iterator[str]:
    """Serve `/metrics`, the health checks and any page on a thread, and yield the URL."""
    with (
        listen(access.host, port, "--port") as listener,
        serving(listener, lambda: generate_latest(registry), access, ready, page),
    ):
        yield url_of(listener)


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()
    return f"http://{LOOPBACK if host == '0.0.0.0' else host}:{port}"


@contextmanager
def serving(
    listener: socket.socket,
    exposition: Callable[[], bytes],
    access: Access,
    ready: Callable[[], bool],
    page: WebApp | None,
) -> Iterator[None]:
    def metrics(_: object) -> Response:
        return Response(exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def readiness(_: object) -> Response:
        return PlainTextResponse("ready\n") if ready() else PlainTextResponse("not ready\n", 503)

    routes = [
        Route("/metrics", metrics),
        Route("/healthz", PlainTextResponse("alive\n")),
        Route("/readyz", readiness),
        *([Mount("", page.app)] if page else []),
    ]
    config = uvicorn.Config(
        Gate(Router(routes), access.token),
        lifespan="off",
        ws="none",
        log_level="error",
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=75,  # the default of 5 s would close just as a page asks again
        timeout_graceful_shutdown=1,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_a_fault)
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener.dup()],), name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        if page:
            page.close()
        server.should_exit = True
        thread.join()


def _is_a_fault(record: logging.LogRecord) -> bool:
    """Stopping without waiting for a slow browser is none."""
    return "graceful shutdown" not in record.getMessage()


def require_ready(home: Home, port: int) -> None:
    """Ask `/readyz` of the service of `home` on this machine."""
    headers = {"Authorization": f"Bearer {home.secret(WEB_TOKEN)}"}
    try:
        with closing(HTTPConnection(LOOPBACK, port, timeout=5)) as connection:
            connection.request("GET", "/readyz", headers=headers)
            status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        raise WardtwinError(f"no service answers on port {port}: {error}") from None
    if status != 200:
        raise WardtwinError(f"the service on port {port} is not ready (HTTP {status})")

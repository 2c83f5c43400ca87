"""The page of `up`, in a process of its own.

Within the twin's process, its work would hold Python's lock while decisions wait.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest

from wardtwin.home import Home
from wardtwin.network.access import Access
from wardtwin.network.ports import listen
from wardtwin.network.web import serving, url_of

NICENESS = 10
STOP_SECONDS = 5
YOUNG_OBJECTS = 50_000


@contextmanager
def page_apart(
    home: Home, registry: CollectorRegistry, port: int, access: Access, alive: Callable[[], bool]
) -> Iterator[str]:
    """Serve the page, this process's metrics and the health checks, and yield the URL."""
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    lifeline, held = spawning.Pipe(duplex=False)  # closes however this process ends

    def answer() -> None:
        with ours, suppress(EOFError, OSError):
            while True:
                ours.send(generate_latest(registry) if ours.recv() == "metrics" else alive())

    with listen(access.host, port, "--port") as listener, theirs, lifeline:
        url, arguments = url_of(listener), (home.path, listener, access, theirs, lifeline)
        child = spawning.Process(target=_serve, args=arguments, daemon=True)
        # Ctrl-C reaches every process of the terminal, and the child inherits being deaf to it.
        with _interrupts_held():
            child.start()
    Thread(target=answer, name="page", daemon=True).start()
    try:
        yield url
    finally:
        held.close()
        child.join(STOP_SECONDS)
        child.kill()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def collect_garbage_seldom() -> None:
    """Set up a process that only serves the page.

    A large hospital's state is some 100,000 rows without cycles, and looking for cycles at Python's
    usual pace takes a quarter of the first view's time.
    """
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


def _serve(
    data: Path, listener: socket.socket, access: Access, twin: Connection, lifeline: Connection
) -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
    from wardtwin.dashboard.page import Dashboard  # FastAPI is slow to import

    collect_garbage_seldom()
    turn, registry = Lock(), CollectorRegistry()

    def ask(question: str) -> Any:
        with turn, suppress(EOFError, OSError):
            twin.send(question)
            return twin.recv()
        return None

    def alive() -> bool:
        return bool(ask("alive"))

    def metrics() -> bytes:
        return (ask("metrics") or b"") + generate_latest(registry)

    with serving(listener, metrics, access, alive, Dashboard(Home(data), registry, alive)):
        lifeline.poll(None)

"""The embedded broker: amqtt on loopback, behind generated passwords."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

from amqtt.broker import Broker
from amqtt.errors import NoDataError
from argon2 import PasswordHasher

from wardtwin.bus.address import ACCOUNTS, EMBEDDED_URL_FILE, password_of
from wardtwin.home import Home
from wardtwin.network.ports import LOOPBACK, listen

# The passwords are 256 random bits, so a costly hash would add nothing but a slow start.
_HASHER = PasswordHasher(time_cost=1, memory_cost=64, parallelism=1)
_HUNG_UP = (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError, NoDataError)

log = logging.getLogger(__name__)


@contextmanager
def embedded_broker(home: Home, port: int = 0, option: str = "--broker-port") -> Iterator[str]:
    """Run a broker on its own thread, and yield its URL, which the data directory also holds."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it reports each disconnection
    logging.getLogger("transitions").setLevel(logging.CRITICAL)
    with listen(LOOPBACK, port, option) as probe:
        port = probe.getsockname()[1]
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(_report)
    thread = Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    url_file, url = home.folder() / EMBEDDED_URL_FILE, f"mqtt://{LOOPBACK}:{port}"
    broker = asyncio.run_coroutine_threadsafe(_start(port, _password_file(home)), loop).result()
    try:
        url_file.write_text(url)
        yield url
    finally:
        url_file.unlink(missing_ok=True)
        asyncio.run_coroutine_threadsafe(_stop(broker), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _report(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Log an error in the broker's loop, unless it only says that a client has hung up."""
    error = context.get("exception")
    if not isinstance(error, _HUNG_UP):
        log.error("the embedded broker failed: %s", context["message"], exc_info=error)


def _password_file(home: Home) -> Path:
    path = home.folder("secrets") / "embedded-broker.passwd"
    path.touch(mode=0o600)
    path.write_text(
        "".join(f"{name}:{_HASHER.hash(password_of(home, name))}\n" for name in ACCOUNTS)
    )
    return path


async def _start(port: int, password_file: Path) -> Broker:
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
            # The only plugin: beside any other, amqtt admits every user name.
            "plugins": {
                "amqtt.plugins.authentication.FileAuthPlugin": {"password_file": str(password_file)}
            },
        }
    )
    await broker.start()
    return broker


async def _stop(broker: Broker) -> None:
    await asyncio.wait([asyncio.create_task(broker.shutdown())], timeout=2)
    if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in leftovers:
            task.cancel()
        await asyncio.wait(leftovers, timeout=2)

"""Real processes and servers for tests and benchmarks, on free loopback ports."""

import getpass
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
PATIENCE_SECONDS = 180


def lacking(what):
    """Skip a test that lacks a program or file. In CI, which must have everything, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or lacking(f"the program {name}")


def shared(name):
    """A file of the public data that lies beside the checkout."""
    path = SHARED / name
    return path if path.exists() else lacking(f"../shared/{name}")


def free_port():
    """A port below those that the system hands out, so that no connection takes it meanwhile."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_for(condition, what="the condition"):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def command(*arguments):
    return [sys.executable, "-m", "wardtwin", *map(str, arguments)]


def environment(**more):
    inherited = {key: value for key, value in os.environ.items() if "WARDTWIN" not in key}
    return inherited | {"PYTHONPATH": str(ROOT)} | more


def wardtwin(*arguments, status=0, cwd=None, env=None):
    """Run a command to its end, and check its exit status."""
    done = subprocess.run(
        command(*arguments),
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment(**(env or {})),
        timeout=3 * PATIENCE_SECONDS,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def export(data):
    return wardtwin("log", "export", "--data", data).stdout


def messages(data):
    return [json.loads(line) for line in export(data).splitlines()]


class Service:
    """A wardtwin command in the background. Leaving the `with` block kills it."""

    def __init__(self, *arguments, env=None):
        self.lines = []
        self.process = subprocess.Popen(
            command(*arguments),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=environment(**(env or {})),
        )
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.append(line)

    @property
    def output(self):
        return "".join(self.lines)

    def says(self, pattern):
        """Wait for the pattern in the output, and return the match."""

        def found():
            running = self._reader.is_alive()
            match = re.search(pattern, self.output)
            assert match or running, f"it ended without saying {pattern}:\n{self.output}"
            return match

        return wait_for(found, pattern)

    def wait(self):
        status = self.process.wait(3 * PATIENCE_SECONDS)
        self._reader.join()
        return status

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()


@contextmanager
def mosquitto(folder, settings="allow_anonymous true", port=None):
    """Yield the URL of a Mosquitto of our own."""
    port = port or free_port()
    config = Path(folder) / "mosquitto.conf"
    config.write_text(
        f"user {getpass.getuser()}\nset_tcp_nodelay true\nmax_queued_messages 100000\n"
        f"listener {port} 127.0.0.1\n{settings}\n"
    )
    with subprocess.Popen(
        [program("mosquitto"), "-c", config], stderr=subprocess.DEVNULL
    ) as broker:
        try:
            wait_for(lambda: is_listening(port), "Mosquitto")
            yield f"mqtt://127.0.0.1:{port}"
        finally:
            broker.kill()

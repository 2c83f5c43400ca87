"""Mosquitto or the embedded broker as a process, with a data directory's passwords."""

import getpass
import subprocess
from contextlib import contextmanager

from tests.support import rig
from wardtwin.services.provision import provision

BROKERS = ("mosquitto", "embedded")


def broker_command(kind, home, port):
    """The command that starts a broker. Mosquitto gets our files, with other paths and port."""
    if kind == "embedded":
        return rig.command("serve", "broker", "--data", home.path, "--port", port)
    shipped, out = rig.ROOT / "deploy" / "mosquitto", home.path / "provisioned"
    provision(home, out)
    settings = (
        (shipped / "mosquitto.conf")
        .read_text()
        .replace("listener 1883", f"listener {port} 127.0.0.1")
        .replace("/mosquitto/secrets", str(out / "mosquitto"))
        .replace("/mosquitto/config", str(shipped))
    )
    (out / "mosquitto.conf").write_text(f"user {getpass.getuser()}\n{settings}")
    return [rig.program("mosquitto"), "-c", out / "mosquitto.conf"]


@contextmanager
def guarded_broker(kind, home):
    """Start a broker that wants passwords, and yield its URL."""
    port, quiet = rig.free_port(), subprocess.DEVNULL
    command = broker_command(kind, home, port)
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, env=rig.environment()) as broker:
        try:
            rig.wait_for(lambda: rig.is_listening(port), kind)
            yield f"mqtt://127.0.0.1:{port}"
        finally:
            broker.kill()

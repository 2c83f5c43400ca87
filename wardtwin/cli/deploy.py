"""`provision` and `ready`, which a deployment runs."""

from pathlib import Path
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Data, app
from wardtwin.reports.terminal import say


@app.command()
def provision(
    out: Annotated[Path, typer.Argument(help="Gets a folder for each service.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Write Mosquitto's password file, and the secrets of each other service."""
    from wardtwin.home import Home
    from wardtwin.services.provision import provision

    for path in provision(Home(data), out):
        say(f"Wrote {path}")


@app.command()
def ready(
    data: Data = DEFAULT_DATA,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The service's --port.")] = 8000,
) -> None:
    """Exit 0 if the service on this machine's port is ready, and 1 if not."""
    from wardtwin.home import Home
    from wardtwin.network.web import require_ready

    require_ready(Home(data), port)
    say("ready")

"""`serve dashboard`."""

from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Data, Host, serve
from wardtwin.cli.run import Port
from wardtwin.reports.terminal import say, stop_on_signal


@serve.command()
def dashboard(
    data: Data = DEFAULT_DATA,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    broker: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="WARDTWIN_BROKER",
            help="The twin's broker, so that the page can tell whether the twin is running.",
        ),
    ] = None,
) -> None:
    """Serve the huddle's page from the log, whether or not a twin is writing it."""
    stop = stop_on_signal()
    from wardtwin.dashboard.process import collect_garbage_seldom
    from wardtwin.home import Home
    from wardtwin.network.access import Access
    from wardtwin.services.dashboard import serve_dashboard

    collect_garbage_seldom()
    home = Home(data)
    access = Access.on(host, home)

    def announce(url: str) -> None:
        say(f"Page:    {access.page_address(url, home)}\nMetrics: {url}/metrics\nCtrl-C stops.")

    serve_dashboard(home, access, port, broker, announce, stop)

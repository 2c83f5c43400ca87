"""`up`, `simulate` and `serve`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bus_schemas.errors import BadInput
from wardtwin.cli.app import DEFAULT_DATA, Data, Host, Json, SiteFile, Timezone, app, serve, site_of
from wardtwin.cli.hl7 import Hl7Allow, Hl7Cert, Hl7ClientCa, Hl7Host, Hl7Key
from wardtwin.cli.table_options import Columns, DateOrder, Where, feed_tables
from wardtwin.reports.terminal import print_json, say, stop_on_signal, stoppable_progress

if TYPE_CHECKING:
    from bus_schemas.site.agents import Player

MAX_DAYS = 36_500
ModeOption = Annotated[
    Literal["live", "shadow"] | None,
    typer.Option(help="live carries out the agents' actions; shadow only logs them."),
]
Seed = Annotated[
    int | None, typer.Option(min=0, help="The simulation's seed: 1, or the log's own.")
]
Broker = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="WARDTWIN_BROKER",
        help="mqtt://HOST:PORT, in place of the embedded one.",
    ),
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The HTTP port; 0 picks a free one.")]


def _run_twin(
    context: typer.Context,
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    mode: ModeOption = None,
    feed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[KIND=]FILE", help="Stream a real table, by default of stays; repeat it."
        ),
    ] = None,
    columns: Columns = None,
    where: Where = None,
    date_order: DateOrder = None,
    timezone: Timezone = None,
    speed: Annotated[
        str, typer.Option(metavar="N|max", help="Times the wall clock; max is lockstep.")
    ] = "3600",
    days: Annotated[
        int | None, typer.Option(min=0, max=MAX_DAYS, help="End at this day of the log.")
    ] = None,
    seed: Seed = None,
    broker: Broker = None,
    broker_port: Annotated[
        int, typer.Option(min=0, max=65535, help="The embedded broker's port; 0 picks one.")
    ] = 0,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    deadline: Annotated[
        float, typer.Option(min=0.001, help="Seconds that an agent has in a paced run.")
    ] = 2.0,
    silence: Annotated[
        float, typer.Option(min=0.001, help="Seconds after which a lockstep run gives up.")
    ] = 60.0,
    live_feed: Annotated[
        bool, typer.Option("--live-feed", help="Follow a real feed that `serve hl7` takes in.")
    ] = False,
    hl7_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Take a real HL7 feed over MLLP; 0 picks a port."),
    ] = None,
    hl7_host: Hl7Host = "127.0.0.1",
    hl7_allow: Hl7Allow = None,
    hl7_cert: Hl7Cert = None,
    hl7_key: Hl7Key = None,
    hl7_client_ca: Hl7ClientCa = None,
) -> None:
    stop = stop_on_signal()
    from replay.runner import Pace
    from wardtwin.cli.run_output import announce, watchers_for, wrap_up
    from wardtwin.home import Home
    from wardtwin.services import processes
    from wardtwin.services.runs import Run

    pace = Pace(speed_of(speed), deadline, silence)
    hl7 = None
    if hl7_port is not None:
        from wardtwin.services.hl7.mllp import MllpOptions

        hl7 = MllpOptions(
            hl7_port, hl7_host, tuple(hl7_allow or ()), hl7_cert, hl7_key, hl7_client_ca
        )
    tables = feed_tables(feed, columns, where, date_order)
    run = Run(site_of(site), mode, seed, days, tables, live_feed or bool(hl7), timezone)
    start = processes.up if context.info_name == "up" else processes.serve_twin
    with watchers_for(run, pace) as watchers:
        controls = processes.Controls(stop, announce, watchers, stoppable_progress(stop))
        network = processes.Network(broker, broker_port, port, host, hl7)
        state = start(Home(data), run, pace, network, controls)
    wrap_up(state, data, stopped=stop.is_set())


app.command("up", help="Run everything: the broker, the twin and the three agents.")(_run_twin)
serve.command("twin", help="Run the twin and its sequencer, on a broker that is up.")(_run_twin)


def speed_of(text: str) -> float | None:
    if text.lower() == "max":
        return None
    try:
        if 0 < float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise BadInput("--speed takes a number above zero, or max")


@app.command()
def simulate(
    days: Annotated[int, typer.Option(min=0, max=MAX_DAYS, help="End at this day of the log.")],
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    mode: ModeOption = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Run the twin and the agents in one process, without a broker."""
    stop = stop_on_signal()
    from replay.runner import Pace
    from wardtwin.cli.run_output import summary, watchers_for, wrap_up
    from wardtwin.home import Home
    from wardtwin.services import runs

    run = runs.Run(site_of(site), mode, seed, days)
    with watchers_for(run, Pace()) as watchers:
        state = runs.simulate(Home(data), run, watchers, stoppable_progress(stop), stop)
    if json:
        print_json(summary(state))
    else:
        wrap_up(state, data, stopped=stop.is_set())


def _add_agent_command(role: "Player", summary: str) -> None:
    @serve.command(role, help=summary)
    def serve_agent(
        data: Data = DEFAULT_DATA,
        site: SiteFile = None,
        broker: Broker = None,
        host: Host = "127.0.0.1",
        port: Port = 0,
    ) -> None:
        stop = stop_on_signal()
        from wardtwin.cli.run_output import announce
        from wardtwin.home import Home
        from wardtwin.services import processes

        network = processes.Network(broker, port=port, host=host)
        controls = processes.Controls(stop, announce)
        processes.serve_agent(Home(data), role, site_of(site), network, controls)


_add_agent_command("admitter", "Run the walk-in admitter.")
_add_agent_command("delay", "Run the waitlist delay predictor.")
_add_agent_command("planner", "Run the nightly occupancy planner.")
_add_agent_command("challenger", "Run the policies of [agents.challengers] in shadow.")


@serve.command("broker")
def serve_broker(
    data: Data = DEFAULT_DATA,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 1883,
) -> None:
    """Run the embedded broker alone. Services with the same --data find it."""
    stop = stop_on_signal()
    from wardtwin.bus.embedded import embedded_broker
    from wardtwin.home import Home

    with embedded_broker(Home(data), port, "--port") as url:
        say(f"Broker: {url}")
        stop.wait()

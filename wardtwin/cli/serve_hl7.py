"""`serve hl7`."""

from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Data, Host, SiteFile, serve, site_of
from wardtwin.cli.hl7 import Hl7Allow, Hl7Cert, Hl7ClientCa, Hl7Host, Hl7Key
from wardtwin.cli.run import Broker, Port
from wardtwin.reports.terminal import say, stop_on_signal


@serve.command()
def hl7(
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    broker: Broker = None,
    hl7_port: Annotated[
        int, typer.Option(min=0, max=65535, help="The MLLP port; 0 picks a free one.")
    ] = 2575,
    hl7_host: Hl7Host = "127.0.0.1",
    hl7_allow: Hl7Allow = None,
    hl7_cert: Hl7Cert = None,
    hl7_key: Hl7Key = None,
    hl7_client_ca: Hl7ClientCa = None,
    host: Host = "127.0.0.1",
    port: Port = 0,
) -> None:
    """Take an HL7 feed over MLLP, for a twin that runs on the same --data."""
    stop = stop_on_signal()
    from wardtwin.home import Home
    from wardtwin.services.hl7.mllp import MllpOptions
    from wardtwin.services.hl7.service import serve_hl7
    from wardtwin.services.processes import Network

    allowed = tuple(hl7_allow or ())
    options = MllpOptions(hl7_port, hl7_host, allowed, hl7_cert, hl7_key, hl7_client_ca)
    serve_hl7(Home(data), site_of(site), Network(broker, port=port, host=host), options, stop, say)

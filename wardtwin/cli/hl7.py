"""The options of the HL7 listener, which `up` and `serve hl7` share."""

from pathlib import Path
from typing import Annotated

import typer

Hl7Host = Annotated[
    str,
    typer.Option(
        "--hl7-host",
        metavar="ADDRESS",
        help="Where to listen for HL7. Off loopback it needs --hl7-allow or --hl7-client-ca.",
    ),
]
Hl7Allow = Annotated[
    list[str] | None,
    typer.Option(
        "--hl7-allow",
        metavar="ADDRESS",
        envvar="WARDTWIN_HL7_ALLOW",
        help="An address or network that may send HL7. Repeat it for more.",
    ),
]
Hl7Cert = Annotated[
    Path | None,
    typer.Option("--hl7-cert", metavar="FILE", help="Use TLS for HL7, with this PEM certificate."),
]
Hl7Key = Annotated[
    Path | None,
    typer.Option("--hl7-key", metavar="FILE", help="Its key, if that is a file of its own."),
]
Hl7ClientCa = Annotated[
    Path | None,
    typer.Option(
        "--hl7-client-ca", metavar="FILE", help="Ask senders for a certificate signed by this one."
    ),
]

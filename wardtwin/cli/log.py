"""`log`."""

import sys

from wardtwin.cli.app import DEFAULT_DATA, Data, log


@log.command()
def export(data: Data = DEFAULT_DATA) -> None:
    """Print the messages as JSON Lines, in seq order."""
    from wardtwin.home import Home

    with Home(data).log() as events:
        sys.stdout.buffer.writelines(f"{body}\n".encode() for body in events.bodies())
        sys.stdout.buffer.flush()

"""Taking a TCP port."""

import socket

from bus_schemas.errors import BadInput

LOOPBACK = "127.0.0.1"


def listen(host: str, port: int, option: str) -> socket.socket:
    """A listening socket. Port 0 picks a free one; `option` is the one that sets the port."""
    try:
        return socket.create_server((host, port))
    except OSError as error:
        cause = (error.strerror or str(error)).split(" (while")[0]
        raise BadInput(
            f"cannot listen on {host}:{port} ({cause}): choose another with {option}, "
            "or 0 for any free port"
        ) from None

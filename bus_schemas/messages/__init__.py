"""Messages of the bus: the envelope, and a module of payloads for each part of the hospital."""

from importlib import import_module
from pkgutil import iter_modules

from bus_schemas.messages.envelope import PAYLOADS, Message, Payload, decode

__all__ = ["PAYLOADS", "Message", "Payload", "decode"]

# Defining a payload registers its type, and `decode` must know them all.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

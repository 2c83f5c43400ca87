"""The JSON of events' data, for the records and for the log."""

from bus_schemas.messages.envelope import Payload

MAX_PAYLOAD_TEXTS = 5000
_payload_texts: dict[int, tuple[Payload, str]] = {}


def json_of(data: Payload) -> str:
    """A payload as it is logged. A large extract's stays share a few, which are written once."""
    if known := _payload_texts.get(id(data)):
        return known[1]
    if len(_payload_texts) >= MAX_PAYLOAD_TEXTS:
        _payload_texts.clear()
    text = data.__pydantic_serializer__.to_json(data, exclude_none=True).decode()
    _payload_texts[id(data)] = data, text  # which keeps it alive, so its id stays its own
    return text

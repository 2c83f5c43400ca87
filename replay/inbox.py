"""The checks that a message passes before the sequencer looks at what it says."""

from bus_schemas.errors import Refusal
from bus_schemas.messages.envelope import IMPORT, TWIN, Message, decode
from bus_schemas.messages.requests import Request
from replay.ports import Letter

MAX_MESSAGE_BYTES = 1_000_000
YEARS = range(1900, 2300)


def open_letter(letter: Letter) -> Message:
    """Decode a letter. Raises `Refusal` if it is oversized, malformed or of an unknown type."""
    if len(letter.content) > MAX_MESSAGE_BYTES:
        raise Refusal("oversized", f"a message may have at most {MAX_MESSAGE_BYTES:,} bytes")
    return decode(letter.content)


def check_sender(letter: Letter, message: Message) -> None:
    """Raise `Refusal` unless the owner of this inbox may send this message."""
    if message.source != letter.sender or message.source in (TWIN, IMPORT):
        raise Refusal("forbidden", "source must be the name of the sender's own inbox")
    if not isinstance(message.data, Request) and message.source not in message.data.SENDERS:
        raise Refusal("forbidden", f"{message.source} may not send {message.type}")
    if message.seq is not None:
        raise Refusal("malformed", "seq: only the sequencer sets it")
    if message.time.year not in YEARS:
        raise Refusal("malformed", f"time: the year must be from {YEARS[0]} to {YEARS[-1]}")

"""HL7's batch protocol over MLLP: a batch of messages is answered by a batch of answers."""

import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=[FB]HS[^\w\s])")
_BEFORE_A_PART = re.compile(rb"[\r\n](?=(?:MSH|[FB]HS|[FB]TS)(?:[^\w ]|$))")


def is_batch(frame: bytes) -> bool:
    """Whether a frame begins with a file or a batch header."""
    return bool(_OPENING.match(frame))


def answer_batch(frame: bytes, answer: Callable[[bytes], bytes | None]) -> bytes | None:
    """The acknowledgement of each message, within headers that refer to the frame's own.

    `answer` acknowledges one message. If it cannot yet, neither can this.
    """
    parts = _BEFORE_A_PART.split(_OPENING.sub(b"", frame, count=1))
    bar, answers, messages, batches = parts[0][3:4], [], 0, 0
    for part in parts:
        if part.startswith((b"FHS", b"BHS")):
            answers.append(_header_for(part.splitlines()[0], bar))
            messages, batches = 0, batches + part.startswith(b"BHS")
        elif part.startswith((b"BTS", b"FTS")):
            count = messages if part.startswith(b"BTS") else batches
            answers.append(b"%s%s%d\r" % (part[:3], bar, count))
        elif (acknowledgement := answer(part)) is None:
            return None
        else:
            answers.append(acknowledgement)
            messages += 1
    return b"".join(answers)


def _header_for(header: bytes, bar: bytes) -> bytes:
    """Sender and receiver change places, and field 12 repeats the control id of field 11."""
    field = dict(enumerate(header.split(bar), 1)).get
    now = f"{datetime.now(UTC):%Y%m%d%H%M%S%z}".encode()
    routing = field(5) or b"WARDTWIN", field(6), field(3), field(4)
    own_id = secrets.token_hex(10).encode()
    fields = header[:3], field(2), *routing, now, None, None, None, own_id, field(11)
    return bar.join(each or b"" for each in fields) + b"\r"

"""The checks that a message passes before the sequencer looks at what it says."""

from collections.abc import Iterable, Iterator, Sequence

from bus_schemas.errors import Refusal
from bus_schemas.messages.envelope import IMPORT, TWIN, Message, data_of, decode
from bus_schemas.messages.intake import Reported
from bus_schemas.messages.requests import Request
from replay.ports import RawMessage

MAX_MESSAGE_BYTES = 1_000_000
MAX_GATHERED = 500
YEARS = range(1900, 2300)


def open_letter(letter: RawMessage) -> Message:
    """Decode a letter. Raises `Refusal` if it is oversized, malformed or of an unknown type."""
    if len(letter.content) > MAX_MESSAGE_BYTES:
        raise Refusal("oversized", f"a message may have at most {MAX_MESSAGE_BYTES:,} bytes")
    return decode(letter.content)


def check_sender(letter: RawMessage, message: Message) -> None:
    """Raise `Refusal` unless the owner of this inbox may send this message."""
    if message.source != letter.sender or message.source in (TWIN, IMPORT):
        raise Refusal("forbidden", "source must be the name of the sender's own inbox")
    if not isinstance(message.data, Request) and message.source not in message.data.SENDERS:
        raise Refusal("forbidden", f"{message.source} may not send {message.type}")
    if message.seq is not None:
        raise Refusal("malformed", "seq: only the sequencer sets it")
    if message.time.year not in YEARS:
        raise Refusal("malformed", f"time: the year must be from {YEARS[0]} to {YEARS[-1]}")


def gathered(reports: Iterable[Message]) -> Iterator[list[Message]]:
    """Runs of a feed's reports that give the same state together as one by one, for far less.

    Each moves another visit within one minute, so none corrects another, and no midnight or slot
    falls between them.
    """
    run: dict[str, Message] = {}  # by visit
    last_kind = None
    for message in reports:
        report, visit, kind = data_of(message, Reported), "", None
        if len(report.movements) == 1 and not (
            report.appointments or report.merges or report.renumberings
        ):
            (move,) = report.movements
            visit, kind = move.visit, (report.key_id, move.at // 60, move.recorded // 60)
        if run and (kind is None or kind != last_kind or visit in run or len(run) == MAX_GATHERED):
            yield list(run.values())
            run = {}
        run[visit], last_kind = message, kind
    if run:
        yield list(run.values())


def as_one(run: Sequence[Message]) -> Message:
    reports = [data_of(message, Reported) for message in run]
    movements = tuple(move for report in reports for move in report.movements)
    return run[0].model_copy(
        update={"data": reports[0].model_copy(update={"movements": movements})}
    )

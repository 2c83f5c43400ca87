"""Files of HL7 messages: one or many, plain, in batches or as captured from MLLP."""

from collections.abc import Iterator
from pathlib import Path

from bus_schemas.errors import BadInput, Refusal
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.files import lines_of, open_text
from wardtwin.intake.readers.hl7.character_sets import extends_ascii
from wardtwin.intake.readers.hl7.facts import Hl7Fact, facts_in, why_unused
from wardtwin.intake.readers.hl7.message import MAX_MESSAGE_BYTES, Hl7Message
from wardtwin.intake.readers.source import Source


def read_hl7(source: Source) -> Batch[Hl7Fact]:
    """Every message's facts. One that is bad or of no use is counted under its cause."""
    batch = Batch[Hl7Fact]()
    settings = source.site.reading.hl7
    for path in source.paths:
        # Latin-1 keeps the bytes as they are, for each message to name its own character set.
        carrier = "latin-1" if extends_ascii(settings.encoding) else settings.encoding
        for line, text in _messages(path, carrier):
            batch.read += 1
            try:
                message = Hl7Message.from_bytes(text.encode(carrier), settings)
                facts = facts_in(message, source.site, source.pseudonyms)
            except Refusal as refusal:
                if str(refusal) not in batch.left_out:
                    batch.notes.append(f"{path.name}, line {line}: the first with {refusal}")
                batch.left_out[str(refusal)] += 1
                continue
            batch.facts += facts
            if not facts:
                batch.left_out[why_unused(message, source.site) or "changes no number"] += 1
    return batch


def _messages(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each message with the line that it starts on. What precedes the first is passed over."""
    first, segments, size = 0, list[str](), 0
    with open_text(path, encoding, errors="replace") as text:
        for number, line in enumerate(lines_of(text, MAX_MESSAGE_BYTES, path), 1):
            line = line.strip("\ufeff\x0b\x1c \n").removeprefix("\xef\xbb\xbf").lstrip("\x0b")
            if line.startswith("MSH"):
                if first:
                    yield first, "\r".join(segments)
                first, segments, size = number, [], 0
            if (size := size + len(line) + 1) > MAX_MESSAGE_BYTES:
                raise BadInput(
                    f"{path}, line {first or 1}: a message is over the limit of "
                    f"{MAX_MESSAGE_BYTES:,} bytes"
                )
            segments.append(line)
    if not first:
        raise BadInput(f"{path} holds no HL7 message: none of its lines begins with MSH")
    yield first, "\r".join(segments)

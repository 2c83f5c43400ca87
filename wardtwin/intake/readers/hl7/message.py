"""The segments and fields of one message, and its acknowledgement."""

import codecs
import re
import secrets
from datetime import UTC, datetime
from typing import Literal, Self

from bus_schemas.errors import Refusal
from bus_schemas.site.reading import Hl7Format
from wardtwin.intake.readers.hl7.character_sets import codec_for

MAX_MESSAGE_BYTES = 10_000_000
MAX_SEGMENTS = 20_000
MAX_REPETITIONS = 20  # that are read of a field
_OF_A_PATIENT = ("PID", "MRG", "PV1", "PV2")
Verdict = Literal["AA", "AE", "AR"]  # accepted; wrong, so do not resend; not taken, so resend
_HEADER = re.compile(r"MSH([^\w\s])([^\w\s]{3,5}?)\1")
_ERRORS = {  # HL7 table 0357
    "malformed": "100^Segment sequence error",
    "missing": "101^Required field missing",
    "bad_time": "102^Data type error",
    "undecodable": "102^Data type error",
}


class Segment:
    """A line of a message. Fields and components count from 1, and what is absent is empty."""

    def __init__(self, line: str, marks: str, encoding: str = "utf-8") -> None:
        self._marks, self._encoding = marks, encoding
        self._fields = line.split(marks[0], 100)
        if line.startswith("MSH"):
            self._fields.insert(1, marks[0])

    def raw(self, field: int) -> str:
        return self._fields[field] if field < len(self._fields) else ""

    def repetitions(self, field: int) -> range:
        return range(min(self.raw(field).count(self._marks[2]) + 1, MAX_REPETITIONS))

    def text(self, field: int, component: int = 1, repetition: int = 0) -> str:
        """A component of one repetition, or the first part of that."""
        _, between_components, between_repeats, escape, between_parts = tuple(self._marks)
        value = self.raw(field).split(between_repeats, repetition + 1)[repetition]
        components = value.split(between_components, 30)
        if component > len(components):
            return ""
        text = components[component - 1].partition(between_parts)[0].strip()
        if escape in text:
            mark = re.escape(escape)
            text = re.sub(f"{mark}([FSRETHN]|X(?:[0-9A-Fa-f]{{2}})+){mark}", self._unescaped, text)
        return "" if text == '""' else text

    def _unescaped(self, sequence: re.Match[str]) -> str:
        """A separator, some bytes in hexadecimal, or nothing for a change of highlighting."""
        if sequence[1][0] == "X":
            return bytes.fromhex(sequence[1][1:]).decode(self._encoding, "replace")
        return dict(zip("FSRET", self._marks, strict=True)).get(sequence[1], "")


class Hl7Message:
    """A message whose segments end with CR, LF or both. Only those asked for are split."""

    def __init__(self, text: str, encoding: str = "utf-8") -> None:
        self.encoding = encoding
        text = text.lstrip("\ufeff \r\n")
        if not (header := _HEADER.match(text)):
            raise Refusal("malformed", "the message does not begin with an MSH segment")
        self._marks = header[1] + (header[2] + "&")[:4]
        self._lines = [line.lstrip() for line in re.split(r"[\r\n]+", text, maxsplit=MAX_SEGMENTS)]
        self.header = Segment(self._lines[0], self._marks, encoding)

    @classmethod
    def from_bytes(cls, frame: bytes, settings: Hl7Format) -> Self:
        """The message in the character set of its MSH-18, or else in the site's.

        What cannot be decoded is replaced: a name, which is never read, must not cost an admission.
        """
        frame = frame.lstrip(b" \r\n").removeprefix(codecs.BOM_UTF8)
        message = cls(frame.decode(settings.encoding, "replace"), settings.encoding)
        header = message.header
        codec = codec_for([header.text(18, 1, each) for each in header.repetitions(18)], settings)
        return message if codec == settings.encoding else cls(frame.decode(codec, "replace"), codec)

    @property
    def type(self) -> str:
        """Such as ADT^A01. It is empty unless it looks like a type, so it is safe to show."""
        event = self.header.text(9, 2) or self.first("EVN").text(1)
        name = f"{self.header.text(9)}^{event}".upper().removesuffix("^")
        return name if re.fullmatch(r"[A-Z][A-Z0-9]{2}(\^[A-Z0-9]{3})?", name) else ""

    def require_whole(self) -> None:
        if len(self._lines) > MAX_SEGMENTS:
            raise Refusal("too_large", f"the message has over {MAX_SEGMENTS:,} segments")
        if len(self.all("MSH")) > 1:
            raise Refusal("malformed", "the frame holds more than one message")

    def all(self, name: str) -> list[Segment]:
        prefix = name + self._marks[0]
        lines = (line for line in self._lines if line.startswith(prefix))
        return [Segment(line, self._marks, self.encoding) for line in lines]

    def first(self, name: str) -> Segment:
        """The first segment of that name, or an empty one."""
        return next(iter(self.all(name)), Segment(name, self._marks))

    def patients(self) -> list[dict[str, Segment]]:
        """The PID, MRG, PV1 and PV2 of each patient, or of each merge under one PID."""
        groups: list[dict[str, Segment]] = [{}]
        for line in self._lines:
            if (name := line[:3]) in _OF_A_PATIENT and line[3:4] == self._marks[0]:
                if name in groups[-1]:
                    groups.append({each: s for each, s in groups[-1].items() if each == "PID"})
                groups[-1][name] = Segment(line, self._marks, self.encoding)
        empty = {name: Segment(name, self._marks) for name in _OF_A_PATIENT}
        return [empty | group for group in groups]

    def acknowledgement(self, verdict: Verdict, refusal: Refusal | None = None) -> str:
        """An ACK in original mode. It repeats nothing but the header's routing and control id."""
        bar, hat = self._marks[0], self._marks[1]
        raw, event = self.header.raw, self.type.partition("^")[2]
        header = ["MSH", raw(2), raw(5) or "WARDTWIN", raw(6), raw(3), raw(4)]
        header += [f"{datetime.now(UTC):%Y%m%d%H%M%S%z}", "", f"ACK{hat}{event}{hat}ACK"]
        header += [secrets.token_hex(10), raw(11) or "P", raw(12) or "2.5"]
        segments = [header, ["MSA", verdict, raw(10)]]
        if refusal:
            reason = "".join(c if c.isprintable() else " " for c in str(refusal))
            reason = reason.translate(dict.fromkeys(map(ord, self._marks), " "))
            error = _ERRORS.get(refusal.code, "207^Application internal error") + "^HL70357"
            segments[1].append(reason[:80])
            segments.append(["ERR", "", "", error.replace("^", hat), "E", "", "", "", reason[:250]])
        return "".join(bar.join(fields) + "\r" for fields in segments)


UNREADABLE = Hl7Message("MSH|^~\\&|")  # answers in place of a message that has no header

"""The segments and fields of one message, and its acknowledgement."""

import re
import secrets
from datetime import UTC, datetime
from typing import Literal

from bus_schemas.errors import Refusal

MAX_MESSAGE_BYTES = 10_000_000
MAX_SEGMENTS = 20_000
Verdict = Literal["AA", "AE", "AR"]  # accepted; wrong, so do not resend; not taken, so resend
_HEADER = re.compile(r"MSH([^\w\s])([^\w\s]{3,5}?)\1")
_ERRORS = {  # HL7 table 0357
    "malformed": "100^Segment sequence error",
    "missing": "101^Required field missing",
    "bad_time": "102^Data type error",
}


class Segment:
    """A line of a message. Fields and components count from 1, and what is absent is empty."""

    def __init__(self, line: str, marks: str) -> None:
        self._marks = marks
        self._fields = line.split(marks[0], 100)
        if line.startswith("MSH"):
            self._fields.insert(1, marks[0])

    def raw(self, field: int) -> str:
        return self._fields[field] if field < len(self._fields) else ""

    def text(self, field: int, component: int = 1) -> str:
        """The first repetition's component, or the first part of that."""
        _, between_components, between_repeats, escape, between_parts = tuple(self._marks)
        components = self.raw(field).partition(between_repeats)[0].split(between_components, 30)
        if component > len(components):
            return ""
        text = components[component - 1].partition(between_parts)[0].strip()
        if escape in text:
            escaped = dict(zip("FSRET", self._marks, strict=True))
            pattern = f"{re.escape(escape)}([FSRET]){re.escape(escape)}"
            text = re.sub(pattern, lambda match: escaped[match[1]], text)
        return "" if text == '""' else text


class Hl7Message:
    """A message whose segments end with CR, LF or both. Only those asked for are split."""

    def __init__(self, text: str) -> None:
        text = text.lstrip("\ufeff \r\n")
        if not (header := _HEADER.match(text)):
            raise Refusal("malformed", "the message does not begin with an MSH segment")
        self._marks = header[1] + (header[2] + "&")[:4]
        self._lines = [line.lstrip() for line in re.split(r"[\r\n]+", text, maxsplit=MAX_SEGMENTS)]
        self.header = Segment(self._lines[0], self._marks)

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
        return [Segment(line, self._marks) for line in self._lines if line.startswith(prefix)]

    def first(self, name: str, skip: int = 0) -> Segment:
        """The first segment of that name after `skip` others, or an empty one."""
        return next(iter(self.all(name)[skip:]), Segment(name, self._marks))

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

"""Single cells. A parser gives None for a blank, and its `ValueError` never quotes the cell."""

import re
import unicodedata

from wardtwin.intake.readers import dates

BLANKS = frozenset(("", "-", "--", "na", "n/a", "nan", "nat", "null", "none", "\\n"))


def tidy(text: str) -> str:
    """Text in one Unicode form, with single spaces and no control characters."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return text if text.isprintable() else "".join(filter(str.isprintable, text)).strip()


def fold(text: str) -> str:
    """What two spellings of one label have in common."""
    return tidy(text).casefold().rstrip(".")


def parse_number(text: str) -> float | None:
    """A number of zero or more, with a decimal point or comma."""
    if fold(text) in BLANKS:
        return None
    if not re.fullmatch(r"\d{1,15}([.,]\d+)?(e[+-]?\d\d?)?", text := fold(text)):
        raise ValueError("is not a number of zero or more")
    return float(text.replace(",", "."))


def parse_identifier(text: str) -> str | None:
    if text.isascii() and text.isalnum():
        return None if text == "NULL" else text
    if re.fullmatch(r"\d([.,]\d+)?e\+\d+", text, re.IGNORECASE):
        raise ValueError("has lost digits in a spreadsheet: export it as text")
    if re.fullmatch(r"#[A-Z/0]+[!?]?", text):
        raise ValueError("is a spreadsheet error")
    return re.sub(r"^(\d+)\.0$", r"\1", tidy(text)) or None


def parse_stamp(text: str) -> dates.Stamp | None:
    if stamp := dates.split(text) or dates.split(tidy(text)):
        return stamp
    if fold(text) in BLANKS or re.match(r"9999\D?12\D?31|(31.12|12.31).9999", text):
        return None
    raise ValueError(
        f"is not a date from {dates.FIRST_YEAR} to {dates.LAST_YEAR}, like 2024-03-05 14:30"
    )


def parse_stamp_or_clock(text: str) -> dates.Stamp | None:
    clock = dates.clock_of(tidy(text).lower())
    return dates.Stamp("", clock) if clock else parse_stamp(text)


def parse_clock(text: str) -> dates.TimeOfDay | None:
    if (text := tidy(text).lower()) in BLANKS:
        return None
    if re.fullmatch(r"\d{1,4}", text):
        text = f"{text.zfill(4)[:2]}:{text.zfill(4)[2:]}"
    # A database may put a dummy day before a time.
    if clock := dates.clock_of(re.sub(r"^\d+[-/]\d+[-/]\d+[ t]", "", text)):
        return clock
    raise ValueError("is not a time like 14:30")

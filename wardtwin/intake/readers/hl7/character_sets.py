"""The character sets that MSH-18 can name (HL7's table 0211), as Python's codecs."""

import codecs
import re

from bus_schemas.site.reading import Hl7Format

_CODECS = {
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
    "UNICODE": "utf-8",
    "UNICODE UTF-8": "utf-8",
    "ISO IR14": "shift_jis",
    "ISO IR87": "iso2022_jp_2",
    "ISO IR159": "iso2022_jp_2",
    "JAS2020": "iso2022_jp_2",
    "JIS X 0202": "iso2022_jp_2",
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc_kr",
    "BIG-5": "big5",
}
_SAYS_NOTHING = ("", "ASCII", "ISO IR6")  # which every other set includes, and senders leave in


def codec_for(names: list[str], settings: Hl7Format) -> str:
    """The codec of a message whose MSH-18 has these repetitions.

    Of a set that is not known, only the ASCII characters can be read.
    """
    named = [name.upper() for name in names if name.upper() not in _SAYS_NOTHING]
    if not named or settings.ignore_msh_18 or not extends_ascii(settings.encoding):
        return settings.encoding
    if named[-1] in _CODECS:
        return _CODECS[named[-1]]
    try:  # many senders write a name like UTF-8 or Windows-1252
        is_usual = re.fullmatch(r"(UTF|ISO|WINDOWS|CP|LATIN)[-_ \d]+", named[-1])
        return codecs.lookup(named[-1]).name if is_usual and extends_ascii(named[-1]) else "ascii"
    except LookupError:
        return "ascii"


def extends_ascii(codec: str) -> bool:
    """Whether the codec writes ASCII characters as ASCII does, unlike UTF-16."""
    return b"MSH|^~\\&".decode(codec, "replace") == "MSH|^~\\&"

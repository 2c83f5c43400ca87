"""Opening a file that may be gzipped or zipped, within the limits of size."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from pathlib import Path, PurePosixPath
from typing import IO, cast
from zipfile import BadZipFile, ZipFile, is_zipfile

from bus_schemas.errors import BadInput

MAX_BYTES = 1_000_000_000
_GZIP, _ZIP, _OFFICE_97 = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with _explained(path), ZipFile(path) as archive:
        _require_size(path, sum(member.file_size for member in archive.infolist()))
        return "xl/workbook.xml" in archive.namelist()


@contextmanager
def open_text(path: Path, encoding: str = "utf-8", errors: str = "strict") -> Iterator[IO[str]]:
    """The file's text, unpacked, with every kind of line end as a newline."""
    with _explained(path), ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        _require_size(path, path.stat().st_size)
        if _opening(stream).startswith(_GZIP):
            stream = cast(IO[bytes], stack.enter_context(gzip.open(stream)))
            _require_size(path, stream.seek(MAX_BYTES + 1))
        elif _opening(stream) == _ZIP:
            stream = stack.enter_context(_only_member(path, stack.enter_context(ZipFile(stream))))
        if _opening(stream).startswith((_GZIP, _ZIP)):
            raise BadInput(f"{path} holds another archive or a workbook: unpack it first")
        if _opening(stream) == _OFFICE_97:
            raise BadInput(f"{path} is an old or locked workbook: save it as xlsx, unlocked")
        yield TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, errors)


def lines_of(text: IO[str], limit: int, path: Path) -> Iterator[str]:
    """The lines of a file, none of them longer than `limit`."""
    while line := text.readline(limit + 1):
        if len(line) > limit:
            raise BadInput(f"{path} has a line of over {limit:,} characters, which is the limit")
        yield line


def _opening(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    opening = stream.read(4)
    stream.seek(0)
    return opening


def _only_member(path: Path, archive: ZipFile) -> IO[bytes]:
    members = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or PurePosixPath(member.filename).name.startswith("."))
    ]
    if len(members) != 1:
        raise BadInput(f"{path} holds {len(members)} files: unpack it, and name those to read")
    _require_size(path, members[0].file_size)
    try:
        return archive.open(members[0])
    except RuntimeError:
        raise BadInput(f"{path} is locked or packed in an unusual way: unpack it first") from None


def _require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_BYTES:,} bytes, unpacked: split it")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, gzip.BadGzipFile, EOFError, zlib.error):
        raise BadInput(f"{path} is a damaged or incomplete archive") from None
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None

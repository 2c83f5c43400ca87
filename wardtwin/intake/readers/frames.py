"""A pandas DataFrame as rows of text, so that it is read and checked exactly as a file is."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bus_schemas.errors import BadInput
from wardtwin.intake.readers.source import Frame

if TYPE_CHECKING:
    from pandas import DataFrame, Series

PAGE_ROWS = 10_000


def frame_rows(frame: Frame) -> Iterator[tuple[int, list[str]]]:
    """The header and then each row, with the line that it would have in a CSV file."""
    if frame.data.columns.nlevels > 1:
        raise BadInput(f"{frame} has several levels of column names: give each column one name")
    data = _with_index(frame.data)
    yield 1, [str(name) for name in data.columns]
    for start in range(0, len(data), PAGE_ROWS):
        columns = [_texts(column) for _, column in data.iloc[start : start + PAGE_ROWS].items()]
        yield from enumerate(map(list, zip(*columns, strict=True)), start + 2)


def _with_index(data: "DataFrame") -> "DataFrame":
    """An index that has a name, or holds dates, is a column."""
    if data.index.names == [None] and data.index.inferred_type in ("datetime64", "date", "period"):
        data = data.rename_axis("date")
    levels = [name for name in data.index.names if name is not None and name not in data.columns]
    return data.reset_index(levels) if levels else data


def _texts(column: "Series") -> list[str]:
    exact_below = 2**24 if str(column.dtype).lower() == "float32" else 2**53
    return [
        "" if missing else _number(cell, exact_below) if isinstance(cell, float) else str(cell)
        for cell, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _number(number: float, exact_below: int) -> str:
    """One missing id makes floats of all. An id that lost digits keeps a form that is refused."""
    if abs(number) >= exact_below:
        return f"{number:e}"
    return str(int(number)) if number.is_integer() else str(number)

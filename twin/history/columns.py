"""Episodes of one kind as numpy columns."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from twin.history.episodes import NEVER

Row = TypeVar("Row")
_DTYPES = {int: np.int64, bool: np.bool_, str: object}
_KNOWN_AT_THE_END = {"moved": False, "lever": "", "outcome": ""}


def key_of_subject(subject: str) -> int:
    """The number that stands for a pseudonym in the column `subject`."""
    return int(subject, 16) % (2**63 - 25)


def codes(texts: NDArray[Any], names: Sequence[str]) -> NDArray[np.int64]:
    """The place of each text among the names, or -1."""
    index = dict.fromkeys(set(texts), -1) | {name: n for n, name in enumerate(names)}
    return np.fromiter(map(index.__getitem__, texts), np.int64, len(texts))


class Columns(Generic[Row]):
    """An array for each field of `kind`, as an attribute, and one for `subject`.

    Text is held as objects, so `spells.unit == "AMU"` works. Indexing picks rows. A subject's rows
    are together and in order, and subjects are in no particular order.
    """

    def __init__(self, kind: type[Row], arrays: dict[str, NDArray[Any]]) -> None:
        self.kind, self.arrays = kind, arrays

    @staticmethod
    def of(kind: type[Row], held: Mapping[str, Sequence[Row]]) -> "Columns[Row]":
        """From each subject's rows."""
        rows: list[Any] = list(chain.from_iterable(held.values()))
        keys = np.fromiter(map(key_of_subject, held), np.int64, len(held))
        arrays = {"subject": np.repeat(keys, np.fromiter(map(len, held.values()), int, len(held)))}
        types = kind.__annotations__
        for name, values in zip(
            types, zip(*rows, strict=True) if rows else [()] * len(types), strict=True
        ):
            arrays[name] = np.fromiter(values, _DTYPES[types[name]], len(rows))
        return Columns(kind, arrays)

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name == "arrays" or name not in self.arrays:
            raise AttributeError(name)
        return self.arrays[name]

    def __len__(self) -> int:
        return len(self.subject)

    def __getitem__(self, rows: NDArray[Any]) -> "Columns[Row]":
        return Columns(self.kind, {name: each[rows] for name, each in self.arrays.items()})

    def __add__(self, other: "Columns[Row]") -> "Columns[Row]":
        joined = {n: np.concatenate([each, other.arrays[n]]) for n, each in self.arrays.items()}
        return Columns(self.kind, joined)

    def rows(self) -> list[Row]:
        fields = (self.arrays[name].tolist() for name in self.kind.__annotations__)
        return list(map(self.kind, *fields))

    def at(self, time: int, since: int = -NEVER) -> "Columns[Row]":
        """What had happened before an instant, less what had ended before `since`."""
        seen = self[np.flatnonzero((self.began < time) & (self.ended >= since))]
        going_on = seen.ended >= time
        seen.ended[going_on] = NEVER
        for name in _KNOWN_AT_THE_END.keys() & seen.arrays.keys():
            seen.arrays[name][going_on] = _KNOWN_AT_THE_END[name]
        if "decided" in seen.arrays:
            undecided = seen.decided >= time
            seen.decided[undecided], seen.specialty[undecided] = NEVER, ""
        return seen

"""What a reader hands to intake."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

F = TypeVar("F")


@dataclass
class Batch(Generic[F]):
    """The facts in some files.

    `read` counts rows, messages or resources, and `left_out` those of them that gave no fact, by
    cause. `notes` tell the user how the files were understood. No text holds an identifier.
    `where` picked the rows. `passed_over` has the visits of those that were bad or not picked, and
    "" if one of them is unknown. A FHIR search that `lacks_pages` has only some of its days' stays.
    """

    facts: list[F] = field(default_factory=list)
    read: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    where: dict[str, list[str]] = field(default_factory=dict)
    passed_over: set[str] = field(default_factory=set)
    lacks_pages: bool = False


@contextmanager
def uncollected() -> Iterator[None]:
    """Millions of small tuples hold no cycles, and looking for some would double the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()

"""The files of one import, and how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.reading import TableFormat
from wardtwin.intake.clock import ClockRule
from wardtwin.intake.pseudonyms import Pseudonyms

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Frame:
    """A DataFrame in place of a table's file. Messages call it by its `name`."""

    name: str
    data: "DataFrame"

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Source:
    """The files or DataFrames of one kind, and how to read them.

    `format` holds the command line's options. Mixed dates are written to `doubtful_file`.
    A row that the `clock` finds to be dated in the future is a bad row.
    """

    tables: Sequence[Path | Frame]
    site: Site
    pseudonyms: Pseudonyms
    format: TableFormat = field(default_factory=TableFormat)
    skip_bad_rows: bool = False
    doubtful_file: Path | None = None
    clock: ClockRule | None = None

    @property
    def paths(self) -> list[Path]:
        """The files, for a kind that is no table. Raises `BadInput` if a DataFrame was given."""
        if frames := [each for each in self.tables if isinstance(each, Frame)]:
            raise BadInput(f"{frames[0]} must be a file, not a DataFrame")
        return [each for each in self.tables if isinstance(each, Path)]

    def format_of(self, kind: str) -> TableFormat:
        """The site file's format for a kind of table, with the command line's options over it."""
        kept: TableFormat = getattr(self.site.reading, kind)
        given = self.format.model_dump(exclude_defaults=True)
        given |= {
            key: getattr(kept, key) + getattr(self.format, key) for key in ("totals", "units")
        }
        for key in ("columns", "where", "words"):
            given[key] = getattr(kept, key) | getattr(self.format, key)
        return kept.model_copy(update=given)

"""The files of one import, and how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bus_schemas.site import Site
from bus_schemas.site.reading import TableFormat
from wardtwin.intake.pseudonyms import Pseudonyms


@dataclass(frozen=True)
class Source:
    """`format` holds the command line's options. Mixed dates are written to `doubtful_file`."""

    paths: Sequence[Path]
    site: Site
    pseudonyms: Pseudonyms
    format: TableFormat = field(default_factory=TableFormat)
    skip_bad_rows: bool = False
    doubtful_file: Path | None = None

    def format_of(self, kind: str) -> TableFormat:
        """The site file's format for a kind of table, with the command line's options over it."""
        kept: TableFormat = getattr(self.site.reading, kind)
        given = self.format.model_dump(exclude_defaults=True)
        for key in ("columns", "where", "words"):
            given[key] = getattr(kept, key) | getattr(self.format, key)
        return kept.model_copy(update=given)

"""What intake remembers between one import or message and the next. None of it is personal."""

from datetime import date
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bus_schemas.messages.intake import ImportKind, WordKind
from bus_schemas.upgrades import FORMAT
from replay.log.database import Damaged, Database
from replay.log.migration import intake_notes


class Stored(BaseModel):
    """A part of a note. Its field names are stored: see `bus_schemas.upgrades`."""

    model_config = ConfigDict(extra="forbid")


class Span(Stored):
    """Data on stays, which reaches from the day `first` to the instant `until`.

    It has every admission from `since` through `through`. If it is `whole`, it also has everybody
    who was in a bed by then. An extract of discharges goes on for `days_short` more days, which
    lack those still in a bed at its end until a later extract brings them.

    If it is of messages, `hours` has a digit for each hour from `first_hour` on: 1 if it had any.
    """

    first: date
    until: int
    since: date
    through: date
    whole: bool = False
    days_short: int = 0
    first_hour: int = 0
    hours: str = ""


class Import(Stored):
    """One import, and the `format` of the release that read its files. `where` picked its rows.

    It tells of everybody who left from the first day of `all_left` through the second, whenever
    they came, as a table of discharges does.
    """

    number: int
    kind: ImportKind
    facts: int
    until: int | None = None  # how far it moved the cursor
    spans: list[Span] = []
    where: dict[str, list[str]] = {}
    all_left: tuple[date, date] | None = None
    undone: bool = False
    format: int = FORMAT


class Note(Stored):
    """A row of `intake_notes`, under `KEY`."""

    KEY: ClassVar[str]

    @classmethod
    def load(cls, db: Database) -> Self:
        try:
            return cls.model_validate_json(cls.stored(db))
        except ValidationError:
            raise Damaged(db.path, f"intake's note '{cls.KEY}' cannot be read") from None

    @classmethod
    def stored(cls, db: Database) -> str:
        """The note's JSON in today's format, also from a log that is not migrated yet."""
        with db.transaction():
            if (version := db.format) < FORMAT:
                return intake_notes(db, version).get(cls.KEY, "{}")
            return db.value("SELECT value FROM intake_notes WHERE key = ?", cls.KEY) or "{}"

    def save(self, db: Database) -> None:
        text = self.model_dump_json()
        db.run("INSERT OR REPLACE INTO intake_notes VALUES (?, ?)", self.KEY, text)


class Position(Note):
    """How far the log has come.

    Every move of a stay and every midnight up to `cursor` is in the log. Later ones are in the
    records only while a file is `playing`, as are all other events after `played`.

    A live feed's clock is the wall clock plus `offset`; it last spoke at `heard_at`, and the
    clock's events up to `ticked` are logged.
    """

    KEY = "position"

    cursor: int | None = None
    playing: bool = False
    offset: float = 0
    heard_at: int | None = None
    ticked: int = 0
    heard: list[Span] = []
    played: int | None = None


class Sources(Note):
    """Where the data came from, the key of its pseudonyms, and the words met in it."""

    KEY = "sources"

    key_id: str = ""
    imports: list[Import] = []
    has_listings: bool = False
    words: dict[WordKind, dict[str, str]] = {}  # the first spelling of each
    capacity: dict[str, dict[date, int]] = {}  # as it is logged

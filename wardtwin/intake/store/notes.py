"""What intake remembers between one import or message and the next. None of it is personal."""

from datetime import date
from typing import Self

from pydantic import BaseModel

from bus_schemas.messages.intake import ImportKind, WordKind
from replay.log.database import Database


class Span(BaseModel):
    """Data on stays, which reaches from the day `first` to the instant `until`.

    It has every admission from `since` through `through`. If it is `whole`, it also has everybody
    who was in a bed by then.
    """

    first: date
    until: int
    since: date
    through: date
    whole: bool = False


class Import(BaseModel):
    number: int
    kind: ImportKind
    facts: int
    until: int | None = None  # how far it moved the cursor
    spans: list[Span] = []
    undone: bool = False


class Note(BaseModel):
    """A row of `intake_notes`."""

    @classmethod
    def load(cls, db: Database) -> Self:
        return cls.model_validate_json(cls.stored(db))

    @classmethod
    def stored(cls, db: Database) -> str:
        return db.value("SELECT value FROM intake_notes WHERE key = ?", cls.__name__) or "{}"

    def save(self, db: Database) -> None:
        name = type(self).__name__
        db.run("INSERT OR REPLACE INTO intake_notes VALUES (?, ?)", name, self.model_dump_json())


class Position(Note):
    """How far the log has come.

    Every move of a stay and every midnight up to `cursor` is in the log. Later ones are in the
    records only while a file is `playing`. A live feed's clock is the wall clock plus `offset`; it
    last spoke at `heard_at`, and the clock's events up to `ticked` are logged.
    """

    cursor: int | None = None
    playing: bool = False
    offset: float = 0
    heard_at: int | None = None
    ticked: int = 0
    heard: list[Span] = []


class Sources(Note):
    """Where the data came from, and the key and the settings under which it was understood."""

    key_id: str = ""
    settings: str = ""
    imports: list[Import] = []
    has_listings: bool = False
    words: dict[WordKind, dict[str, str]] = {}  # the first spelling of each
    capacity: dict[str, dict[date, int]] = {}  # as it is logged

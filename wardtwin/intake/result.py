"""What an import did."""

from datetime import date, datetime
from operator import itemgetter

from pydantic import BaseModel

from bus_schemas.messages.intake import WordKind
from bus_schemas.messages.wards import WhyIncomplete
from wardtwin.intake.changes import Changes


class ImportResult(BaseModel):
    """What an import did. It counts stays, listings, appointments or figures, not rows.

    It has no `number` if it brought nothing new.
    """

    number: int | None = None
    new: int = 0
    changed: int = 0
    known: int = 0
    left_out: dict[str, int] = {}
    since: date | None = None
    through: date | None = None
    bed_list: bool = False
    complete_days: int | None = None
    incomplete_days: dict[WhyIncomplete, int] = {}
    withdrawn: int = 0
    restated_days: int = 0
    too_long: int = 0
    overlaps: int = 0  # stays that began while their patient was in another
    new_words: list[tuple[WordKind, str]] = []
    found: dict[str, int] = {}  # by a reconciliation, in the list that was made at `as_of`
    as_of: datetime | None = None
    remarks: list[str] = []

    def count(self, changes: Changes) -> None:
        """Take the counts of records from what was worked out."""
        self.new, self.changed, self.known = itemgetter("new", "changed", "known")(changes.tally)
        self.left_out = dict(changes.left_out.most_common())
        self.overlaps = changes.overlaps

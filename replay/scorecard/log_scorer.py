"""The scorecard of a log that may still be growing."""

from datetime import date

from agents.models import ModelStore
from agents.policy import Progress, quietly
from bus_schemas.messages import PAYLOADS
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.intake import Imported, Undone
from bus_schemas.messages.wards import CapacityChanged
from replay.log import EventLog
from replay.log.backup import intact_since
from replay.log.history import history_of
from replay.scorecard import Scorecard, Scorer

STEP_EVENTS = 5000  # of the progress bar

# Most of a log is about single patients in beds. Only the waitlist's score needs any of that.
_WITH_BEDS = [kind for kind in PAYLOADS if not kind.startswith(("emergency.", "booking."))]
_WITHOUT_BEDS = [kind for kind in _WITH_BEDS if not kind.startswith("ward.")]
_CHANGES_THE_PAST = [each.TYPE for each in (Imported, Undone, Configured, CapacityChanged)]


class LogScorer:
    """Scores logged advice, and asks the agents about imported history.

    Each call reads only the events since the last. It starts again after an erasure or a prune,
    and after whatever changes the imported past. With `since`, earlier advice is left out.
    """

    def __init__(self, models: ModelStore, since: date | None = None) -> None:
        self._models, self._since = models, since
        self._scorer = Scorer(models)
        self._log_id, self._seq, self._types = "", 0, _WITHOUT_BEDS
        self._card: Scorecard | None = None

    def card(self, log: EventLog, progress: Progress = quietly) -> Scorecard:
        """The scorecard of the log as it now stands."""
        card, self._card = self._card, None  # a failure halfway leaves nothing to go on from
        log_id, head = log.id, log.head
        afresh = card is None or log_id != self._log_id or head < self._seq
        if card and not afresh and head == self._seq:
            self._card = card
            return card
        if afresh or self._past_has_changed(log, head) or not self._read(log, head, progress):
            self._log_id = log_id
            self._start(log, head, progress)
        self._card = self._scorer.card()
        return self._card

    def _past_has_changed(self, log: EventLog, head: int) -> bool:
        kinds = {event.type for event in log.events(self._seq, head, _CHANGES_THE_PAST)}
        return Imported.TYPE in kinds or bool(kinds and self._scorer.has_imports)

    def _start(self, log: EventLog, head: int, progress: Progress) -> None:
        while True:
            self._scorer, self._seq = Scorer(self._models, intact_since(log, self._since)), 0
            if self._read(log, head, progress):
                break
        if self._scorer.has_imports:
            self._scorer.look_back(log.state(head), history_of(log, head), progress)

    def _read(self, log: EventLog, head: int, progress: Progress) -> bool:
        """Take in the new events. False if a waitlist turns up, whose beds were passed over."""
        for after in progress(range(self._seq, head, STEP_EVENTS), "Reading the log"):
            for event in log.events(after, min(after + STEP_EVENTS, head), self._types):
                self._scorer.see(event)
                if self._types is _WITHOUT_BEDS and self._scorer.has_waitlist:
                    self._types = _WITH_BEDS
                    return False
        self._seq = head
        return True

"""A quicker way to log the stays of a large extract, which saves a quarter of its time."""

from datetime import datetime
from typing import NamedTuple, cast

from pydantic_core import to_json

from bus_schemas.messages.envelope import IMPORT, Message, Payload
from replay.sequencer import Sequencer

BULK_FACTS = 5000  # a larger import is one unpublished transaction, and consumers catch up on it
CACHE_KILOBYTES = 65_536  # of SQLite's pages, since pseudonyms reach its indexes in no order


class _Event(NamedTuple):
    """All that the fold and the log read of a stay's event."""

    seq: int
    id: str
    source: str
    type: str
    subject: str
    at: int
    data: Payload


class Bulk:
    """Writes the same bytes as `Sequencer.record`, without building and checking a `Message`.

    Use it only within `Sequencer.all_or_nothing`, where nobody else is handed the events.
    """

    def __init__(self, sequencer: Sequencer) -> None:
        self._sequencer, self._state = sequencer, sequencer.state
        self._zone = sequencer.state.site.zone
        self._texts: dict[int, tuple[Payload, str]] = {}  # stays share their payloads

    def record(self, at: int, subject: str, data: Payload) -> None:
        if id(data) not in self._texts:
            self._texts[id(data)] = data, data.model_dump_json(exclude_none=True)
        seq, kind = self._state.seq + 1, data.TYPE
        name, time = f"{IMPORT}-{seq}", to_json(datetime.fromtimestamp(at, self._zone)).decode()
        body = (
            f'{{"specversion":"1.0","id":"{name}","source":"{IMPORT}","type":"{kind}",'
            f'"time":{time},"subject":"{subject}","seq":{seq},"data":{self._texts[id(data)][1]}}}'
        )
        event = _Event(seq, name, IMPORT, kind, subject, at, data)
        self._sequencer.restore(cast(Message, event), body)

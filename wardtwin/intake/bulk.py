"""A quicker way to log the stays of a large extract, which saves a quarter of its time."""

from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic_core import to_json

from bus_schemas.messages.envelope import IMPORT, Payload
from replay.sequencer import Sequencer
from twin.calendar import DAY, local_time
from wardtwin.intake.store.payload_json import json_of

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


class _Day(NamedTuple):
    """A local day's instants, and the JSON of its times before and after the time of day."""

    begins: int
    ends: int
    date: str
    offset: str


_NO_DAY = _Day(0, 0, "", "")
_MINUTES = [f"{hour:02}:{minute:02}:" for hour in range(24) for minute in range(60)]
_SECONDS = [f"{second:02}" for second in range(60)]


class Bulk:
    """Writes the same bytes as `Sequencer.record`, without building and checking a `Message`.

    Use it only within `Sequencer.all_or_nothing`, where nobody else is handed the events.
    """

    def __init__(self, sequencer: Sequencer) -> None:
        self._sequencer, self._state = sequencer, sequencer.state
        self._zone = sequencer.state.site.zone
        self._day = _NO_DAY

    def record(self, at: int, subject: str, data: Payload) -> None:
        seq, kind, day = self._state.seq + 1, data.TYPE, self._day
        if not day.begins <= at < day.ends:
            day = self._day = _day_of(at, self._zone)
        if day.ends:
            minutes, seconds = divmod(at - day.begins, 60)
            time = f"{day.date}{_MINUTES[minutes]}{_SECONDS[seconds]}{day.offset}"
        else:
            time = to_json(local_time(at, self._zone)).decode()
        name = f"{IMPORT}-{seq}"
        body = (
            f'{{"specversion":"1.0","id":"{name}","source":"{IMPORT}","type":"{kind}",'
            f'"time":{time},"subject":"{subject}","seq":{seq},"data":{json_of(data)}}}'
        )
        event: Any = tuple.__new__(_Event, (seq, name, IMPORT, kind, subject, at, data))
        self._sequencer.restore(event, body)


def _day_of(at: int, zone: ZoneInfo) -> _Day:
    """The day of an instant, or an empty one if the clocks change on it."""
    moment = local_time(at, zone)
    begins = at - 3600 * moment.hour - 60 * moment.minute - moment.second
    offsets = {local_time(each, zone).utcoffset() for each in (begins, at, begins + DAY - 1)}
    text = to_json(moment).decode()
    return _Day(begins, begins + DAY, text[:12], text[20:]) if len(offsets) == 1 else _NO_DAY

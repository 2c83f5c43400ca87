"""Playing a log onto a broker again, under another site's name."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from threading import Event
from uuid import uuid4

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.envelope import Message, decode
from bus_schemas.messages.redaction import Checkpoint
from bus_schemas.messages.requests import PageRequested, SnapshotRequested
from bus_schemas.replies import Head, Page, Snapshot
from bus_schemas.site.file import changed
from replay.inbox import open_letter
from replay.log import Entry, EventLog
from replay.ports import Wire
from replay.runner import BEAT_SECONDS, GROUP_EVENTS, POLL_SECONDS
from replay.sequencer import PAGE_EVENTS
from wardtwin.bus.address import Login
from wardtwin.bus.wire import mqtt_wire, require_no_other_twin

LINGER_SECONDS = 2.0  # after the last event or request, for consumers that are catching up


def republish(
    log: EventLog, span: tuple[int, int], login: Login, name: str, speed: float | None, stop: Event
) -> int:
    """Publish a span of the log, at `speed` or as fast as possible, and return how many events.

    Consumers get heartbeats, snapshots and catch-up as from a twin. No question is open to them.
    """
    site = log.state(1).site
    changed(site, {"name": name}, "--publish-as")
    if name == site.name:
        raise BadInput(f"--publish-as: '{name}' is the log's own name; a copy needs another")
    require_no_other_twin(login, name, log_id="")
    with mqtt_wire(login, name) as wire:
        return _Republisher(log, wire, name, span[0]).play(span[1], speed, stop)


class _Republisher:
    def __init__(self, log: EventLog, wire: Wire, name: str, after: int) -> None:
        self._log, self._wire, self._name = log, wire, name
        self._run, self._began, self._seq = uuid4().hex, after, after
        self._beat_at = self._busy_at = 0.0

    def play(self, through: int, speed: float | None, stop: Event) -> int:
        started, first_instant, published = time.monotonic(), None, 0
        for entry in self._entries(self._seq, through):
            first_instant = entry.event.at if first_instant is None else first_instant
            due = started + (entry.event.at - first_instant) / speed if speed else 0
            if published % GROUP_EVENTS == 0:
                self._serve(0)
            while (early := due - time.monotonic()) > 0 and not stop.is_set():
                self._serve(min(early, POLL_SECONDS))
            if stop.is_set():
                break
            self._wire.publish([entry])
            self._seq, published = entry.event.seq or 0, published + 1
        self._busy_at = time.monotonic()
        while time.monotonic() < self._busy_at + LINGER_SECONDS and not stop.is_set():
            self._serve(POLL_SECONDS)
        return published

    def _serve(self, timeout_seconds: float) -> None:
        run, seq = self._run, self._seq
        head = Head(log=run, run=run, resumed_from=self._began, seq=seq, answered_through=seq)
        if time.monotonic() >= self._beat_at + BEAT_SECONDS:
            self._beat_at = time.monotonic()
            self._wire.beat(head)
        for letter in self._wire.receive(timeout_seconds):
            with suppress(Refusal):
                match open_letter(letter).data:
                    case SnapshotRequested():
                        state = self._log.snapshot_state(seq)
                        site = state.site.model_copy(update={"name": self._name})
                        state = replace(state, site=site)
                        self._wire.reply(letter.sender, Snapshot(head=head, state=state.dump()))
                    case PageRequested(after=after):
                        page = islice(self._entries(after, seq), PAGE_EVENTS)
                        events = tuple(entry.body for entry in page)
                        self._wire.reply(letter.sender, Page(head=head, after=after, events=events))
                    case _:
                        continue
                self._busy_at = time.monotonic()

    def _entries(self, after: int, through: int) -> Iterator[Entry]:
        """In short reads, since a long one would keep a running twin's journal from shrinking."""
        while events := list(islice(self._log.events(after, through), PAGE_EVENTS)):
            for event in map(self._renamed, events):
                yield Entry(event, event.encode(), 0.0)
            after = events[-1].seq or through

    def _renamed(self, event: Message) -> Message:
        if not isinstance(event.data, Configured | Checkpoint):
            return event
        document = json.loads(event.encode())
        document["data"].get("state", document["data"])["site"]["name"] = self._name
        return decode(json.dumps(document))

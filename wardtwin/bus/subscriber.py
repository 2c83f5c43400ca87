"""A consumer's end of the bus: the log in order, and messages sent until they are confirmed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import uuid4

from pydantic import ValidationError

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.envelope import TOLERANT, Message, cannot_fold, decode
from bus_schemas.messages.requests import PageRequested, Request, SnapshotRequested
from bus_schemas.replies import REPLY, Confirmed, Head, Page, Piece, Refused, Reply, Snapshot
from bus_schemas.topics import Topics
from twin.state import State
from wardtwin.bus.address import Login
from wardtwin.bus.link import Link

RETRY_SECONDS = 1.0
MAX_AHEAD = 5000  # events kept from beyond a gap
MAX_LAG = 100_000  # further behind than this, a snapshot is the quicker way


class Subscriber:
    """Follows one site. `state` is `None` until the sequencer has sent a snapshot."""

    def __init__(self, link: Link, topics: Topics, name: str) -> None:
        self._link, self._topics, self._name = link, topics, name
        self.state: State | None = None
        self.head: Head | None = None
        self.heard_at = 0.0  # on the monotonic clock, when the sequencer last spoke
        self.refusals: list[Refused] = []  # of this sender's messages, during the last `poll`
        self._ahead: dict[int, Message] = {}  # by the `seq` that each one follows
        self._unconfirmed: dict[str, tuple[Message, float]] = {}
        self._requested_at = -RETRY_SECONDS
        self._pieces: list[Piece] = []  # of the reply that is arriving
        self._unreadable: tuple[int, BadInput] | None = None  # the `seq` before it, and why

    @property
    def lag(self) -> int:
        """How many events the fold is known to be behind."""
        if self.state is None or self.head is None:
            return 0
        return max(0, self.head.seq - self.state.seq)

    @property
    def unconfirmed(self) -> int:
        return len(self._unconfirmed)

    def poll(self, timeout_seconds: float) -> Iterator[Message]:
        """Yield each next event just after `state` has taken it in.

        Unknown fields are ignored. At an event that this release cannot fold, it raises `BadInput`.
        """
        self.refusals = []
        self._ask_for_what_is_missing()
        for topic, content in self._link.receive(timeout_seconds):
            try:
                self._take(topic, content)
            except (Refusal, ValidationError):
                continue  # if this was an event of the log, the gap shows, and a page brings it
        while self.state and (event := self._ahead.pop(self.state.seq, None)):
            try:
                self.state.apply(event)
            except Refusal:  # the log holds nothing impossible, so this fold has left it
                self._begin_again()
                break
            yield event
        if self.state and self._unreadable and self._unreadable[0] == self.state.seq:
            raise self._unreadable[1]
        self._resend()

    def send(self, message: Message) -> None:
        """Send a message now, and again until the sequencer confirms or refuses it."""
        self._unconfirmed[message.id] = (message, time.monotonic())
        self._link.publish(self._topics.inbox(self._name), message.encode())

    def _take(self, topic: str, content: bytes) -> None:
        if topic == self._topics.head:
            self._hear(Head.model_validate_json(content, **TOLERANT))
        elif topic == self._topics.replies(self._name):
            self._take_reply(REPLY.validate_json(content, **TOLERANT))
        elif len(self._ahead) < MAX_AHEAD:
            event = decode(content, tolerant=True)
            self._keep(event, (event.seq or 0) - 1)

    def _keep(self, event: Message, after: int) -> None:
        if after >= (self.state.seq if self.state else 0):
            self._ahead[after] = event

    def _hear(self, head: Head) -> None:
        known = self.head or head
        restarted = head.run != known.run
        if restarted and (head.log != known.log or head.resumed_from < known.seq):
            self._begin_again()  # another log has the site's name, or a backup was restored
        if restarted or head.seq >= known.seq:
            self.head = head
        self.heard_at = time.monotonic()

    def _begin_again(self) -> None:
        """Forget the fold, and the answers that came from it. A feed's news is still true."""
        self.state = self._unreadable = None
        self._ahead.clear()
        self._unconfirmed = {
            name: sent for name, sent in self._unconfirmed.items() if sent[0].cause is None
        }

    def _take_reply(self, reply: Reply) -> None:
        if isinstance(reply, Confirmed | Refused):
            ours = [name for name in reply.ids if self._unconfirmed.pop(name, None)]
            if ours and isinstance(reply, Refused) and reply.code != "repeat":
                self.refusals.append(reply)
            return
        if isinstance(reply, Piece):
            return self._take_piece(reply)
        self._hear(reply.head)
        if isinstance(reply, Page):
            self._take_page(reply)
        elif isinstance(reply, Snapshot) and (self.state is None or self.lag > MAX_LAG):
            offered = _state_in(reply)
            if self.state is None or offered.seq > self.state.seq:
                self.state = offered
                self._ahead = {seq: e for seq, e in self._ahead.items() if seq >= offered.seq}
            else:
                self._request(PageRequested(after=self.state.seq))
                return
        self._requested_at = -RETRY_SECONDS

    def _take_piece(self, piece: Piece) -> None:
        """Gather a large reply. One that has lost a piece is asked for again."""
        if piece.index == 0:
            self._pieces = [piece]
        elif self._pieces and (self._pieces[0].reply, len(self._pieces)) == (
            piece.reply,
            piece.index,
        ):
            self._pieces.append(piece)
        self._requested_at = time.monotonic()
        if len(self._pieces) == piece.count:
            text, self._pieces = "".join(each.text for each in self._pieces), []
            self._take_reply(REPLY.validate_json(text, **TOLERANT))

    def _take_page(self, page: Page) -> None:
        after = page.after
        for text in page.events:
            try:
                event = decode(text, tolerant=True)
            except Refusal as refusal:
                self._unreadable = after, cannot_fold(text, refusal)
                return
            self._keep(event, after)
            after = event.seq or 0

    def _ask_for_what_is_missing(self) -> None:
        if time.monotonic() < self._requested_at + RETRY_SECONDS:
            return
        if self.state is None or self.lag > MAX_LAG:
            if self.head:  # a sequencer is there to answer
                self._request(SnapshotRequested())
        elif self.lag or self._ahead:
            self._request(PageRequested(after=self.state.seq))

    def _request(self, request: Request) -> None:
        self._requested_at = time.monotonic()
        message = Message(
            id=uuid4().hex,
            source=self._name,
            type=request.TYPE,
            time=datetime.now(UTC),
            data=request,
        )
        self._link.publish(self._topics.inbox(self._name), message.encode())

    def _resend(self) -> None:
        overdue = time.monotonic() - RETRY_SECONDS
        for message, sent_at in list(self._unconfirmed.values()):
            if sent_at < overdue:
                self.send(message)


def _state_in(snapshot: Snapshot) -> State:
    try:
        return State.load(snapshot.state) if snapshot.state else State()
    except (Refusal, ValidationError):
        raise BadInput(
            "this wardtwin cannot read the twin's snapshot: upgrade it to the twin's release"
        ) from None


@contextmanager
def subscribe(login: Login, site: str, name: str) -> Iterator[Subscriber]:
    """Follow a site as the sender `name`. An event that is lost shows by its `seq`."""
    topics = Topics(site)
    with Link(login, [topics.head, topics.replies(name)], [topics.events()]) as link:
        yield Subscriber(link, topics, name)

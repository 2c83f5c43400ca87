"""One MQTT connection, with paho's traps closed."""

import math
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Condition, Event
from typing import Any, NamedTuple, Self
from uuid import uuid4

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from bus_schemas.errors import BadInput
from wardtwin.bus.address import Login

MAX_IN_FLIGHT = 500
MAX_WAITING = 20_000  # received and not yet read; the log makes good whatever is dropped
CONNECT_SECONDS = 10.0
STEADY_SECONDS = 10.0  # a connection that is lost twice within this long is of no use


class Delivery(NamedTuple):
    topic: str
    content: bytes


class Link:
    """A clean session at QoS 1 that reconnects and subscribes again by itself.

    It promises no delivery: what it cannot send now it drops, and the log or a resend recovers it.
    The topics in `unacknowledged` are received at QoS 0, which saves the broker half of its work.
    """

    def __init__(
        self, login: Login, subscriptions: Sequence[str], unacknowledged: Sequence[str] = ()
    ) -> None:
        self._login = login
        self._subscriptions = [(t, 1) for t in subscriptions] + [(t, 0) for t in unacknowledged]
        self._received: Queue[Delivery] = Queue(MAX_WAITING)
        self._answered, self._refusal = Event(), ""
        self._room, self._in_flight, self._stalled = Condition(), 0, False
        self._lost_at = (-math.inf, -math.inf)  # the last two times, on the monotonic clock
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"wardtwin{uuid4().hex[:15]}")
        client.username_pw_set(login.username, login.password)
        client.max_inflight_messages_set(0)
        client.reconnect_delay_set(1, 2)
        client.connect_timeout = CONNECT_SECONDS
        client.on_socket_open = self._on_socket_open
        client.on_connect = self._on_connect
        client.on_subscribe = lambda *_: self._answered.set()
        client.on_message = self._on_message
        client.on_publish = self._on_publish

    def __enter__(self) -> Self:
        login = self._login
        try:
            if login.tls:
                self._client.tls_set(str(login.ca_file) if login.ca_file else None)
        except OSError as error:
            raise BadInput(
                f"WARDTWIN_BROKER_CA_FILE: cannot read {login.ca_file} as a PEM certificate "
                f"({error.strerror})"
            ) from None
        try:
            self._client.connect(login.host, login.port)
        except OSError as error:
            raise BadInput(
                f"cannot reach the broker at {login.place} ({error.strerror or error}): "
                "start it, or correct --broker"
            ) from None
        self._client.on_disconnect = self._on_disconnect
        self._client.loop_start()
        if not self._answered.wait(CONNECT_SECONDS) or self._refusal:
            self.__exit__()
            raise BadInput(
                f"the broker at {login.place} did not admit '{login.username}' "
                f"({self._refusal or 'no answer'}): check the address and the password"
            )
        return self

    def __exit__(self, *_: object) -> None:
        with self._room:  # paho's `disconnect` does not flush
            self._room.wait_for(lambda: self._in_flight <= 0 or not self.connected, timeout=2)
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    @property
    def steady(self) -> bool:
        """Whether it is connected, and is not being dropped again and again."""
        return self.connected and time.monotonic() > self._lost_at[0] + STEADY_SECONDS

    def publish(self, topic: str, content: str | bytes) -> None:
        """Send, waiting briefly if the broker is behind."""
        if not self.connected:
            return
        with self._room:
            if self._in_flight >= MAX_IN_FLIGHT and not self._wait_for_room():
                return
            self._in_flight += 1
        self._client.publish(topic, content, qos=1)

    def receive(self, timeout_seconds: float) -> list[Delivery]:
        """Up to 1,000 of the messages that have come, waiting that long for the first."""
        deliveries: list[Delivery] = []
        with suppress(Empty):
            deliveries.append(self._received.get(timeout=timeout_seconds))
            while len(deliveries) < 1000:
                deliveries.append(self._received.get_nowait())
        return deliveries

    def put(self, delivery: Delivery) -> None:
        """Receive a message from this process, as if the broker had passed it on."""
        with suppress(Full):
            self._received.put_nowait(delivery)

    def _wait_for_room(self) -> bool:
        """A broker that has hung costs one wait, not one for each message."""
        if not self._stalled:
            self._stalled = not self._room.wait_for(lambda: self._in_flight < MAX_IN_FLIGHT, 2)
        return not self._stalled

    # An exception in a callback would end paho's thread in silence, so they do next to nothing.

    def _give_up(self, reason: str) -> None:
        if not self._answered.is_set():
            self._refusal = reason
            self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        self._lost_at = self._lost_at[1], time.monotonic()
        self._give_up("it closed the connection")

    def _on_socket_open(self, client: Client, userdata: Any, opened: Any) -> None:
        with suppress(OSError):
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _on_connect(self, client: Client, _: Any, flags: Any, code: ReasonCode, *__: Any) -> None:
        if code.is_failure:
            self._give_up(str(code).lower())
        else:
            client.subscribe(self._subscriptions)

    def _on_message(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        with suppress(UnicodeDecodeError):
            self.put(Delivery(message.topic, bytes(message.payload)))

    def _on_publish(self, *_: Any) -> None:
        with self._room:
            self._in_flight, self._stalled = self._in_flight - 1, False
            self._room.notify_all()

"""The CloudEvents 1.0 envelope that every message travels in."""

import json
from typing import Annotated, Any, ClassVar, Literal, TypeVar, cast

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from bus_schemas.errors import BadInput, Refusal

TWIN = "twin"  # the source of what the twin itself writes
FEED = "feed"  # the source of news from a real hospital
IMPORT = "import"  # the source of history, which asks no agent

PAYLOADS: dict[str, type["Payload"]] = {}

# How a consumer validates: a field or a CloudEvents extension that it does not know is ignored.
TOLERANT: dict[str, Any] = {"extra": "ignore", "context": "tolerant"}

Id = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[\x21-\x7e]+$")]
Sender = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,63}$")]
# Only a pseudonym fits, so a name or a record number cannot pass for a subject by mistake.
Subject = Annotated[str, Field(pattern=r"^[0-9a-f]{16,32}$")]
Count = Annotated[int, Field(ge=0, le=10_000_000)]
Reason = Annotated[str, Field(max_length=2000)]


class Part(BaseModel):
    """A piece of a message's data. `None` is never written, so it is only ever a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Payload(Part):
    """The `data` of one type of message."""

    TYPE: ClassVar[str]
    SENDERS: ClassVar[tuple[str, ...]] = ()  # who besides the twin may send it

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "TYPE" in vars(cls):
            PAYLOADS[cls.TYPE] = cls


P = TypeVar("P", bound=Payload)


def tolerance(info: ValidationInfo) -> dict[str, Any]:
    """The options with which a validator checks a nested part as strictly as its whole."""
    return TOLERANT if info.context else {}


class Message(Part):
    """An event or an action. The sequencer adds `seq`; `cause` is the `id` of what it answers."""

    specversion: Literal["1.0"] = "1.0"
    id: Id
    source: Sender
    type: str
    time: AwareDatetime
    subject: Subject | None = None
    cause: Id | None = None
    seq: Annotated[int, Field(ge=0)] | None = None
    datacontenttype: Literal["application/json"] | None = None
    data: SerializeAsAny[Payload]

    @field_validator("data", mode="before")
    @classmethod
    def _as_its_type(cls, data: object, info: ValidationInfo) -> Payload:
        # Every event passes here, so it avoids pydantic's slow `isinstance` and `model_validate`.
        if type(data) is not dict and isinstance(data, Payload):
            return data
        payload = PAYLOADS.get(info.data.get("type", ""))
        if payload is None:
            raise Refusal("unknown_type", "type: wardtwin has no message of this type")
        validate = payload.__pydantic_validator__.validate_python
        return cast(Payload, validate(data, **tolerance(info)))

    @property
    def at(self) -> int:
        """`time` in whole seconds since 1970, the clock of the fold and the simulator."""
        return int(self.time.timestamp())

    def encode(self) -> str:
        return self.model_dump_json(exclude_none=True)


def data_of(message: Message, payload: type[P]) -> P:
    """The message's data, known to be of that type."""
    if not isinstance(message.data, payload):
        raise TypeError(f"expected {payload.TYPE}, not {message.type}")
    return message.data


def subject_of(message: Message) -> str:
    """The message's subject. Raises `Refusal` if it has none."""
    if message.subject is None:
        raise Refusal("malformed", f"subject: {message.type} needs one")
    return message.subject


def decode(text: str | bytes, *, tolerant: bool = False) -> Message:
    """Parse and validate a message. A `Refusal` names the field and never repeats its value.

    What is to be written to a log is checked strictly. A consumer is `tolerant` of unknown fields.
    """
    try:
        validate = Message.__pydantic_validator__.validate_json
        return cast(Message, validate(text, **TOLERANT) if tolerant else validate(text))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))[:100] or "message"
        raise Refusal("malformed", f"{where}: {fault['msg']}") from None


def cannot_fold(text: str, refusal: Refusal) -> BadInput:
    """The error with which a consumer stops at a logged event that `decode` has refused."""
    try:
        event = dict(json.loads(text))
    except (TypeError, ValueError):
        raise refusal from None  # it is no event at all
    cause = "" if refusal.code == "unknown_type" else f" ({refusal})"
    return BadInput(
        f"event {event.get('seq')} has the type {event.get('type')!a:.100}, which this wardtwin "
        f"cannot fold{cause}: upgrade it to the release that wrote the log"
    )

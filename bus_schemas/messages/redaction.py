"""What `log prune` and `log erase` leave in a log."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from bus_schemas.messages.envelope import Payload

Seq = Annotated[int, Field(ge=0)]


class Checkpoint(Payload):
    """Stands in for the last removed row, and replaces the state.

    `state` is the fold as it was here, less the removed patients, so it keeps their daily totals.
    """

    TYPE = "log.checkpoint"

    state: dict[str, JsonValue]


class Redacted(Payload):
    """Patient-level rows were removed, which left `gaps` more numbers out of `seq`.

    Questions from `inexact_from` through `inexact_through` were asked of a state that is gone.
    """

    TYPE = "log.redacted"

    by: Literal["prune", "erase"]
    before: dt.date | None = None
    rows: Seq
    gaps: Seq
    inexact_from: Seq
    inexact_through: Seq

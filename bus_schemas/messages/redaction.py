"""What `log prune` and `log erase` leave in a log."""

import datetime as dt
from copy import deepcopy
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.saved_state import SavedState
from bus_schemas.upgrades import CHECKPOINT, FORMAT, upgraded

Seq = Annotated[int, Field(ge=0)]


class Checkpoint(Payload):
    """Stands in for the last removed row, and replaces the state.

    `state` is the fold as it was here, less the removed patients, so it keeps their daily totals.
    One without a `format` is of format 1. An earlier format is upgraded as it is read.
    """

    TYPE = "log.checkpoint"

    format: int = FORMAT
    state: SavedState

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(data.get("state"), dict)):
            return data
        version = data.get("format", 1)
        if version not in range(1, FORMAT + 1):
            raise ValueError(f"this wardtwin reads checkpoints up to format {FORMAT}")
        try:
            state = upgraded(deepcopy(data["state"]), CHECKPOINT, int(version))
        except (KeyError, TypeError, AttributeError):
            raise ValueError(f"this is not a state of format {version}") from None
        # Checked here, since not even a consumer may pass over an unknown part of the state.
        return data | {"format": FORMAT, "state": SavedState.model_validate(state)}


class Redacted(Payload):
    """Patient-level rows were removed, which left `gaps` more numbers out of `seq`.

    Questions from `inexact_from` through `inexact_through` were asked of a state that is gone.
    So were the planner's through `planner_through`, since its forecast learns from past stays,
    and the delay predictor's through `delay_through`, since it learns from a real list's past.
    """

    TYPE = "log.redacted"

    by: Literal["prune", "erase"]
    before: dt.date | None = None
    rows: Seq
    gaps: Seq
    inexact_from: Seq
    inexact_through: Seq
    planner_through: Seq | None = None
    delay_through: Seq | None = None

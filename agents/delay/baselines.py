"""Predictors that need no model of the ward."""

import numpy as np

from agents.models import Model
from agents.policy import Policy
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.waitlist import DelayPredicted, Joined, Percentiles
from twin.calendar import DAY
from twin.state import State


def class_average(state: State, event: Message, model: Model | None) -> Action:
    """What lately happened to the class."""
    outcomes = state.waitlist.outcomes.get(data_of(event, Joined).patient_class, [])
    waits = [outcome.waited_seconds / DAY for outcome in outcomes if outcome.admitted]
    if not waits:
        return Declined(reason="nobody of this class has been admitted yet")
    p10, p50, p90 = np.percentile(waits, [10, 50, 90]).round(3).tolist()
    return DelayPredicted(
        p_admit=round(len(waits) / len(outcomes), 4),
        wait_days=Percentiles(p10=p10, p50=p50, p90=p90),
    )


CLASS_AVERAGE = Policy(class_average)

"""The plan of a past moment: the one that was logged, or the one that the planner would give."""

from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from agents.roster import policy
from bus_schemas.messages.actions import Declined, Settled
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.responses import made_at
from replay.log import EventLog
from twin.calendar import DAY, instant
from twin.history import History
from twin.state import State


class LoggedPlan(NamedTuple):
    """A valid plan in the log, and whether the simulation carried it out."""

    plan: OccupancyPlanned
    carried_out: bool


def logged_plan(log: EventLog, zone: ZoneInfo, day: date, at: int | None) -> LoggedPlan | None:
    """The last plan for a day that was made by the instant `at`, or at any time without one.

    An import can bring a day's plan late, so those logged up to two days after it began count.
    """
    begins, found = instant(day, zone), None
    span = log.seq_at(begins - 1), log.seq_at(begins + 2 * DAY)
    for event in log.events(*span, [OccupancyPlanned.TYPE]):
        plan, seq = event.data, event.seq or 0
        assert isinstance(plan, OccupancyPlanned)
        if plan.date == day and (at is None or made_at(plan, zone).timestamp() <= at):
            verdict = next(log.events(seq, seq + 1)).data
            if isinstance(verdict, Settled) and verdict.outcome in ("applied", "shadowed"):
                found = LoggedPlan(plan, verdict.outcome == "applied")
    return found


def asked_plan(state: State, at: int, history: History | None) -> OccupancyPlanned | str:
    """The plan that the site's planner gives for an instant, or why there is none."""
    setup = state.agents.get("planner")
    look_back = policy("planner", setup.policy).look_back if setup else None
    if look_back is None:
        return "none was logged"
    answer = look_back(state, at, history)
    if isinstance(answer, OccupancyPlanned):
        return answer
    return answer.reason if isinstance(answer, Declined) else "the planner gave none"

"""Where the data comes from, and whether the feed and the agents keep up."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from twin.calendar import local_time
from twin.state import State
from wardtwin.dashboard.occupancy import is_complete
from wardtwin.dashboard.recent import AgentActivity, Recent

Standing = Literal["answering", "declining", "silent", "not_asked"]


class Feed(BaseModel):
    """`complete` is false while the data is known to cover the hospital only in part."""

    kind: Literal["simulation", "live", "files"]
    last_heard: datetime | None
    stale: bool
    complete: bool
    last_complete_day: date | None
    implausibly_long_stays: int


class Agent(BaseModel):
    """`asked` counts the latest questions, and `missed` those that the staff rule had to decide."""

    agent: str
    policy: str
    model: str | None
    state: Standing
    asked: int
    missed: int
    last_answer: datetime | None


def feed(state: State, recent: Recent) -> Feed:
    quiet_since = state.feed.quiet_since
    complete_days = (day for day, census in reversed(state.census.days.items()) if census.complete)
    return Feed(
        kind="simulation"
        if state.origin == "simulated"
        else "live"
        if state.feed.live
        else "files",
        last_heard=local_time(quiet_since, state.site.zone) if quiet_since else recent.fed_at,
        stale=quiet_since is not None,
        complete=is_complete(state),
        last_complete_day=next(complete_days, None),
        implausibly_long_stays=len(state.feed.too_long),
    )


def agents(state: State, recent: Recent) -> list[Agent]:
    return [
        Agent(
            agent=role,
            policy=setup.policy,
            model=setup.model,
            state=_standing(record := recent.agents[role]),
            asked=len(record.in_time),
            missed=record.in_time.count(False),
            last_answer=record.answered_at,
        )
        for role, setup in state.agents.items()
    ]


def _standing(record: AgentActivity) -> Standing:
    if not record.in_time:
        return "not_asked"
    if not record.in_time[-1]:
        return "silent"
    return "declining" if record.declined else "answering"

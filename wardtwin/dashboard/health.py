"""Where the data comes from, and whether the feed and the agents keep up."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from replay.scorecard.findings import AGENT_NAMES
from twin.calendar import local_day, local_time
from twin.state import State
from wardtwin.dashboard.recent import AgentActivity, Recent
from wardtwin.dashboard.scene import Scene

Standing = Literal["answering", "declining", "silent", "not_asked"]


class Feed(BaseModel):
    """The source of the data. `complete` is false while it covers the hospital only in part.

    A look back from before any complete census has a `next_complete_day` in place of the last.
    """

    kind: Literal["simulation", "live", "files"]
    last_heard: datetime | None
    stale: bool
    complete: bool
    last_complete_day: date | None
    next_complete_day: date | None
    implausibly_long_stays: int


class Agent(BaseModel):
    """An agent's health. Of its latest questions, the staff rule had to decide `missed`."""

    agent: str
    name: str
    policy: str
    model: str | None
    state: Standing
    asked: int
    missed: int
    last_answer: datetime | None


def feed(scene: Scene) -> Feed:
    """The feed at the scene's moment."""
    state, recent = scene.state, scene.recent
    then = scene.then if scene.is_past else state
    quiet_since = then.feed.quiet_since
    days = scene.history.days if scene.is_past else state.census.days
    today = local_day(then.clock, state.site.zone)
    complete = [day for day, census in days.items() if census.complete]
    last = max((day for day in complete if day < today), default=None)
    return Feed(
        kind="simulation"
        if state.origin == "simulated"
        else "live"
        if state.feed.live
        else "files",
        last_heard=local_time(quiet_since, state.site.zone) if quiet_since else recent.fed_at,
        stale=quiet_since is not None,
        complete=scene.is_complete,
        last_complete_day=last,
        next_complete_day=None if last else min(complete, default=None),
        implausibly_long_stays=len(then.feed.too_long),
    )


def agents(state: State, recent: Recent) -> list[Agent]:
    """How each of the site's agents has lately done."""
    return [
        Agent(
            agent=role,
            name=AGENT_NAMES[role],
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

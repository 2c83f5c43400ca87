"""Everything on the page that is quick to work out, as one document. It holds totals alone."""

import time
from datetime import datetime

from pydantic import BaseModel, Field

from bus_schemas.messages.configuration import Mode, Origin
from replay.log import EventLog
from twin.calendar import local_time
from twin.state import State
from wardtwin.dashboard.beds import Beds, beds
from wardtwin.dashboard.clinic import ClinicView, clinic
from wardtwin.dashboard.current_forecast import CurrentForecast
from wardtwin.dashboard.health import Agent, Feed, agents, feed
from wardtwin.dashboard.outlook import Planner, planner
from wardtwin.dashboard.plan_preview import PlanPreview
from wardtwin.dashboard.recent import Recent


class Queue(BaseModel):
    unit: str
    waiting: int
    classes: list[str]


class View(BaseModel):
    """The hospital after event `seq`. A part is null if the site has no such unit."""

    site: str
    origin: Origin
    mode: Mode
    seq: int
    newest: bool = Field(description="Whether that is the log's last event.")
    time: datetime = Field(description="The log's clock, in the site's time zone.")
    began: datetime
    age_seconds: int = Field(
        description="Since the newest event was logged or, with real data, since it happened."
    )
    twin_running: bool | None = Field(None, description="Null if there is no way to tell.")
    feed: Feed
    agents: list[Agent]
    beds: Beds | None
    planner: Planner | None
    clinic: ClinicView | None
    waitlist: Queue | None


def view(
    state: State, recent: Recent, log: EventLog, unasked: PlanPreview, current: CurrentForecast
) -> View:
    record = recent.agents["planner"]
    answer = unasked.answer(state, record)
    forecast = current.of(state, log) if "planner" in state.agents else None
    site, source = state.site, feed(state, recent)
    if source.kind == "simulation":
        last_word = log.received(state.seq) or 0
    else:
        last_word = source.last_heard.timestamp() if source.last_heard else state.clock
    return View(
        site=site.name,
        origin=state.origin,
        mode=state.mode,
        seq=state.seq,
        newest=state.seq == log.head,
        time=local_time(state.clock, site.zone),
        began=local_time(state.began_at, site.zone),
        age_seconds=max(0, int(time.time() - last_word)),
        feed=source,
        agents=agents(state, recent),
        beds=beds(state, forecast),
        planner=planner(state, record, answer, forecast),
        clinic=clinic(state, recent),
        waitlist=_queue(state),
    )


def _queue(state: State) -> Queue | None:
    ward, queues = state.site.waitlist, state.waitlist.queues
    if not (ward or queues):
        return None
    return Queue(
        unit=ward.unit if ward else "admission",
        waiting=sum(map(len, queues.values())),
        classes=list(dict.fromkeys([*(ward.classes if ward else ()), *sorted(queues)])),
    )

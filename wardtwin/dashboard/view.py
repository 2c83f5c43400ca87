"""Everything on the page that is quick to work out, as one document. It holds totals alone."""

import time
from datetime import datetime

from pydantic import BaseModel, Field

from bus_schemas.messages.configuration import Mode, Origin
from twin.calendar import local_time
from twin.state import State
from wardtwin.dashboard.beds import Beds, beds
from wardtwin.dashboard.clinic import ClinicView, clinic
from wardtwin.dashboard.emergency import EmergencyView, emergency
from wardtwin.dashboard.health import Agent, Feed, agents, feed
from wardtwin.dashboard.outlook import Planner, forecast_of, planner
from wardtwin.dashboard.scene import Scene, opening_moment

AGEING = {"age_seconds", "dated_ahead", "twin_running"}  # the fields that `aged` sets


class Queue(BaseModel):
    """The waitlist's length, its classes, and the ward that it waits for."""

    unit: str
    waiting: int
    classes: list[str]


class View(BaseModel):
    """The hospital at `time`. A part is null if the site has no such unit."""

    site: str
    origin: Origin
    mode: Mode
    seq: int = Field(description="The last event that the log had by that time.")
    newest: bool = Field(description="Whether this is the latest view, and not a look back.")
    time: datetime = Field(description="The moment shown, in the site's time zone.")
    began: datetime
    latest: datetime = Field(description="The moment that is shown without `at`.")
    heard: datetime = Field(
        description="When the newest event was logged or, with real data, when it happened."
    )
    age_seconds: int = Field(0, description="Since `heard`, or 0 if that is in the future.")
    dated_ahead: bool = Field(False, description="Whether it is, as with shifted dates.")
    twin_running: bool | None = Field(None, description="Null if there is no way to tell.")
    feed: Feed
    agents: list[Agent]
    beds: Beds | None
    emergency: EmergencyView | None
    planner: Planner | None
    clinic: ClinicView | None
    waitlist: Queue | None


def view(scene: Scene) -> View:
    """The view of a scene. The clinic of a past one is left for the caller to add."""
    state, then, zone = scene.state, scene.then, scene.state.site.zone
    source, ahead = feed(scene), forecast_of(scene)
    heard = source.last_heard or local_time(then.clock, zone)
    if source.kind == "simulation":
        heard = local_time(int(scene.log.received(scene.seq) or 0), zone)
    return View(
        site=state.site.name,
        origin=state.origin,
        mode=state.mode,
        seq=scene.seq,
        newest=not scene.is_past,
        time=local_time(then.clock, zone),
        began=local_time(state.began_at, zone),
        latest=local_time(opening_moment(state), zone),
        heard=heard,
        feed=source,
        agents=agents(state, scene.recent),
        beds=beds(scene, None if isinstance(ahead, str) else ahead.forecast),
        emergency=emergency(then, state),
        planner=planner(scene, ahead) if "planner" in state.agents else None,
        clinic=None if scene.is_past else clinic(state, scene.recent),
        waitlist=_queue(scene.listed),
    )


def aged(shown: View, twin_running: bool | None) -> View:
    """A view with what changes even while the log does not."""
    age = int(time.time() - shown.heard.timestamp())
    changes = {"age_seconds": max(0, age), "dated_ahead": age < -3600, "twin_running": twin_running}
    return shown.model_copy(update=changes)


def _queue(state: State) -> Queue | None:
    ward, queues = state.site.waitlist, state.waitlist.queues
    if not (ward or queues):
        return None
    return Queue(
        unit=ward.unit if ward else "admission",
        waiting=sum(map(len, queues.values())),
        classes=list(dict.fromkeys([*(ward.classes if ward else ()), *sorted(queues)])),
    )

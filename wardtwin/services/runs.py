"""A run of the twin: what it plays, and the simulation without a broker."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from threading import Event

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import Mode
from bus_schemas.messages.intake import ImportKind
from bus_schemas.site import Site
from bus_schemas.site.file import changed, reference_site
from bus_schemas.site.reading import TableFormat
from replay.configuration import configure_simulated
from replay.daily_learning import DailyLearning
from replay.local import LocalWire
from replay.ports import Job, Watcher, World
from replay.runner import Pace, Runner
from replay.sequencer import Sequencer
from twin.calendar import instant, local_day
from twin.sim.hospital import SimulatedHospital
from twin.state import State
from wardtwin.home import Home
from wardtwin.intake.write_queue import WriteQueue


@dataclass(frozen=True)
class Run:
    """What to play. Whatever is left out stays as the log has it.

    `days` counts from the log's first day, so a run that has reached it does nothing.
    `feed` has the files of each kind of real table to play, and how to read them.
    """

    site: Site | None = None
    mode: Mode | None = None
    seed: int | None = None
    days: int | None = None
    feed: Mapping[ImportKind, tuple[Sequence[Path], TableFormat]] = field(default_factory=dict)
    live_feed: bool = False
    timezone: str | None = None

    def follows_live(self, state: State) -> bool:
        """Whether the twin follows a real hospital in real time."""
        return not self.feed and (self.live_feed or state.origin == "real")

    def world(self, home: Home, sequencer: Sequencer, progress: Progress = quietly) -> World:
        """Stage the premises, and return the source of the events."""
        state = sequencer.state
        if self.feed or self.follows_live(state):
            return self._real_world(home, sequencer)
        site = self.site
        if self.timezone:
            site = site or (state.site if state.seq else reference_site())
            site = changed(site, {"timezone": self.timezone}, "--timezone")
        seed = configure_simulated(sequencer, home.models, site, self.mode, self.seed, progress)
        return SimulatedHospital(state, seed, sequencer.record)

    def _real_world(self, home: Home, sequencer: Sequencer) -> World:
        if self.mode == "live":
            raise BadInput("real data always means shadow mode: leave out --mode live")
        if self.feed and self.live_feed:
            raise BadInput("a twin plays a file with --feed, or follows a live feed, not both")
        if not self.feed and self.days is not None:
            raise BadInput(
                "a real hospital is followed in real time: leave out --days, "
                "or name another --data to simulate"
            )
        from wardtwin.intake.importing import Files, open_feed, site_for  # pandas is slow to import
        from wardtwin.intake.live import Live

        if self.feed:
            extract = {
                kind: Files(paths, self.site, self.timezone, form)
                for kind, (paths, form) in self.feed.items()
            }
            return open_feed(home, sequencer, extract)
        return Live(sequencer, home.models, site_for(sequencer.state, self.site, self.timezone))

    def until(self, state: State) -> int | None:
        """The midnight that ends the last day."""
        if self.days is None:
            return None
        zone = state.site.zone
        return instant(local_day(state.began_at, zone) + timedelta(self.days), zone)


def jobs(home: Home, sequencer: Sequencer) -> list[Job]:
    """What a twin does between steps."""
    return [DailyLearning(sequencer, home.models), WriteQueue(home, sequencer)]


def simulate(
    home: Home,
    run: Run,
    watchers: Sequence[Watcher] = (),
    progress: Progress = quietly,
    stop: Event | None = None,
) -> State:
    """Run the twin and the agents in this thread, and return the final state."""
    with home.sequencer() as sequencer:
        world = run.world(home, sequencer, progress)
        wire = LocalWire(sequencer, home.models)
        stopped = (stop or Event()).is_set
        runner = Runner(
            sequencer, world, wire, time, Pace(), watchers, stopped, jobs(home, sequencer)
        )
        runner.run(run.until(sequencer.state))
        return sequencer.state

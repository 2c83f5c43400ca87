"""A run of the twin: what it plays, and the simulation without a broker."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from threading import Event

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.premises import Mode
from bus_schemas.site import Site
from replay.daily_learning import DailyLearning
from replay.local import LocalWire
from replay.ports import Job, Watcher, World
from replay.premises import configure_simulated
from replay.runner import Pace, Runner
from replay.sequencer import Sequencer
from twin.calendar import instant, local_day
from twin.sim.hospital import Hospital
from twin.state import State
from wardtwin.home import Home


@dataclass(frozen=True)
class Run:
    """What to play. Whatever is left out stays as the log has it.

    `days` counts from the log's first day, so a run that has reached it does nothing.
    """

    site: Site | None = None
    mode: Mode | None = None
    seed: int | None = None
    days: int | None = None
    feed: Path | None = None
    timezone: str | None = None

    def world(self, home: Home, sequencer: Sequencer, progress: Progress = quietly) -> World:
        """Stage the premises, and return the source of the events."""
        if self.feed is None:
            seed = configure_simulated(
                sequencer, home.models, self.site, self.mode, self.seed, progress
            )
            return Hospital(sequencer.state, seed, sequencer.record)
        if self.mode == "live":
            raise BadInput("real data always means shadow mode: leave out --mode live")
        from wardtwin.intake.feed import open_feed  # pandas is slow to import

        return open_feed(home, sequencer, self.feed, self.site, self.timezone)

    def until(self, state: State) -> int | None:
        """The midnight that ends the last day."""
        if self.days is None:
            return None
        zone = state.site.zone
        return instant(local_day(state.began_at, zone) + timedelta(self.days), zone)


def jobs(home: Home, sequencer: Sequencer) -> list[Job]:
    """What a twin does between steps."""
    return [DailyLearning(sequencer, home.models)]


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

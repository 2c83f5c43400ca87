"""What a run prints: where to look, how far it is, and how it ended."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress

from replay.log import Entry
from replay.ports import Watcher
from replay.runner import Pace
from twin.calendar import DAY, local_time
from twin.state import State
from wardtwin.cli.narrator import Narrator
from wardtwin.reports.terminal import say
from wardtwin.services.runs import Run

if TYPE_CHECKING:
    from wardtwin.services.processes import Started


class _DayBar(Watcher):
    """A progress bar that appears with the first events, after any training has ended."""

    def __init__(self, days: int | None) -> None:
        self.bar = Progress(console=Console(stderr=True), transient=True)
        self._task = self.bar.add_task("", total=days)

    def committed(self, entries: Sequence[Entry], state: State) -> None:
        day = (state.clock - state.began_at) // DAY
        self.bar.update(self._task, completed=day, description=f"day {day}")
        self.bar.start()


@contextmanager
def watchers_for(run: Run, pace: Pace) -> Iterator[list[Watcher]]:
    """A paced run is narrated. One at full speed shows a progress bar on a terminal."""
    if pace.speed or not sys.stderr.isatty():
        yield [Narrator(say)] if pace.speed else []
        return
    days = _DayBar(run.days)
    try:
        yield [days]
    finally:
        days.bar.stop()


def announce(started: "Started") -> None:
    if state := started.state:
        agents = ", ".join(
            f"{role} ({setup.policy}"
            + (f", against {setup.challenger.policy})" if setup.challenger else ")")
            for role, setup in state.agents.items()
        )
        say(f"Site:    {started.site}, a {state.origin} hospital in {state.mode} mode")
        say(f"Agents:  {agents or 'none'}")
    if started.page:
        say(f"Page:    {started.page}")
    say(f"Metrics: {started.web_url}/metrics")
    say(f"Broker:  {started.broker}, topics wardtwin/{started.site}/#")
    if started.hl7:
        say(f"HL7:     {started.hl7}")
    say("Ctrl-C stops.\n")


def summary(state: State) -> dict[str, object]:
    return {
        "site": state.site.name,
        "mode": state.mode,
        "events": state.seq,
        "time": local_time(state.clock, state.site.zone),
        "occupied": len(state.wards.stays),
        "waitlist": sum(map(len, state.waitlist.queues.values())),
        "clinic_sessions": state.clinic.closed_sessions,
        "clinic_ledger": round(state.clinic.ledger, 2),
    }


def wrap_up(state: State, data: Path, *, stopped: bool) -> None:
    if state.origin == "real" and state.clock == 0:
        return say("Stopped before the feed's first message.")
    when = local_time(state.clock, state.site.zone)
    say(
        f"{'Stopped' if stopped else 'Done'} at {when:%Y-%m-%d %H:%M}, with {state.seq:,} events "
        f"in {data}." + (" The same command goes on from here." if stopped else "")
    )

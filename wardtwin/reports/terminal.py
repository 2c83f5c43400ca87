"""Printing text, tables, JSON and progress bars, and handling Ctrl-C."""

import signal
import sys
from collections.abc import Iterable, Sequence
from threading import Event
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from agents.policy import Progress

T = TypeVar("T")


def say(line: str) -> None:
    """Print a line, with any control character in it escaped."""
    print(plain(line), flush=True)


def plain(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def print_json(document: object) -> None:
    from pydantic_core import to_json

    escaped = (sys.stdout.encoding or "utf-8").lower() != "utf-8"
    print(to_json(document, indent=2, inf_nan_mode="null", ensure_ascii=escaped).decode())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(plain(header)), overflow="fold") for header in headers]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(plain(str(cell))) for cell in row))
    if title:
        say(title)
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def progress(steps: Sequence[T], description: str, /) -> Iterable[T]:
    """A progress bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(
        steps,
        escape(description),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )


def stop_on_signal() -> Event:
    """An event that Ctrl-C or SIGTERM sets. A second Ctrl-C interrupts at once."""
    stop = Event()

    def ask_to_stop(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, ask_to_stop)
    signal.signal(signal.SIGTERM, ask_to_stop)
    return stop


def stoppable_progress(stop: Event) -> "Progress":
    """A progress bar for work that comes before a run, which Ctrl-C abandons."""

    def steps_until_stopped(steps: Sequence[T], description: str, /) -> Iterable[T]:
        for step in progress(steps, description):
            if stop.is_set():
                raise KeyboardInterrupt
            yield step

    return steps_until_stopped

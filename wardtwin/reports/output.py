"""Writes a forecast or a plan to the terminal and to an HTML report."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from wardtwin.reports.document import Report
from wardtwin.reports.terminal import print_json, print_table, say

Figure = dict[str, Any]


class Terminal:
    """A stand-in for `Report` that prints everything but the charts."""

    def heading(self, text: str) -> None:
        say(f"\n{text}")

    def text(self, text: str) -> None:
        say(text)

    def note(self, text: str) -> None:
        say(text)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        print_table(headers, rows)

    def chart(self, figure: Figure, height: int = 0, title: str = "") -> None:
        pass


Page = Terminal | Report


def publish(title: str, tell: Callable[[Page], None], path: Path, document: object | None) -> None:
    """Write the report, and print the JSON document if there is one, or else the report's text."""
    report = Report(title)
    tell(report)
    report.write(path)
    if document is not None:
        return print_json(document)
    say(title)
    tell(Terminal())
    say(f"\nThe report with charts is {path}")


def line(name: str, x: Sequence[object], y: Sequence[object], colour: str, **more: Any) -> Figure:
    style = {"color": colour, "dash": more.pop("dash", "solid")}
    return {"name": name, "x": list(x), "y": list(y), "mode": "lines", "line": style, **more}


def ribbon(name: str, x: Sequence[object], low: Sequence[float], high: Sequence[float]) -> Figure:
    return {
        "name": name,
        "x": [*x, *reversed(x)],
        "y": [*low, *reversed(high)],
        "mode": "none",
        "fill": "toself",
        "fillcolor": "rgba(0, 114, 178, 0.18)",
        "hoverinfo": "skip",
    }


def figure(traces: list[Figure], y_title: str, **layout: Any) -> Figure:
    return {"data": traces, "layout": {"yaxis": {"title": y_title}, **layout}}

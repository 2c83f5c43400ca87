"""Self-contained HTML reports: headings, text, tables and charts in one file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from bus_schemas.errors import BadInput

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2733; max-width: 62rem;
       margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.7rem; } h2 { font-size: 1.25rem; margin-top: 2.2rem; }
p { max-width: 48rem; } .note { color: #52606d; font-size: .9rem; }
main { overflow-wrap: break-word; }
code { background: #eef1f4; padding: 0 .2em; border-radius: 3px; }
figure { margin: 1rem 0; break-inside: avoid; } figcaption { font-weight: 600; }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #d9dee3; text-align: left;
         vertical-align: top; }
th { border-bottom-width: 2px; }
summary { cursor: pointer; padding: .5rem 0; font-weight: 600; }
@media (max-width: 30rem) { table { font-size: .85rem; } th, td { padding: .3rem .35rem; } }
.stacked, .stacked tbody { display: block; } .stacked thead, .stacked td:empty { display: none; }
.stacked tr { display: flex; flex-wrap: wrap; column-gap: .7rem;
              border-bottom: 1px solid #d9dee3; padding: .3rem 0; }
.stacked td { border: 0; padding: .1rem 0; }
.stacked td:first-child { width: 100%; font-weight: 600; }
.stacked td + td::before { content: attr(data-label); display: block; color: #52606d;
                           font-size: .7rem; line-height: 1.2; }
"""
_LEGEND = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"}


def chart_text(text: str) -> str:
    """A user's name for something, made safe for a chart, whose labels plotly reads as HTML."""
    return escape(text, quote=False)


def _prose(text: str) -> str:
    """The text as HTML, with what stands between backticks as code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(text))


class Report:
    """An HTML report. Parts appear in the order in which they are added; text is escaped."""

    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]
        self._charts = 0

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{_prose(text)}</p>")

    def note(self, text: str) -> None:
        self._parts.append(f'<p class="note">{_prose(text)}</p>')

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Add a table. On a screen too narrow for it, each row becomes a block of named cells."""
        labels = [escape(header) for header in headers]
        head = "".join(f'<th scope="col">{label}</th>' for label in labels)
        body = "".join(
            "<tr>"
            + "".join(
                f'<td data-label="{label}">{escape(str(cell))}</td>'
                for label, cell in zip(labels, row, strict=True)
            )
            + "</tr>"
            for row in rows
        )
        self._parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")

    @contextmanager
    def folded(self, title: str, *, is_open: bool = False) -> Iterator[None]:
        """What is added within stays folded away until its title is clicked, unless `is_open`."""
        self._parts.append(f"<details{' open' * is_open}><summary>{escape(title)}</summary>")
        yield
        self._parts.append("</details>")

    def chart(self, figure: Any, height: int = 320, title: str = "") -> None:
        """Add a plotly figure, with its legend above it, unless it shows only zeros.

        Pass any user's text in the figure through `chart_text`. The title is shown as plain text,
        so that it wraps on a phone.
        """
        figure = go.Figure(figure)
        if all(trace.y is not None and not any(trace.y) for trace in figure.data):
            return
        figure.update_layout(
            template="plotly_white",
            colorway=COLOURS,
            height=height,
            legend=_LEGEND,
            margin={"t": 25, "r": 15, "b": 25, "l": 10},
            font={"family": "system-ui, sans-serif"},
        )
        self._charts += 1
        caption = f"<figcaption>{escape(title)}</figcaption>" if title else ""
        data = figure.to_json().replace("<", r"\u003c")
        self._parts.append(
            f'<figure>{caption}<div class="plotly-graph-div"></div>'
            f'<script type="application/json">{data}</script></figure>'
        )

    def write(self, path: Path) -> None:
        script = f"<script>{get_plotlyjs()}</script>" if self._charts else ""
        fitting = files(__package__).joinpath("document.js").read_text(encoding="utf-8")
        page = (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{self._title}</title><style>{_STYLE}</style>{script}"
            f"<main>{''.join(self._parts)}</main><script>{fitting}</script></html>"
        )
        try:
            path.write_text(page, encoding="utf-8")
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None

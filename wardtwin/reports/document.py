"""Self-contained HTML reports: headings, text, tables and charts in one file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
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
.scroll { overflow-x: auto; }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #d9dee3; text-align: left;
         vertical-align: top; }
th { border-bottom-width: 2px; }
summary { cursor: pointer; padding: .5rem 0; font-weight: 600; }
@media (max-width: 30rem) { table { font-size: .85rem; } th, td { padding: .3rem .35rem; } }
"""


def chart_text(text: str) -> str:
    """A user's name for something, made safe for a chart, whose labels plotly reads as HTML."""
    return escape(text, quote=False)


class Report:
    """An HTML report. Parts appear in the order in which they are added; text is escaped."""

    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]
        self._charts = 0

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def note(self, text: str) -> None:
        self._parts.append(f'<p class="note">{escape(text)}</p>')

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        head = "".join(f'<th scope="col">{escape(header)}</th>' for header in headers)
        body = "".join(
            "<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>"
            for row in rows
        )
        self._parts.append(f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>')

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        """What is added within stays folded away until its title is clicked. No charts."""
        self._parts.append(f"<details><summary>{escape(title)}</summary>")
        yield
        self._parts.append("</details>")

    def chart(self, figure: Any, height: int = 380) -> None:
        """Add a plotly figure. Pass any user's text in it through `chart_text`."""
        figure = go.Figure(figure).update_layout(
            template="plotly_white",
            colorway=COLOURS,
            height=height,
            margin={"t": 50, "r": 20},
            font={"family": "system-ui, sans-serif"},
        )
        self._charts += 1
        self._parts.append(
            figure.to_html(
                full_html=False,
                include_plotlyjs=False,
                div_id=f"chart-{self._charts}",
                config={"displayModeBar": False, "responsive": True},
            )
        )

    def write(self, path: Path) -> None:
        script = f"<script>{get_plotlyjs()}</script>" if self._charts else ""
        page = (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{self._title}</title><style>{_STYLE}</style>{script}"
            f"<main>{''.join(self._parts)}</main></html>"
        )
        try:
            path.write_text(page, encoding="utf-8")
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None

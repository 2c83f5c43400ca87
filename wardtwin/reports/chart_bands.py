"""A shaded range in a report's chart."""

from collections.abc import Sequence

import plotly.graph_objects as go


def band(
    at: Sequence[object], low: Sequence[float], high: Sequence[float], name: str
) -> list[go.Scatter]:
    edge = {"x": list(at), "mode": "lines", "line_width": 0, "name": name}
    return [
        go.Scatter(y=low, showlegend=False, **edge),
        go.Scatter(y=high, fill="tonexty", fillcolor="rgba(0, 114, 178, 0.25)", **edge),
    ]

"""The files of a fit: the site, and the report on how well it fits."""

from collections.abc import Iterator
from pathlib import Path

import plotly.graph_objects as go

from bus_schemas.errors import BadInput
from twin.fit.check import Comparison, Curve
from twin.fit.fitting import Fit
from twin.fit.site import MODEL_TABLES
from twin.fit.site_file import WEEKDAYS, dotted, intervals_text, written
from wardtwin.reports.chart_bands import band
from wardtwin.reports.document import COLOURS, Report

COMPARISON_HEADERS = ("part", "measure", "real", "expected (95% range)", "")
_CURVES = {
    "census": ("Midnight census of all units", "", "patients"),
    "census_by_weekday": ("Mean census by weekday", "", "patients"),
    "admissions_by_weekday": ("Mean admissions by weekday", "", "admissions"),
    "still_in_a_bed": ("Stays that last so many nights", "nights", "share of stays"),
}


def write_site(fit: Fit, path: Path) -> Path | None:
    """Write the site file. A different one that was there may hold edits: return where it went."""
    former = path.with_name(f"{path.name}.bak")
    try:
        replaces = path.is_file() and path.read_bytes() != fit.text.encode()
        if replaces:
            path.replace(former)
        path.write_bytes(fit.text.encode())
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return former if replaces else None


def comparison_rows(comparisons: list[Comparison]) -> Iterator[tuple[str, ...]]:
    for each in comparisons:
        spec = ".1%" if "share" in each.measure else ".1f" if each.real >= 10 else ".2f"
        side = "higher" if each.real > each.expected.high else "lower"
        verdict = "in range" if each.agrees else f"real is {side}"
        yield each.part, each.measure, f"{each.real:{spec}}", f"{each.expected:{spec}}", verdict


def fit_report(fit: Fit) -> Report:
    report = Report(f"How well the twin fits: {fit.site.name}")
    report.text(fit.summary)
    for note in fit.notes:
        report.text(note)
    if check := fit.check:
        report.heading("Simulated against held-back data")
        if check.fitted_through != fit.through:
            report.text(
                f"The site file rests on all days through {fit.through}. This check is that of a "
                f"second fit, which saw none after {check.fitted_through}."
            )
        if check.runs:
            report.text(
                f"The fitted site was simulated {check.runs} times over the held-back days."
            )
        for name, curve in check.curves.items():
            report.chart(_chart(name, curve), 380 if name == "census" else 300)
        report.table(COMPARISON_HEADERS, comparison_rows(check.comparisons))
    shown = [each for each in fit.settings if each.key[0] in MODEL_TABLES]
    report.heading(f"Fitted to {fit.since} to {fit.through}")
    report.table(
        ("setting", "value", "95% interval", "from"),
        [
            (dotted(each.key), written(each.value), intervals_text(each), each.note)
            for each in shown
            if each.basis == "fitted"
        ],
    )
    report.heading("Assumed or missing")
    report.table(
        ("setting", "value", "note"),
        [
            (dotted(each.key), "missing" if each.value is None else written(each.value), each.note)
            for each in shown
            if each.basis != "fitted"
        ],
    )
    return report


def _chart(name: str, curve: Curve) -> go.Figure:
    title, across, up = _CURVES[name]
    at = list(WEEKDAYS) if name.endswith("weekday") else curve.at
    lines = [
        *band(at, curve.low, curve.high, "simulated, 80% range"),
        go.Scatter(x=at, y=curve.simulated, name="simulated", line_color=COLOURS[0]),
        go.Scatter(x=at, y=curve.real, name="real", line_color=COLOURS[1]),
    ]
    layout = {"title": title, "xaxis_title": across, "yaxis_title": up, "yaxis_rangemode": "tozero"}
    return go.Figure(lines, layout).update_traces(mode="lines")

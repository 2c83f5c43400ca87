"""A study in words, tables and charts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wardtwin.studies.metrics import METRICS
from wardtwin.studies.replication import Finding
from wardtwin.studies.study import NO_CLEAR_DIFFERENCE, Study, verdict

HEADERS = ("metric", "group", "baseline", "scenario", "difference (95% interval)", "verdict")
CAVEAT = (
    "Every scenario meets the same patients as its baseline. The intervals show simulation noise "
    "only, not doubt about the site's own figures. Shares differ in percentage points."
)


def by_scenario(study: Study) -> dict[str, list[Finding]]:
    return {name: [f for f in study.findings if f.scenario == name] for name in study.baselines}


def table(findings: list[Finding]) -> Iterator[tuple[str, ...]]:
    for finding in findings:
        metric, (baseline, value, low, high) = METRICS[finding.metric], finding.difference
        change = "{} ({} to {})".format(*map(metric.show_change, (value - baseline, low, high)))
        shown = (metric.show(baseline), metric.show(value), change, verdict(finding))
        yield finding.metric, finding.group, *shown


def summary(study: Study, name: str) -> Iterator[str]:
    """Who gains and who loses in one scenario, and how far the replications went."""
    findings = by_scenario(study)[name]
    most = max((f.replications for f in findings), default=0)
    yield f"Against the site as it is, with {study.baselines[name]}; up to {most} replications."
    for key, metric in METRICS.items():
        moves = [
            f"{f.group} {verdict(f)} ({metric.show(f.difference.baseline)} to "
            f"{metric.show(f.difference.value)})"
            for f in findings
            if f.metric == key and verdict(f) in ("gains", "loses")
        ]
        if moves:
            yield f"{metric.label}: {'; '.join(moves)}."
    if all(verdict(finding) == NO_CLEAR_DIFFERENCE for finding in findings):
        yield "No clear difference in anything that was measured."
    if wide := sum(finding.excess > 1 for finding in findings):
        yield f"Wider than asked: {wide} of the intervals. Raise --max-replications to narrow them."


def write_report(study: Study, path: Path) -> None:
    from wardtwin.reports.document import Report

    report = Report("What-if study")
    report.text(study.premise)
    report.note(CAVEAT)
    for name in study.baselines:
        report.heading(name)
        for line in summary(study, name):
            report.text(line)
    for metric, about in METRICS.items():
        if findings := [finding for finding in study.findings if finding.metric == metric]:
            report.heading(about.label)
            report.chart(_chart(findings), height=min(1200, 170 + 26 * len(findings)))
            rows = (
                (f.scenario, *row[1:]) for f, row in zip(findings, table(findings), strict=True)
            )
            report.table(("change", *HEADERS[1:]), rows)
    report.write(path)


def _chart(findings: list[Finding]) -> Any:
    """Each difference with its interval, beside the line of no difference."""
    import plotly.graph_objects as go

    from wardtwin.reports.document import chart_text

    metric = METRICS[findings[0].metric]
    scale, figure = 100 if metric.is_share else 1, go.Figure()
    symbols = ("circle", "square", "diamond", "triangle-up", "cross", "x")
    for index, name in enumerate(dict.fromkeys(finding.scenario for finding in findings)):
        own = [finding for finding in findings if finding.scenario == name]
        figure.add_scatter(
            name=chart_text(name),
            mode="markers",
            orientation="h",
            marker={"size": 9, "symbol": symbols[index % len(symbols)]},
            y=[chart_text(finding.group) for finding in own],
            x=[scale * (f.difference.value - f.difference.baseline) for f in own],
            error_x={"array": [scale * finding.difference.half_width for finding in own]},
        )
    unit = ", in percentage points" if metric.is_share else ""
    wish = f" ({metric.better} is better)" if metric.better else ""
    figure.add_vline(0, line_color="#52606d", line_width=1)
    return figure.update_layout(
        scattermode="group",
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis={"title": f"Difference from the baseline{unit}{wish}", "rangemode": "tozero"},
        yaxis={"autorange": "reversed", "type": "category"},
    )

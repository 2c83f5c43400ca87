"""A study in words, tables and charts."""

from collections.abc import Iterator
from pathlib import Path

from wardtwin.reports.document import COLOURS, Report, chart_text
from wardtwin.reports.output import Figure, Page
from wardtwin.studies.growth import GROWTH
from wardtwin.studies.metrics import ALL_UNITS, METRICS
from wardtwin.studies.replication import Finding
from wardtwin.studies.study import NO_CLEAR_DIFFERENCE, Study, verdict

CAVEAT = (
    "Every scenario meets the same patients as its baseline. The intervals are 95%, and show "
    "simulation noise only, not doubt about the site's own figures. Shares differ in points."
)
WHOLE_IN_WORDS = {
    "occupied_beds": "beds occupied",
    "outliers": "outliers",
    "boarding_hours_per_day": "hours a day spent waiting for a bed",
    "cancelled_electives_per_week": "electives cancelled a week",
}
WARD_COLUMNS = {
    "occupied_beds": "beds occupied",
    "nights_over_safe_share": "nights above the safe level",
    "outliers": "outliers",
}
PART_HEADINGS = {"waitlist": "The waitlist", "clinic": "The clinic"}
MOST_IN_A_CHART = 30


def tell_study(page: Page, study: Study) -> None:
    """Each scenario's answer, then what it rests on, then the figures."""
    scenarios = {n: [f for f in study.findings if f.scenario == n] for n in study.baselines}
    for name, findings in scenarios.items():
        for sentence in (
            *study.endless(name),
            f"{study.titles[name]}: {' '.join(answer(findings))}",
        ):
            page.text(sentence)
    for sentence in (study.premise, *study.notes):
        page.note(sentence)
    for name, findings in scenarios.items():
        prefix = f"{study.titles[name]}: " if len(scenarios) > 1 else ""
        wards = [each for each in findings if each.part == "wards"]
        if whole := [each for each in wards if each.group == ALL_UNITS]:
            page.heading(f"{prefix}The whole hospital")
            _table(page, whole, with_groups=False)
            _wards(page, prefix, [each for each in wards if each.group != ALL_UNITS])
        for part, heading in PART_HEADINGS.items():
            if own := [each for each in findings if each.part == part]:
                page.heading(f"{prefix}{heading}")
                _table(page, own, with_groups=True)
                _chart(page, [each for each in own if each.metric == own[0].metric])
        most = max((each.replications for each in findings), default=0)
        page.note(
            f"Against the site as it is, with {study.baselines[name]}; up to {most} replications."
        )
        if wide := sum(each.excess > 1 for each in findings):
            page.note(
                f"Wider than asked: {wide} intervals. Raise --max-replications to narrow them."
            )
    page.note(CAVEAT)


def write_report(study: Study, path: Path) -> None:
    report = Report("What-if study")
    tell_study(report, study)
    report.write(path)


def answer(findings: list[Finding]) -> Iterator[str]:
    """What clearly changes: in the whole hospital, and for each class and provider."""
    clear = [each for each in findings if _is_clear(each)]
    whole = {each.metric: each for each in clear if (each.part, each.group) == ("wards", ALL_UNITS)}
    # Harm leads, since a closed ward's "fewer beds occupied" would read as good news.
    keys = [key for key in WHOLE_IN_WORDS if key in whole]
    keys.sort(key=lambda key: verdict(whole[key]) != "loses")
    if moves := [_in_words(whole.pop(key)) for key in keys]:
        yield f"{', '.join(moves)}."
    if not moves:
        yield from (f"{METRICS[key].label}: {_from_to(each)}." for key, each in whole.items())
    said = bool(moves or whole)
    for key, metric in METRICS.items():
        if moves := [
            f"{each.group} {verdict(each)} ({_from_to(each)})"
            for each in clear
            if each.metric == key != GROWTH and each.part != "wards" and metric.better
        ]:
            said = True
            yield f"{metric.label}: {'; '.join(moves)}."
    if not clear:
        yield "No clear difference in anything that was measured."
    elif not said:
        yield "No clear difference overall, though some figures below move."


def _is_clear(finding: Finding) -> bool:
    return verdict(finding) != NO_CLEAR_DIFFERENCE


def _in_words(finding: Finding) -> str:
    change = finding.difference.value - finding.difference.baseline
    amount = f"{METRICS[finding.metric].show(abs(change))} {'more' if change > 0 else 'fewer'}"
    return f"{amount} {WHOLE_IN_WORDS[finding.metric]} ({_from_to(finding)})"


def _from_to(finding: Finding) -> str:
    return "{} to {}".format(*map(METRICS[finding.metric].show, finding.difference[:2]))


def _briefly(finding: Finding | None) -> str:
    """Both sides in a cell that fits a phone, and nothing if both are zero."""
    if not (finding and any(finding.difference)):
        return ""
    spec = ".0%" if METRICS[finding.metric].is_share else ".1f"
    return " to ".join(format(side, spec) for side in finding.difference[:2])


def _table(page: Page, findings: list[Finding], with_groups: bool) -> None:
    """Figures that are zero on both sides are left out."""
    rows = []
    for each in (each for each in findings if any(each.difference)):
        metric, (baseline, value, low, high) = METRICS[each.metric], each.difference
        change = "{} ({} to {})".format(*map(metric.show_change, (value - baseline, low, high)))
        name = f"{metric.label}: {each.group}" if with_groups else metric.label
        unclear = "" if _is_clear(each) else ", not clear"
        change = change + unclear if low or high else "none"
        rows.append((name, metric.show(baseline), metric.show(value), change))
    page.table(("figure", "as it is", "changed", "difference"), rows)


def _wards(page: Page, prefix: str, findings: list[Finding]) -> None:
    """The wards that the change reaches, with the most changed first."""
    figures = {(each.group, each.metric): each for each in findings}
    units = list(dict.fromkeys(each.group for each in findings))
    reached = list(dict.fromkeys(each.group for each in findings if _is_clear(each)))
    if len(units) < 2 or not reached:
        return
    beds = [figures[unit, "occupied_beds"] for unit in reached]
    beds.sort(key=lambda each: -abs(each.difference.value - each.difference.baseline))
    shown = [k for k in WARD_COLUMNS if any(f.metric == k and any(f.difference) for f in findings)]
    page.heading(f"{prefix}The wards that it reaches")
    _chart(page, beds)
    rows = [[each.group, *(_briefly(figures.get((each.group, k))) for k in shown)] for each in beds]
    page.table(("ward", *(WARD_COLUMNS[key] for key in shown)), rows)
    if others := len(units) - len(reached):
        page.note(f"No clear difference in {others} of the {len(units)} wards.")


def _chart(page: Page, findings: list[Finding]) -> None:
    """Each clear difference with its interval, beside the line of no difference."""
    shown = [each for each in findings if _is_clear(each)][:MOST_IN_A_CHART]
    if len(shown) < 2:
        return
    metric = METRICS[shown[0].metric]
    scale = 100 if metric.is_share else 1
    bars = {
        "type": "bar",
        "orientation": "h",
        "marker": {"color": COLOURS[0]},
        "y": [chart_text(each.group) for each in shown],
        "x": [scale * (each.difference.value - each.difference.baseline) for each in shown],
        "error_x": {"array": [scale * each.difference.half_width for each in shown], "width": 0},
    }
    across = f"{metric.label}: change{', in points' if metric.is_share else ''}"
    axes = {
        "xaxis": {"title": across, "side": "top"},
        "yaxis": {"autorange": "reversed", "type": "category", "dtick": 1, "automargin": True},
        "margin": {"b": 10},
    }
    chart: Figure = {"data": [bars], "layout": axes}
    page.chart(chart, 80 + 22 * len(shown))

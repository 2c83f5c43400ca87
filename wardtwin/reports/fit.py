"""The files of a fit: the site, and the report on how well it fits."""

from contextlib import nullcontext
from pathlib import Path

from bus_schemas.errors import BadInput
from twin.fit.check import Check, Comparison, Curve
from twin.fit.figures import ALL_UNITS
from twin.fit.fitting import Fit
from twin.fit.settings import FittedSetting, Key
from twin.fit.site import MODEL_TABLES
from twin.fit.site_file import intervals_text, written
from twin.model.holidays import WEEKDAYS
from twin.phrases import listed
from wardtwin.reports.document import COLOURS, Report
from wardtwin.reports.output import Figure, Page, figure, line, ribbon

_HEADERS = ("figure", "real", "twin (95% range)")
_HEADINGS = {ALL_UNITS: "The whole hospital", "clinic": "The clinic"}
_TABLES = {
    "wards": "Wards",
    "groups": "Groups",
    "demand": "Season, trend and holidays",
    "push_back": "Push-back",
    "emergency": "The emergency department",
    "bookings": "Bookings",
    "clinic": "The clinic",
    "waitlist": "The waitlist",
    "planning": "The planner's levers and costs",
}
_CURVES = {
    "census": ("Midnight census of all units", "", "patients at midnight"),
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


def tell_fit(page: Page, fit: Fit) -> None:
    """The verdict, the whole hospital's figures, and then a line for each ward."""
    for sentence in (fit.summary, *fit.notes):
        page.text(sentence)
    if not (check := fit.check):
        return
    parts: dict[str, list[Comparison]] = {}
    for each in check.comparisons:
        parts.setdefault(each.part, []).append(each)
    wards = {part: own for part, own in parts.items() if part.startswith("unit ")}
    for part in (part for part in parts if part not in wards):
        page.heading(_HEADINGS.get(part, f"The waitlist: {part}"))
        if part == ALL_UNITS:
            page.chart(_chart("census", check.curves["census"]))
        page.table(_HEADERS, map(_row, parts[part]))
    if wards:
        page.heading("Wards, the fullest first")
        fullest = sorted(wards.values(), key=lambda own: -own[0].real)
        page.table(
            ("ward", "real census", "twin's", "figures out of range"), map(_ward_row, fullest)
        )


def fit_report(fit: Fit) -> Report:
    report = Report(f"How well the twin fits: {fit.site.name}")
    tell_fit(report, fit)
    if check := fit.check:
        for name, curve in check.curves.items():
            if name != "census" and any(curve.real):
                report.heading(_CURVES[name][0])
                report.chart(_chart(name, curve), 300)
        report.heading("How it was checked")
        report.text(_method(fit, check))
        with report.folded("Every figure"):
            figures = ((each.part, *_row(each)) for each in check.comparisons)
            report.table(("part", *_HEADERS), figures)
    report.heading(f"The settings, fitted to {fit.since} to {fit.through}")
    tables: dict[Key, list[FittedSetting]] = {}
    for each in (each for each in fit.settings if each.key[0] in MODEL_TABLES):
        is_named = each.key[0] in ("wards", "groups") and len(each.key) > 2
        tables.setdefault(each.key[: 1 + is_named], []).append(each)
    for kind, title in _TABLES.items():
        if own := {table: lines for table, lines in tables.items() if table[0] == kind}:
            with report.folded(title):
                for table, lines in own.items():
                    with report.folded(table[1]) if table[1:] else nullcontext():
                        rows = (_setting(each, len(table)) for each in lines)
                        report.table(("setting", "value", "from"), rows)
    return report


def _row(each: Comparison) -> tuple[str, str, str]:
    spec = ".1%" if "share" in each.measure else ".1f" if each.real >= 10 else ".2f"
    side = "higher" if each.real > each.expected.high else "lower"
    verdict = "" if each.agrees else f": real is {side}"
    return each.measure, f"{each.real:{spec}}", f"{each.expected:{spec}}{verdict}"


def _ward_row(own: list[Comparison]) -> tuple[str, ...]:
    census, wrong = own[0], sum(not each.agrees for each in own)
    figures = f"{census.real:.1f}", f"{census.expected.value:.1f}"
    return census.part.removeprefix("unit "), *figures, f"{wrong} of {len(own)}" if wrong else ""


def _method(fit: Fit, check: Check) -> str:
    text = f"The check is on the days after {check.fitted_through}."
    if check.origins:
        text += (
            f" The twin was run {check.runs} times from {listed(map(str, check.origins))}, "
            "starting with the patients who were really there."
        )
    if check.fitted_through != fit.through:
        text += (
            " Each start had a fit of its own, to earlier days. The site file rests on all days."
        )
    return text


def _setting(each: FittedSetting, depth: int) -> tuple[str, str, str]:
    name = ", ".join(each.key[depth:] or each.key).replace("_", " ")
    about = "; ".join(filter(None, (each.basis, each.note, intervals_text(each))))
    return name, "" if each.value is None else written(each.value), about


def _chart(name: str, curve: Curve) -> Figure:
    _, across, up = _CURVES[name]
    at = list(WEEKDAYS) if name.endswith("weekday") else curve.at
    lines = [
        ribbon("twin's 80% range", at, curve.low, curve.high),
        line("twin", at, curve.simulated, COLOURS[0]),
        line("real", at, curve.real, COLOURS[1]),
    ]
    return figure(lines, up, xaxis={"title": across})

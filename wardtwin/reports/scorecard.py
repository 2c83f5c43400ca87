"""The scorecard as text, tables and an HTML report."""

from collections.abc import Iterator
from itertools import accumulate

import plotly.graph_objects as go

from agents.planner.wording import spoken
from replay.scorecard import Scorecard
from replay.scorecard.admitter import AdmitterScore
from replay.scorecard.delay import DelayScore
from replay.scorecard.findings import AGENT_NAMES, AgentScore, part_of
from replay.scorecard.forecasts import Accuracy
from replay.scorecard.planner import PlannerScore
from twin.forecast.scoring import BASELINES
from wardtwin.reports.document import COLOURS, Report
from wardtwin.reports.output import Page, line, ribbon

_INTERVALS = "Figures in brackets are 95% intervals, which hold however often you look."
CHART_NIGHTS = 120
_BASES = {"observed": "Observed", "estimate": "Estimated by a model"}
_TALLY = {
    "booked_visits": "booked patients seen in time",
    "walk_in_visits": "walk-ins seen in time",
    "booked_overtime": "booked patients seen in overtime",
    "walk_in_overtime": "walk-ins seen in overtime",
    "overtime_slots": "slots of overtime",
    "idle_slots": "idle slots",
    "booked_wait": "slots waited by booked patients",
    "walk_in_wait": "slots waited by walk-ins",
    "turned_away": "walk-ins turned away",
}


def scorecard_report(card: Scorecard) -> Report:
    """The scorecard with its charts."""
    report = Report("Is the advice worth taking?")
    tell_scorecard(card, report)
    return report


def tell_scorecard(card: Scorecard, page: Page) -> None:
    """Each agent's verdict first, then what it rests on, and then the figures."""
    scores = list(_titled(card))
    for name, _, score in scores:
        page.text(f"{name}. {score.summary}")
    if not scores:
        page.text("There is nothing to score: this site runs no agent.")
    days = f", advice of {card.since} to {card.through}" if card.since else ""
    page.heading("What this rests on")
    page.note(f"{card.site}: {card.origin} data, {card.mode} mode{days}.")
    for note in (*card.notes, _INTERVALS):
        page.note(note)
    for name, played, score in scores:
        if not (score.rows or score.notes):
            continue
        page.heading(f"{name} ({played})" if played else name)
        for basis, header in _BASES.items():
            if rows := [(row.measure, row.value) for row in score.rows if row.basis == basis]:
                page.table((header, ""), rows)
        for note in score.notes:
            page.note(note)
        for reason, count in score.answers.declined.items():
            page.note(f"It could not advise on {count:,} of its questions. It last said: {reason}.")
        if isinstance(page, Report):
            _details(page, score)


def _titled(card: Scorecard) -> Iterator[tuple[str, str, AgentScore]]:
    """Each agent's name, policies and score, followed by its challenger's."""
    for role, name in AGENT_NAMES.items():
        for panel, title in ((card, name), (card.challengers, f"{name}'s challenger")):
            if score := panel.scores().get(role):
                yield title, ", then ".join(panel.policies.get(role, ())), score


def _details(report: Report, score: AgentScore) -> None:
    if isinstance(score, AdmitterScore):
        _admitter(report, score)
    elif isinstance(score, DelayScore):
        _delay(report, score)
    elif isinstance(score, PlannerScore):
        _planner(report, score)


def _admitter(report: Report, score: AdmitterScore) -> None:
    if slots := score.agreement:
        report.table(
            ("Slots with a walk-in", "staff admit", "staff refuse"),
            [
                ("the agent admits", f"{slots.both_admit:,}", f"{slots.only_agent_admits:,}"),
                ("the agent refuses", f"{slots.only_staff_admit:,}", f"{slots.both_refuse:,}"),
            ],
        )
    if (replay := score.estimated) is None:
        return
    staff, agent = replay.staff, replay.agent
    report.table(
        ("In an average session", f"staff ({staff.basis})", f"agent ({agent.basis})"),
        [(_TALLY[item], f"{staff.tally[item]:.2f}", f"{agent.tally[item]:.2f}") for item in _TALLY],
    )
    gained = list(accumulate(day.gain for day in replay.days))
    gains = go.Scatter(x=[day.date for day in replay.days], y=gained)
    layout = {"yaxis_title": "in the site file's prices", "yaxis_rangemode": "tozero"}
    report.chart(go.Figure(gains, layout), 260, "The agent's gain so far (an estimate)")


def _delay(report: Report, score: DelayScore) -> None:
    if not score.bins:
        return
    points = go.Scatter(
        x=[each.predicted for each in score.bins],
        y=[each.admitted.value for each in score.bins],
        error_y={
            "array": [each.admitted.high - each.admitted.value for each in score.bins],
            "arrayminus": [each.admitted.value - each.admitted.low for each in score.bins],
        },
        text=[f"{each.listings:,} listings" for each in score.bins],
        mode="markers",
        name="listings with a like prediction",
        marker_color=COLOURS[0],
    )
    ideal = go.Scatter(
        x=[0, 1], y=[0, 1], mode="lines", name="ideal", line={"dash": "dot", "color": COLOURS[-1]}
    )
    axes = {
        "xaxis": {"title": "predicted chance of a bed", "tickformat": ".0%"},
        "yaxis": {"title": "share admitted", "tickformat": ".0%"},
    }
    report.chart(go.Figure([points, ideal], axes), title="Predicted chances against what happened")
    report.table(
        ("class", "listings", "predicted", "admitted"),
        [
            (name, f"{each.listings:,}", f"{each.predicted:.1%}", f"{each.admitted.value:.1%}")
            for name, each in score.classes.items()
        ],
    )


def _planner(report: Report, score: PlannerScore) -> None:
    if total := score.total:
        nights = score.nights
        days = [night.date for night in nights]
        lines = [
            ribbon("forecast, 80% range", days, [n.p10 for n in nights], [n.p90 for n in nights]),
            line("crowded above", days, [n.crowded_above for n in nights], COLOURS[-1], dash="dot"),
            line("census", days, [n.actual for n in nights], COLOURS[1]),
        ]
        figure = go.Figure(lines, {"yaxis_title": total.measure})
        title = "The census and its forecast a day ahead"
        if len(days) > CHART_NIGHTS:
            title += f", for the last {CHART_NIGHTS} forecasts"
            figure.update_xaxes(range=[days[-CHART_NIGHTS], days[-1]])
        report.chart(figure, title=title)
    if judged := score.total or score.pooled:
        _by_days_ahead(report, judged, score.carried_out)
    if score.pooled:
        report.text("Each unit's mean error, beside that of its best simple rule:")
        headers = ("unit", "forecast", "rule", "gain")
        report.table(headers, [_unit_row(name, each) for name, each in score.units.items()])


def _by_days_ahead(report: Report, total: Accuracy, carried_out: bool) -> None:
    days = [each.days for each in total.ahead]
    errors = {"forecast": [each.errors.forecast for each in total.ahead]} | {
        words: [each.errors.baselines[name] for each in total.ahead]
        for name, words in BASELINES.items()
    }
    lines = [go.Scatter(x=days, y=values, name=name) for name, values in errors.items()]
    layout = {
        "xaxis_title": "days ahead",
        "yaxis_title": total.measure,
        "yaxis_rangemode": "tozero",
    }
    report.chart(go.Figure(lines, layout), title="The mean error, by how far ahead")
    report.text("Crowded nights, by how many days ahead. A lower Brier score is better.")
    unmet = "false alarms or averted" if carried_out else "false alarms"
    report.table(
        ("days", "warned of", unmet, "Brier; simple rule"),
        [
            (
                each.days,
                part_of(each.warnings.warned, each.warnings.crowded),
                f"{each.warnings.unmet:,}",
                f"{each.brier.forecast:.3f}; {each.brier.simple_rule:.3f}",
            )
            for each in total.ahead
        ],
    )


def _unit_row(name: str, unit: Accuracy) -> tuple[str, ...]:
    return (
        spoken(name),
        f"{unit.errors.forecast:.1f}",
        f"{unit.errors.baselines[unit.best_baseline]:.1f}",
        f"{unit.gain:+z.1f}" if unit.gain else "too early",
    )

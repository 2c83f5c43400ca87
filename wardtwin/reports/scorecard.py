"""The scorecard as text, tables and an HTML report."""

from collections.abc import Iterator
from itertools import accumulate

import plotly.graph_objects as go

from bus_schemas.site.agents import Role
from replay.scorecard import Scorecard
from replay.scorecard.admitter import AdmitterScore
from replay.scorecard.delay import DelayScore
from replay.scorecard.findings import AgentScore, part_of
from replay.scorecard.forecasts import Accuracy
from replay.scorecard.planner import PlannerScore
from twin.forecast.scoring import BASELINES
from wardtwin.reports.chart_bands import band
from wardtwin.reports.document import COLOURS, Report

_ROLES: dict[Role, str] = {
    "admitter": "Walk-in admitter",
    "delay": "Delay predictor",
    "planner": "Occupancy planner",
}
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


def scope(card: Scorecard) -> str:
    days = f", advice of {card.since} to {card.through}" if card.since else ""
    return f"{card.site}: {card.origin} data, {card.mode} mode{days}. Intervals are 95%."


def titled(card: Scorecard) -> Iterator[tuple[str, AgentScore]]:
    """Each agent's score, followed by its challenger's."""
    for role, name in _ROLES.items():
        for panel, title in ((card, name), (card.challengers, f"{name}'s challenger")):
            if score := panel.scores().get(role):
                played = ", then ".join(panel.policies.get(role, ()))
                yield f"{title} ({played})" if played else title, score


def tables(score: AgentScore) -> Iterator[tuple[tuple[str, str], list[tuple[str, str]]]]:
    """The headers and rows of what was observed, and then of what is an estimate."""
    for basis, header in _BASES.items():
        if rows := [(row.measure, row.value) for row in score.rows if row.basis == basis]:
            yield (header, ""), rows


def remarks(score: AgentScore) -> list[str]:
    declined = (f"{n:,} declined, as in: {reason}." for reason, n in score.answers.declined.items())
    return [*score.notes, *declined]


def scorecard_report(card: Scorecard) -> Report:
    report = Report("Is the advice worth taking?")
    report.text(scope(card))
    for note in card.notes:
        report.note(note)
    report.table(("agent", "verdict"), [(title, score.summary) for title, score in titled(card)])
    for title, score in titled(card):
        report.heading(title)
        report.text(score.summary)
        for headers, rows in tables(score):
            report.table(headers, rows)
        for remark in remarks(score):
            report.note(remark)
        if isinstance(score, AdmitterScore):
            _admitter(report, score)
        elif isinstance(score, DelayScore):
            _delay(report, score)
        elif isinstance(score, PlannerScore):
            _planner(report, score)
    return report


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
    line = go.Scatter(x=[day.date for day in replay.days], y=gained)
    layout = {"title": "The agent's gain so far (estimate)", "yaxis_rangemode": "tozero"}
    report.chart(go.Figure(line, layout | {"yaxis_title": "ledger"}), 300)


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
    report.chart(go.Figure([points, ideal], {"title": "Calibration (observed)", **axes}))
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
            *band(days, [n.p10 for n in nights], [n.p90 for n in nights], "forecast, 80% interval"),
            go.Scatter(x=days, y=[n.actual for n in nights], name="census", line_color=COLOURS[1]),
            go.Scatter(
                x=days,
                y=[night.crowded_above for night in nights],
                name="crowded above",
                line={"dash": "dot", "color": COLOURS[-1]},
            ),
        ]
        layout = {"title": "The census and its forecast a day ahead", "yaxis_title": total.measure}
        report.chart(go.Figure(lines, layout).update_traces(mode="lines"))
        _by_days_ahead(report, total, score.carried_out)
    if len(score.units) > 1 or not score.total:
        headers = ("unit", "forecast error", "best baseline", "gain", "crowded nights warned of")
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
    report.chart(go.Figure(lines, {"title": "Mean error (observed)", **layout}), 320)
    unmet = "false alarms or averted" if carried_out else "false alarms"
    report.table(
        ("days ahead", "crowded nights warned of", unmet, "warned of by the last census", unmet),
        [
            (
                each.days,
                *(
                    cell
                    for seen in (each.warnings, each.by_last_census)
                    for cell in (part_of(seen.warned, seen.crowded), f"{seen.unmet:,}")
                ),
            )
            for each in total.ahead
        ],
    )


def _unit_row(name: str, unit: Accuracy) -> tuple[str, ...]:
    tonight = unit.ahead[0].warnings
    return (
        name,
        f"{unit.errors.forecast:.1f}",
        f"{unit.errors.baselines[unit.best_baseline]:.1f}",
        f"{unit.gain:+.1f}" if unit.gain else "not enough evidence",
        part_of(tonight.warned, tonight.crowded),
    )

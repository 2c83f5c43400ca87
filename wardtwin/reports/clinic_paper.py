"""The report of `reproduce clinic`."""

import plotly.graph_objects as go

from agents.admitter.paper.claims import Claim
from agents.admitter.paper.reproduction import ClinicReproduction, Experiment
from agents.admitter.sessions import ACTIONS
from wardtwin.reports.document import COLOURS, Report

NAMES = {
    "optimum": "exact optimum",
    "hdqn": "deployed HDQN",
    "hdqn_paper": "the paper's HDQN",
    "dqn": "DQN",
    "q_learning": "Q-learning",
    "best_threshold": "best threshold",
    "admit_all": "admit all",
}
_CURVE_DEPTH = 70  # how far below the optimum a chart of learning reaches


def ledger_table(found: ClinicReproduction) -> tuple[list[str], list[list[str]]]:
    headers = ["policy"]
    rows = {name: [label] for name, label in NAMES.items()}
    for demand, experiment in found.experiments.items():
        headers += [f"{demand} demand", "below the optimum"]
        for name, ledger in experiment.ledgers.items():
            rows[name] += [f"{ledger:.2f}", f"{abs(experiment.ledgers['optimum'] - ledger):.2f}"]
    return headers, list(rows.values())


def verdict_table(claims: list[Claim]) -> tuple[list[str], list[list[str]]]:
    return ["the paper claims", "verdict"], [[each.claim, each.verdict] for each in claims]


def clinic_report(found: ClinicReproduction, claims: list[Claim], settings: str) -> Report:
    report = Report("Admitting walk-ins: the paper beside the exact optimum")
    report.text(
        "A reproduction of Issabakhsh and Lee (2022), in simulation. A plain session has 8 booked "
        "slots, with no early arrivals, cancellation notice, risk level or overtime guard. The "
        "paper gives 1.57 walk-ins a session in its text (light demand), and 1.57 a slot in its "
        "table (heavy demand)."
    )
    report.heading("Expected ledger per session")
    report.table(*ledger_table(found))
    limits = " and ".join(f"{each.threshold} ({name})" for name, each in found.experiments.items())
    report.note(
        f"In dollars, and exact: no session is sampled. {settings} The best threshold admits while "
        f"fewer wait than {limits}. The advice rests on the paper's prices: if visits in overtime "
        "earn their fee, admitting whenever possible is optimal."
    )
    report.heading("The paper's claims")
    report.table(*verdict_table(claims))
    for claim in claims:
        report.text(f"{claim.claim}: {claim.verdict}.")
        report.note(f"The test: {claim.test[0].lower()}{claim.test[1:]}")
        report.table(
            ["where", "found", "holds"],
            [(each.where, each.figure, "yes" if each.holds else "no") for each in claim.findings],
        )
    report.heading("Learning curves")
    sessions = next(iter(found.experiments.values())).sessions
    report.note(
        "The exact expected ledger of each greedy policy as it trains. Sessions played: "
        + "; ".join(f"{NAMES[name]} {count:,}" for name, count in sessions.items())
        + ". The deployed HDQN tries every goal several times in each state that it meets, so "
        "it draws far more from a session than the others. A curve leaves the chart where it is "
        f"over {_CURVE_DEPTH} below the optimum."
    )
    for demand, experiment in found.experiments.items():
        report.chart(_curves(experiment), title=f"{demand.capitalize()} demand")
    report.heading("Actions")
    report.note(
        "On the left, the share of slots in which a policy takes each action. On the right, the "
        "paper's way of counting: every state with a request counts once, however rare it is."
    )
    for demand, experiment in found.experiments.items():
        report.chart(_actions(experiment), 380, f"{demand.capitalize()} demand")
    return report


def _curves(experiment: Experiment) -> go.Figure:
    stages = len(experiment.curves["hdqn"])
    shares = [(stage + 1) / stages for stage in range(stages)]
    figure = go.Figure(
        [
            go.Scatter(x=shares, y=curve, name=NAMES[name])
            for name, curve in experiment.curves.items()
        ]
    )
    best = experiment.ledgers["optimum"]
    for name, dash in (("optimum", "dash"), ("best_threshold", "dot")):
        line = {"dash": dash, "color": "#555555", "width": 1}
        level = [experiment.ledgers[name]] * 2
        figure.add_scatter(x=[0, 1], y=level, name=NAMES[name], mode="lines", line=line)
    lowest = min(min(curve) for curve in experiment.curves.values())
    return figure.update_layout(
        xaxis={"title": "share of training done", "tickformat": ".0%"},
        yaxis={
            "title": "expected ledger",
            "range": [max(lowest - 2, best - _CURVE_DEPTH), best + 2],
        },
    )


def _actions(experiment: Experiment) -> go.Figure:
    figure = go.Figure().set_subplots(1, 2, shared_yaxes=True)
    figure.update_layout(xaxis_title="of slots", xaxis2_title="of states")
    for column, habits in enumerate((experiment.played, experiment.over_states), 1):
        for action, (admit, serve) in enumerate(ACTIONS):
            figure.add_bar(
                x=[each.actions[action] for each in habits.values()],
                y=[NAMES[name] for name in habits],
                orientation="h",
                name=f"{'admit' if admit else 'no admission'}, see {serve.replace('_', '-')}",
                marker_color=COLOURS[action],
                showlegend=column == 1,
                row=1,
                col=column,
            )
    return (
        figure.update_xaxes(tickformat=".0%")
        .update_yaxes(autorange="reversed")
        .update_layout(barmode="stack")
    )

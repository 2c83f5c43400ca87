"""The `scorecard` command."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, app, in_a_folder
from wardtwin.reports.terminal import print_json, progress, say


@app.command()
def scorecard(
    data: Data = DEFAULT_DATA,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Score advice from this day on."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", callback=in_a_folder, help="Also write a self-contained HTML report."
        ),
    ] = None,
    savings: Annotated[
        bool, typer.Option(help="Fit a twin, and estimate what the plans would save.")
    ] = True,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Set the agents' advice against what happened, and say whether it is worth taking."""
    from wardtwin.api.scorecard import score_log, scorecard_rows
    from wardtwin.home import Home
    from wardtwin.reports.output import Terminal
    from wardtwin.reports.scorecard import scorecard_report, tell_scorecard

    card = score_log(Home(data), since.date() if since else None, progress, savings)
    scorecard_rows(card).write(csv)
    if report:
        scorecard_report(card).write(report)
    if json:
        return print_json(card)
    tell_scorecard(card, Terminal())
    if report:
        say(f"\nWrote {report}.")

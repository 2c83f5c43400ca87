"""The `scorecard` command."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, app
from wardtwin.reports.terminal import print_json, print_table, say


@app.command()
def scorecard(
    data: Data = DEFAULT_DATA,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Score advice from this day on."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a self-contained HTML report.")
    ] = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Set the agents' advice against what happened, and say whether it is worth taking."""
    from wardtwin.api.scorecard import score_log, scorecard_rows
    from wardtwin.home import Home
    from wardtwin.reports.scorecard import remarks, scope, scorecard_report, tables, titled

    card = score_log(Home(data), since.date() if since else None)
    scorecard_rows(card).write(csv)
    if report:
        scorecard_report(card).write(report)
    if json:
        return print_json(card)
    say("\n".join([scope(card), *card.notes]))
    for title, each in titled(card):
        say(f"\n{title}\n{each.summary}\n")
        for headers, rows in tables(each):
            print_table(headers, rows)
        for remark in remarks(each):
            say(remark)
    if report:
        say(f"\nWrote {report}.")

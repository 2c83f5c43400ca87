"""`scorecard`."""

from datetime import datetime
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Data, Json, app
from wardtwin.cli.terminal import print_json, print_table, say


@app.command()
def scorecard(
    data: Data = DEFAULT_DATA,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Score advice from this day on."),
    ] = None,
    json: Json = False,
) -> None:
    """Set the agents' advice against what happened, and say whether it is worth taking."""
    from replay.scorecard import scorecard as score
    from wardtwin.home import Home

    home = Home(data)
    with home.log() as log:
        card = score(log.events(), home.models, since.date() if since else None)
    if json:
        return print_json(card)
    for role, each in card.scores().items():
        say(f"\n{role}: {each.summary}")
        print_table(["", "", "basis"], [(row.measure, row.value, row.basis) for row in each.rows])

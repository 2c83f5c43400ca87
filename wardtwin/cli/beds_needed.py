"""The `beds-needed` command."""

from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, SiteFile, app
from wardtwin.reports.terminal import print_json, print_table, progress, say


@app.command()
def beds_needed(
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="DATE", help="The first day; by default the next."),
    ] = None,
    through: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day; by default a year on.")
    ] = None,
    occupancy: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="How full, such as 92%. By default the safe share."),
    ] = None,
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other patients.")] = 1,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Count the beds that some days will need, for the hospital and for each ward."""
    from wardtwin.api.beds_needed import need_rows
    from wardtwin.home import Home
    from wardtwin.studies import beds_needed as study

    answer = study.beds_needed(Home(data), site, since, through, occupancy, seed, progress)
    rows = need_rows(answer)
    rows.write(csv)
    if json:
        return print_json(answer)
    say("\n".join(rows.notes))
    if len(answer.units) > 1:
        print_table(
            ("ward", "beds needed", "80% range", "nights short with those", "beds now"),
            (
                (
                    unit,
                    n.beds,
                    f"{n.low} to {n.high}",
                    f"{n.nights_short_share:.0%}",
                    "?" if n.beds_now is None else n.beds_now,
                )
                for unit, n in sorted(answer.units.items(), key=lambda item: -item[1].beds)
            ),
            "\nBy ward. A ward that is short can often borrow a bed.",
        )

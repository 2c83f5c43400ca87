"""`fit`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, SiteFile, app, site_of
from wardtwin.reports.terminal import print_json, progress, say


@app.command()
def fit(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The site file to write.")],
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Use no day before this."),
    ] = None,
    through: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], metavar="DATE", help="Hold back later days, and check on them."
        ),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The HTML report. By default beside the site file."),
    ] = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Fit a site file to the log, and check it against days that the fit has not seen."""
    from wardtwin.api.fit import check_rows
    from wardtwin.home import Home
    from wardtwin.reports.fit import fit_report, tell_fit, write_site
    from wardtwin.reports.output import Terminal
    from wardtwin.studies.fitted import fit_site

    first, last = (day.date() if day else None for day in (since, through))
    result = fit_site(Home(data), site_of(site), first, last, progress)
    former = write_site(result, out)
    report = report or out.with_name(f"{out.stem}-report.html")
    fit_report(result).write(report)
    check_rows(result).write(csv)
    if json:
        return print_json(result)
    tell_fit(Terminal(), result)
    say(f"\nWrote {out}, fitted to {result.since} to {result.through}, and {report}.")
    if former:
        say(f"The file that was there is now {former}.")

"""`import`."""

from pathlib import Path
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Data, SiteFile, Timezone, importing, site_of
from wardtwin.cli.terminal import say


@importing.command()
def stays(
    file: Annotated[Path, typer.Argument(help="A CSV file with one row for each stay.")],
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    timezone: Timezone = None,
) -> None:
    """Load an extract of stays as history."""
    from wardtwin.home import Home
    from wardtwin.intake.feed import import_stays

    say(f"Imported {import_stays(Home(data), file, site_of(site), timezone):,} stays.")

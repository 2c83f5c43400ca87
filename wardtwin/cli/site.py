"""The `site` command."""

from typing import Annotated

import typer

from wardtwin.cli.app import app


@app.command()
def site(name: Annotated[str, typer.Argument(help="reference or general")] = "reference") -> None:
    """Print a built-in hospital's site file, to start your own from."""
    from bus_schemas.site.file import built_in_text

    print(built_in_text(name), end="")

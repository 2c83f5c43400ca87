"""The `site` command."""

from wardtwin.cli.app import app


@app.command()
def site() -> None:
    """Print the reference hospital's site file, to start your own from."""
    from bus_schemas.site.file import reference_text

    print(reference_text(), end="")

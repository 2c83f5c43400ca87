"""The command groups, and the options that commands share."""

from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bus_schemas.errors import BadInput

if TYPE_CHECKING:
    from bus_schemas.site import Site

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a traceback with locals could show patients' data
    rich_markup_mode=None,
)


def _group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(no_args_is_help=True, help=summary)
    app.add_typer(group, name=name)
    return group


def in_a_folder(path: Path | None) -> Path | None:
    """Refuse an output file whose folder is missing, before long work and not after it."""
    if path and not path.parent.is_dir():
        raise BadInput(f"cannot write {path}: there is no folder {path.parent}")
    return path


serve = _group("serve", "Run one service, for deployment.")
importing = _group("import", "Load a real hospital's history into the log.")
train = _group("train", "Train a model for this site.")
log = _group("log", "Export and look after the event log.")
reproduce = _group("reproduce", "Set a paper's results beside ours.")

DEFAULT_DATA = Path("wardtwin-data")
Data = Annotated[
    Path,
    typer.Option(
        "--data", metavar="DIR", envvar="WARDTWIN_DATA", help="The site's log, models and secrets."
    ),
]
SiteFile = Annotated[
    Path | None,
    typer.Option(
        "--site",
        metavar="FILE",
        envvar="WARDTWIN_SITE",
        help="The hospital, as TOML. By default the log's own, or else the reference hospital.",
    ),
]
TrialSite = Annotated[
    Path | None,
    typer.Option(
        "--site",
        metavar="FILE",
        envvar="WARDTWIN_SITE",
        help="Answer under this file's settings. The rest are the log's, which does not change.",
    ),
]
Host = Annotated[
    str,
    typer.Option(
        metavar="ADDRESS", help="Where --port listens. Off loopback every request needs a token."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Csv = Annotated[
    Path | None,
    typer.Option(
        "--csv",
        metavar="FILE",
        dir_okay=False,
        callback=in_a_folder,
        help="Also write the rows as CSV.",
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="The site's time zone, such as Europe/London."),
]


def site_of(path: Path | None) -> "Site | None":
    from bus_schemas.site.file import read_site

    return read_site(path) if path else None


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"wardtwin {version('wardtwin')}")
        raise typer.Exit


@app.callback()
def wardtwin(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A live digital twin of a hospital's clinic and wards. Start with `wardtwin up`."""

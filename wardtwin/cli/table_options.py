"""The options that say how to read real tables, for `import`, `reconcile` and `up --feed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bus_schemas.errors import BadInput
from wardtwin.intake.readers.kinds import KINDS

if TYPE_CHECKING:
    from bus_schemas.messages.intake import ImportKind
    from bus_schemas.site.reading import TableFormat

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADER", help="The header of a field; repeat it."),
]
Where = Annotated[
    list[str] | None,
    typer.Option("--where", metavar="HEADER=VALUE", help="Take only such rows; repeat it."),
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read a date like 03/04/2024.")
]
AsOf = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="When it was taken: 2024-03-05 (its end), or with 14:30."),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="From this day on, it has everybody who was in a bed."),
]
SkipBadRows = Annotated[
    bool, typer.Option("--skip-bad-rows", help="Leave out bad rows, and take the rest.")
]
Country = Annotated[
    str | None,
    typer.Option(
        metavar="CODE", help="For public holidays, such as GB-ENG. By default the zone's."
    ),
]
PERCENT = "The census is in percentages."
WHOLE = "The list is complete, however many it lacks."
Tables = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="A table of this kind; repeat it.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
]


def total_option(name: str, what: str, *, shown: bool = True) -> Any:
    told = f"This unit is {what} of other units; repeat it."
    return typer.Option(name, metavar="NAME", help=told, hidden=not shown)


def flag_option(name: str, told: str, *, shown: bool = True) -> Any:
    return typer.Option(name, help=told, hidden=not shown)


def table_format(
    columns: list[str] | None,
    where: list[str] | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    **more: object,
) -> "TableFormat":
    from pydantic import ValidationError

    from bus_schemas.site.reading import TableFormat

    wanted: dict[str, list[str]] = {}
    for header, value in _pairs(where, "--where HEADER=VALUE"):
        wanted.setdefault(header, []).append(value)
    named = dict(_pairs(columns, "--column NAME=HEADER"))
    try:
        return TableFormat.model_validate(
            {"columns": named, "where": wanted, "date_order": date_order, "sheet": sheet} | more
        )
    except ValidationError as error:
        raise BadInput(
            f"--column, --where, --sheet or --total: {error.errors()[0]['msg']}"
        ) from None


def _pairs(options: list[str] | None, form: str) -> list[tuple[str, str]]:
    parts = [option.partition("=") for option in options or ()]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise BadInput(f"write {form}")
    return [(name.strip(), value.strip()) for name, _, value in parts]


def options_of(kind: str, options: list[str] | None) -> list[str]:
    """The `--column` or `--where` options for one kind: those that begin `KIND.`, or name none."""
    parts = [(*option.partition(".")[::2], option) for option in options or ()]
    return [
        rest if first == kind else whole
        for first, rest, whole in parts
        if first == kind or first not in KINDS
    ]


def feed_tables(
    feed: list[str] | None,
    columns: list[str] | None,
    where: list[str] | None,
    date_order: str | None,
) -> "dict[ImportKind, tuple[list[Path], TableFormat]]":
    """By kind, the files that `--feed [KIND=]FILE` names, and how to read them."""
    kinds = {str(name): name for name in KINDS if name != "bed list"}
    tables: dict[ImportKind, tuple[list[Path], TableFormat]] = {}
    for option in feed or ():
        name, sign, path = option.partition("=")
        if sign and name not in kinds and not Path(option).exists():
            raise BadInput(f"--feed: '{name}' is none of the kinds {', '.join(kinds)}")
        kind, path = (kinds[name], path) if sign and name in kinds else (kinds["stays"], option)
        form = table_format(options_of(kind, columns), options_of(kind, where), date_order)
        tables.setdefault(kind, ([], form))[0].append(Path(path))
    return tables

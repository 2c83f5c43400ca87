"""`import` and `reconcile`."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bus_schemas.errors import BadInput
from wardtwin.cli.app import DEFAULT_DATA, Data, Json, SiteFile, Timezone, app, importing, site_of
from wardtwin.reports.terminal import print_json, print_table, progress, say

if TYPE_CHECKING:
    from bus_schemas.messages.intake import ImportKind
    from bus_schemas.site.reading import TableFormat
    from wardtwin.intake.importing import Files

Paths = Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)]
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
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
]


def table_format(
    columns: list[str] | None,
    where: list[str] | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
) -> "TableFormat":
    from pydantic import ValidationError

    from bus_schemas.site.reading import TableFormat

    wanted: dict[str, list[str]] = {}
    for header, value in _pairs(where, "--where HEADER=VALUE"):
        wanted.setdefault(header, []).append(value)
    named = dict(_pairs(columns, "--column NAME=HEADER"))
    try:
        return TableFormat.model_validate(
            {"columns": named, "where": wanted, "date_order": date_order, "sheet": sheet}
        )
    except ValidationError as error:
        raise BadInput(f"--column, --where or --sheet: {error.errors()[0]['msg']}") from None


def _pairs(options: list[str] | None, form: str) -> list[tuple[str, str]]:
    parts = [option.partition("=") for option in options or ()]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise BadInput(f"write {form}")
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _when(text: str | None, option: str) -> date | datetime | None:
    if text is None:
        return None
    try:
        when = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
        if 1900 <= when.year < 2300:
            return when
    except ValueError:
        pass
    raise BadInput(f"{option} takes a date like 2024-03-05, or a time like '2024-03-05 14:30'")


def _load(kind: "ImportKind", files: "Files", data: Path, dry_run: bool, json: bool) -> None:
    from wardtwin.home import Home
    from wardtwin.intake.importing import import_files
    from wardtwin.intake.summary import summary_lines

    summary = import_files(Home(data), kind, files, dry_run=dry_run, bar=progress)
    if json:
        print_json(summary)
    else:
        say("\n".join(summary_lines(summary)))


def _add_table_command(group: typer.Typer, name: str, kind: "ImportKind", summary: str) -> None:
    @group.command(name, help=summary)
    def load_table(
        paths: Paths,
        data: Data = DEFAULT_DATA,
        site: SiteFile = None,
        timezone: Timezone = None,
        columns: Columns = None,
        where: Where = None,
        date_order: DateOrder = None,
        sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
        skip_bad_rows: Annotated[
            bool, typer.Option("--skip-bad-rows", help="Leave out bad rows, and take the rest.")
        ] = False,
        since: Since = None,
        as_of: AsOf = None,
        dry_run: DryRun = False,
        json: Json = False,
    ) -> None:
        from wardtwin.intake.importing import Files

        form, begins = table_format(columns, where, date_order, sheet), _when(since, "--since")
        first = begins.date() if isinstance(begins, datetime) else begins
        taken = _when(as_of, "--as-of")
        files = Files(paths, site_of(site), timezone, form, skip_bad_rows, first, taken)
        _load(kind, files, data, dry_run, json)


def _add_message_command(kind: "ImportKind", summary: str) -> None:
    @importing.command(kind, help=summary)
    def load_messages(
        paths: Paths,
        data: Data = DEFAULT_DATA,
        site: SiteFile = None,
        timezone: Timezone = None,
        as_of: AsOf = None,
        dry_run: DryRun = False,
        json: Json = False,
    ) -> None:
        from wardtwin.intake.importing import Files

        files = Files(paths, site_of(site), timezone, as_of=_when(as_of, "--as-of"))
        _load(kind, files, data, dry_run, json)


_TABLES: "dict[ImportKind, str]" = {
    "stays": "Load stays, one in each row. If nobody has left, it is a list of who is in a bed.",
    "transfers": "Load the locations that each stay passed through.",
    "appointments": "Load a clinic's appointments and walk-ins.",
    "waitlist": "Load a waitlist: today's, or past listings with their outcomes.",
    "census": "Load daily counts or percentages, wide or long.",
    "capacity": "Load each unit's beds, by the date from which they hold.",
}
for _kind, _summary in _TABLES.items():
    _add_table_command(importing, _kind, _kind, _summary)
_add_message_command("hl7", "Load files of HL7 v2 ADT and SIU messages.")
_add_message_command("fhir", "Load FHIR R4 Encounters and Appointments.")
_add_table_command(
    app, "reconcile", "bed list", "Check the twin against the hospital's bed list, and correct it."
)


@importing.command()
def undo(data: Data = DEFAULT_DATA) -> None:
    """Take back the last import or reconciliation. Repeat it to take back the one before."""
    from wardtwin.home import Home
    from wardtwin.intake.summary import outcome_lines
    from wardtwin.intake.work import Undo
    from wardtwin.intake.write_queue import submit

    outcome = submit(Home(data), Undo(), progress)
    say("\n".join([f"Import {outcome.number} is undone.", *outcome_lines(outcome)]))


@importing.command()
def remap(
    site: Annotated[Path, typer.Option(metavar="FILE", help="The edited site file.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Take up an edited site file, and apply its mappings to all that was imported."""
    from bus_schemas.site.file import read_site
    from wardtwin.home import Home
    from wardtwin.intake.summary import outcome_lines
    from wardtwin.intake.work import Remap
    from wardtwin.intake.write_queue import submit

    outcome = submit(Home(data), Remap(site=read_site(site)), progress)
    say("\n".join([f"The log now follows {site}.", *outcome_lines(outcome)]))


@importing.command("list")
def list_imports(data: Data = DEFAULT_DATA, json: Json = False) -> None:
    """List the imports that stand, and the period that each covers."""
    from replay.log.imports import standing_imports
    from wardtwin.home import Home

    with Home(data).log() as log:
        imports = standing_imports(log)
    if json:
        print_json(imports)
    else:
        rows = [(i.number, i.kind, f"{i.facts:,}", i.since or "", i.through or "") for i in imports]
        print_table(["import", "kind", "facts", "from", "through"], rows)

"""`import` and `reconcile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wardtwin.api.arguments import as_day, as_moment
from wardtwin.cli.app import (
    DEFAULT_DATA,
    Csv,
    Data,
    Json,
    SiteFile,
    Timezone,
    app,
    importing,
    site_of,
)
from wardtwin.cli.table_options import (
    PERCENT,
    WHOLE,
    AsOf,
    Columns,
    Country,
    DateOrder,
    DryRun,
    Since,
    SkipBadRows,
    Tables,
    Where,
    flag_option,
    options_of,
    table_format,
    total_option,
)
from wardtwin.intake.readers.kinds import KINDS
from wardtwin.reports.terminal import print_json, print_table, progress, say

if TYPE_CHECKING:
    from bus_schemas.messages.intake import ImportKind
    from wardtwin.intake.importing import Files

Paths = Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)]
MENDED = "A wrong date had left the clock ahead. That is put right, and no import was undone."


def _load(
    extract: "dict[ImportKind, Files]",
    data: Path,
    dry_run: bool,
    json: bool,
    *,
    ask_once: bool = False,
) -> None:
    from wardtwin.home import Home
    from wardtwin.intake.importing import import_extract
    from wardtwin.intake.summary import summary_lines

    summary = import_extract(Home(data), extract, dry_run=dry_run, bar=progress, ask_once=ask_once)
    if json:
        print_json(summary)
    else:
        say("\n".join(summary_lines(summary)))


def _add_table_command(group: typer.Typer, name: str, kind: "ImportKind", summary: str) -> None:
    counts = kind in ("census", "capacity")

    @group.command(name, help=summary)
    def load_table(
        paths: Paths,
        data: Data = DEFAULT_DATA,
        site: SiteFile = None,
        timezone: Timezone = None,
        country: Country = None,
        columns: Columns = None,
        where: Where = None,
        date_order: DateOrder = None,
        sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
        skip_bad_rows: SkipBadRows = False,
        since: Since = None,
        as_of: AsOf = None,
        total: Annotated[list[str] | None, total_option("--total", "a total", shown=counts)] = None,
        not_total: Annotated[
            list[str] | None, total_option("--not-total", "no total", shown=counts)
        ] = None,
        percent: Annotated[bool, flag_option("--percent", PERCENT, shown=kind == "census")] = False,
        whole: Annotated[
            bool, flag_option("--whole-list", WHOLE, shown=kind == "bed list")
        ] = False,
        dry_run: DryRun = False,
        json: Json = False,
    ) -> None:
        from wardtwin.intake.importing import Files

        sums = {"totals": total or (), "units": not_total or (), "percent": percent}
        form = table_format(columns, where, date_order, sheet, **sums)
        first, taken = as_day(since, "--since"), as_moment(as_of, "--as-of")
        files = Files(
            paths, site_of(site), timezone, form, skip_bad_rows, first, taken, country, whole
        )
        _load({kind: files}, data, dry_run, json)


def _add_message_command(kind: "ImportKind", summary: str) -> None:
    @importing.command(kind, help=summary)
    def load_messages(
        paths: Paths,
        data: Data = DEFAULT_DATA,
        site: SiteFile = None,
        timezone: Timezone = None,
        country: Country = None,
        as_of: AsOf = None,
        dry_run: DryRun = False,
        json: Json = False,
    ) -> None:
        from wardtwin.intake.importing import Files

        files = Files(
            paths, site_of(site), timezone, as_of=as_moment(as_of, "--as-of"), country=country
        )
        _load({kind: files}, data, dry_run, json)


@importing.command()
def extract(
    context: typer.Context,
    stays: Tables = None,
    transfers: Tables = None,
    emergency: Tables = None,
    bookings: Tables = None,
    waitlist: Tables = None,
    appointments: Tables = None,
    census: Tables = None,
    capacity: Tables = None,
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    timezone: Timezone = None,
    country: Country = None,
    columns: Columns = None,
    where: Where = None,
    date_order: DateOrder = None,
    skip_bad_rows: SkipBadRows = False,
    since: Since = None,
    as_of: AsOf = None,
    total: Annotated[list[str] | None, total_option("--total", "a total")] = None,
    not_total: Annotated[list[str] | None, total_option("--not-total", "no total")] = None,
    percent: Annotated[bool, flag_option("--percent", PERCENT)] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Load tables of several kinds as one import, and ask the agents once, afterwards.

    --column and --where hold for every table, or for one kind, as in --column stays.id=Spell.
    """
    from wardtwin.intake.importing import Files

    hospital, first, taken = site_of(site), as_day(since, "--since"), as_moment(as_of, "--as-of")
    tables, sums = {}, {"totals": total or (), "units": not_total or (), "percent": percent}
    for kind in KINDS:
        if paths := [Path(each) for each in context.params.get(kind) or ()]:
            form = table_format(
                options_of(kind, columns), options_of(kind, where), date_order, None, **sums
            )
            tables[kind] = Files(
                paths, hospital, timezone, form, skip_bad_rows, first, taken, country
            )
    _load(tables, data, dry_run, json, ask_once=True)


for _name, _kind in KINDS.items():
    if _name == "bed list":
        _add_table_command(app, "reconcile", _name, _kind.summary)
    elif _kind.is_table:
        _add_table_command(importing, _name, _name, _kind.summary)
    else:
        _add_message_command(_name, _kind.summary)


@importing.command()
def undo(data: Data = DEFAULT_DATA) -> None:
    """Take back the last import or reconciliation. Repeat it to take back the one before."""
    from wardtwin.home import Home
    from wardtwin.intake.summary import outcome_lines
    from wardtwin.intake.work import Undo
    from wardtwin.intake.write_queue import submit

    outcome = submit(Home(data), Undo(), progress)
    done = f"Import {outcome.number} is undone." if outcome.number else MENDED
    say("\n".join([done, *outcome_lines(outcome)]))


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
def show_imports(data: Data = DEFAULT_DATA, csv: Csv = None, json: Json = False) -> None:
    """List the imports that stand, and the period that each covers."""
    from wardtwin.api.imports import import_rows, list_imports
    from wardtwin.home import Home

    imports = list_imports(Home(data))
    import_rows(imports).write(csv)
    if json:
        print_json(imports)
    else:
        rows = [(i.number, i.kind, f"{i.facts:,}", i.since or "", i.through or "") for i in imports]
        print_table(["import", "kind", "facts", "from", "through"], rows)

"""`log`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from wardtwin.cli.app import DEFAULT_DATA, Data, Json, log
from wardtwin.reports.terminal import print_json, say

if TYPE_CHECKING:
    from bus_schemas.messages.redaction import Redacted


@log.command()
def export(
    data: Data = DEFAULT_DATA,
    models: Annotated[
        bool, typer.Option("--models", help="Bundle the models, and a simulation's seed.")
    ] = False,
) -> None:
    """Print the messages as JSON Lines, in seq order."""
    from bus_schemas.errors import WardtwinError
    from replay.log.export import bundle
    from wardtwin.home import Home

    home = Home(data)
    with home.log() as events:
        lines = bundle(events, home.models) if models else events.bodies()
        try:
            sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise  # typer ends quietly, as for `| head`
        except OSError as error:
            raise WardtwinError(f"cannot write the export: {error.strerror}") from None


@log.command("import")
def import_log(
    file: Annotated[Path, typer.Argument(help="A file from `log export`.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Fill a new data directory from an export."""
    from replay.log.export import import_export
    from wardtwin.home import Home

    home = Home(data)
    with home.sequencer() as sequencer:
        import_export(file, sequencer, home.models)
        say(f"Imported the log through event {sequencer.state.seq:,} into {data}.")


@log.command()
def verify(data: Data = DEFAULT_DATA, json: Json = False) -> None:
    """Look for altered or missing rows and models, and exit 1 if there are any."""
    from replay.log.backup import verify as verify_log
    from wardtwin.home import Home

    home = Home(data)
    verdict = verify_log(home.log_path, home.models)
    if json:
        print_json(verdict)
    elif verdict.faults:
        say("\n  ".join([f"The log in {data} is damaged:", *verdict.faults]))
    else:
        say(f"The log is sound: {verdict.events:,} events and {verdict.models:,} models.")
        for record in verdict.redactions:
            say(_told(record))
    raise typer.Exit(1 if verdict.faults else 0)


@log.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder, which --data can then name.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Copy the log and its models, even while the twin runs. Secrets stay behind."""
    from wardtwin.home import Home
    from wardtwin.intake.backup import back_up

    verdict = back_up(Home(data), folder)
    say(f"Backed up and verified {verdict.events:,} events and {verdict.models:,} models.")
    say(f"{folder} has no secrets: keep the pseudonym key of real data safe elsewhere.")


@log.command()
def prune(
    before: Annotated[
        datetime, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="The first day to keep.")
    ],
    yes: Annotated[
        bool, typer.Option("--yes", help="Allow a day after the log's last: all that has ended.")
    ] = False,
    data: Data = DEFAULT_DATA,
    json: Json = False,
) -> None:
    """Remove, for good, the patients whose episodes ended before a day. Daily totals stay."""
    from wardtwin.home import Home
    from wardtwin.intake import retention

    _report(retention.prune(Home(data), before.date(), everything=yes), json)


@log.command()
def erase(
    number: Annotated[str, typer.Argument(help="The hospital's number, or a subject of the log.")],
    kind: Annotated[
        Literal["patient", "visit", "appointment", "listing", "fhir-patient"],
        typer.Option(help="What the number names. A stay's id is a visit."),
    ] = "patient",
    data: Data = DEFAULT_DATA,
    json: Json = False,
) -> None:
    """Remove one patient, for good. Daily totals stay."""
    from wardtwin.home import Home
    from wardtwin.intake import retention

    record = retention.erase(Home(data), number, kind, lambda text: print(text, file=sys.stderr))
    _report(record, json)


def _report(record: "Redacted | None", json: bool) -> None:
    if json:
        print_json(record or {"rows": 0})
    elif record:
        say(f"{_told(record)} Earlier backups and exports still have them.")
    else:
        say("There were no events to remove.")


def _told(record: "Redacted") -> str:
    what = f"Pruned before {record.before}" if record.before else "Erased a patient"
    return (
        f"{what}: {record.rows:,} rows removed, and events {record.inexact_from:,} to "
        f"{record.inexact_through:,} no longer replay exactly."
    )

"""The `respond` and `responses` commands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, app
from wardtwin.reports.terminal import print_json, print_table, say

if TYPE_CHECKING:
    from bus_schemas.messages.responses import Responded


@app.command()
def respond(
    unit: Annotated[str, typer.Argument(help="The ward that the advice was for.")],
    lever: Annotated[str, typer.Argument(help="The action, such as early-discharges.")],
    outcome: Annotated[
        str, typer.Argument(help="done, partly or declined; withdrawn takes a response back.")
    ],
    done: Annotated[
        int | None, typer.Option(metavar="N", help="With partly: how many were carried out.")
    ] = None,
    reason: Annotated[
        str | None,
        typer.Option(metavar="WORDS", help="Why not all, from planning.response_reasons."),
    ] = None,
    plan: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The plan's time or day. By default the latest plan."),
    ] = None,
    data: Data = DEFAULT_DATA,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Record what staff did about one action of a plan. To correct it, respond again."""
    from wardtwin.api.arguments import as_moment
    from wardtwin.api.responses import record_response, response_rows
    from wardtwin.home import Home

    when = as_moment(plan, "--plan")
    recorded = record_response(Home(data), unit, lever, outcome, done, reason, when)
    response_rows([recorded]).write(csv)
    if json:
        return print_json(recorded)
    _print([recorded])


@app.command()
def responses(
    data: Data = DEFAULT_DATA,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only the plans from this day on.")
    ] = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """List what staff did about the planner's advice."""
    from wardtwin.api.arguments import as_day
    from wardtwin.api.responses import list_responses, response_rows
    from wardtwin.home import Home

    found = list_responses(Home(data), as_day(since, "--since"))
    response_rows(found).write(csv)
    if json:
        return print_json(found)
    if not found:
        return say("No response is recorded. `wardtwin respond` records one.")
    _print(found)


def _print(found: Sequence["Responded"]) -> None:
    print_table(
        ["plan of", "unit", "action", "response", "done", "reason"],
        (
            (
                f"{each.plan:%a %Y-%m-%d %H:%M}",
                each.unit,
                each.lever.replace("_", " "),
                each.outcome,
                f"{each.done} of {each.advised}",
                each.reason or "",
            )
            for each in found
        ),
    )

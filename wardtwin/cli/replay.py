"""`replay`."""

import os
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bus_schemas.errors import BadInput
from wardtwin.cli.app import DEFAULT_DATA, Data, Json, app
from wardtwin.cli.run import Broker, speed_of
from wardtwin.reports.terminal import print_json, progress, say, stop_on_signal

if TYPE_CHECKING:
    from agents.models import ModelStore
    from bus_schemas.site.agents import Role
    from replay.rerun.options import Swap


def _day(*names: str, meaning: str) -> Any:
    return typer.Option(*names, formats=["%Y-%m-%d"], metavar="DATE", help=meaning)


@app.command()
def replay(
    export: Annotated[
        Path | None, typer.Argument(help="A file from `log export`, in place of the log of --data.")
    ] = None,
    data: Data = DEFAULT_DATA,
    since: Annotated[datetime | None, _day("--since", "--from", meaning="The first day.")] = None,
    until: Annotated[datetime | None, _day("--until", "--to", meaning="The last day.")] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT=NAME", help="Try another policy: its name, or module:NAME."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT=FILE", help="Try another model: its file, or its hash."),
    ] = None,
    challengers: Annotated[
        bool, typer.Option("--challengers", help="Try the logged challengers in the agents' place.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="How far a number may move: 0.001, or that share of it."),
    ] = None,
    publish_as: Annotated[
        str | None,
        typer.Option(metavar="SITE", help="Run no agent, and publish the log under this name."),
    ] = None,
    speed: Annotated[
        str, typer.Option(metavar="N|max", help="With --publish-as: times the wall clock.")
    ] = "3600",
    broker: Broker = None,
    json: Json = False,
) -> None:
    """Run the agents over a log, and exit 1 if any action differs."""
    from replay.log.export import opened_export
    from replay.rerun import rerun, span
    from replay.rerun.differences import TOLERANCE
    from replay.rerun.options import ReplayOptions
    from replay.rerun.report import account
    from wardtwin.home import COPY, Home

    home, days = Home(data), (since.date() if since else None, until.date() if until else None)
    with ExitStack() as stack:
        if export:
            within = stack.enter_context(home.scratch(COPY)) if os.access(data, os.W_OK) else None
            log, models = stack.enter_context(opened_export(export, home.models, within))
        else:
            log, models = stack.enter_context(home.log()), home.models
        if publish_as is not None:
            from wardtwin.bus.address import login
            from wardtwin.services.republish import republish

            if policy or model or challengers:
                raise BadInput("--publish-as plays the log as it is, and tries no other agent")
            pace, twin = speed_of(speed), login(broker, home, "twin")
            count = republish(log, span(log, *days), twin, publish_as, pace, stop_on_signal())
            told = f"Published {count:,} events on wardtwin/{publish_as}/events/#."
            return print_json({"published": count}) if json else say(told)
        swaps = _swaps(policy or [], model or [], home.models)
        trial = ReplayOptions(
            swaps, challengers, *days, TOLERANCE if tolerance is None else tolerance
        )
        found = rerun(log, models, trial, progress)
    if json:
        print_json(found)
    else:
        say(account(found))
    raise typer.Exit(1 if found.changes else 0)


def _swaps(policies: list[str], models: list[str], store: "ModelStore") -> "dict[Role, Swap]":
    from agents.models import Model
    from agents.roster import policy, policy_at, policy_name
    from replay.rerun.options import Swap

    swaps = {
        role: Swap(policy_at(name) if ":" in name else policy(role, policy_name(role, name)))
        for role, name in _by_role("--policy", policies).items()
    }
    for role, name in _by_role("--model", models).items():
        path = store.path(name) if store.path(name).exists() else Path(name)
        swaps[role] = swaps.get(role, Swap())._replace(model=Model.read(path))
    return swaps


def _by_role(option: str, pairs: list[str]) -> "dict[Role, str]":
    from bus_schemas.site.agents import ROLES

    given = {role: value for role, _, value in (pair.partition("=") for pair in pairs)}
    by_role = {role: given[role] for role in ROLES if given.get(role)}
    if len(by_role) < len(pairs):
        raise BadInput(f"{option} takes AGENT=..., once for each of {', '.join(ROLES)}")
    return by_role

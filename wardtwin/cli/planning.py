"""`plan`, `forecast` and `reproduce occupancy`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Data, Json, app, reproduce, site_of
from wardtwin.cli.terminal import progress

ReportFile = Annotated[
    Path | None,
    typer.Option(
        "--report", metavar="FILE", help="Where to write the charts; by default in --data/reports."
    ),
]
OtherSite = Annotated[
    Path | None,
    typer.Option(
        "--site", metavar="FILE", help="Use this file's beds and costs. The log keeps its own."
    ),
]


@app.command()
def plan(
    data: Data = DEFAULT_DATA, site: OtherSite = None, report: ReportFile = None, json: Json = False
) -> None:
    """Say what each ward should do on the coming day, and the policy for the week."""
    from agents.planner.week_plan import week_plan
    from wardtwin.home import Home
    from wardtwin.planning.logged import dated, lately, latest_state
    from wardtwin.planning.pages import publish
    from wardtwin.planning.plan import tell_plan

    home = Home(data)
    state = latest_state(home, site_of(site))
    week = week_plan(state)
    week = replace(week, forecast=dated(week.forecast, state))
    path = report or home.folder("reports") / "plan.html"
    publish("Bed plan", partial(tell_plan, week, lately(state)), path, week if json else None)


@app.command()
def forecast(
    data: Data = DEFAULT_DATA,
    site: OtherSite = None,
    backtest: Annotated[
        bool, typer.Option("--backtest", help="Score it on the last third of the complete days.")
    ] = False,
    report: ReportFile = None,
    json: Json = False,
) -> None:
    """Forecast the census of the next seven midnights, with intervals."""
    from agents.planner.backtest import backtest as try_on_the_past
    from agents.planner.forecast import survey
    from agents.planner.history import last_complete_day
    from wardtwin.home import Home
    from wardtwin.planning.backtest import document, tell_backtest
    from wardtwin.planning.forecast import tell_forecast
    from wardtwin.planning.logged import dated, lately, latest_state, whole_state
    from wardtwin.planning.pages import publish

    home = Home(data)
    if backtest:
        result = try_on_the_past(whole_state(home), progress)
        path = report or home.folder("reports") / "backtest.html"
        tell = partial(tell_backtest, result)
        return publish("Backtest of the forecast", tell, path, document(result) if json else None)
    state = latest_state(home, site_of(site))
    ahead = dated(survey(state, last_complete_day(state), refreshed=True).forecast, state)
    path = report or home.folder("reports") / "forecast.html"
    tell = partial(tell_forecast, ahead, lately(state))
    publish("Bed forecast", tell, path, ahead if json else None)


@reproduce.command()
def occupancy(
    data: Data = DEFAULT_DATA,
    own: Annotated[
        bool, typer.Option("--own", help="Use the log's census, not the reference hospital's.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Of the reference hospital's patients.")] = 1,
    report: ReportFile = None,
    json: Json = False,
) -> None:
    """Clissold's Markov decision process of occupancy: matrices, policy and steady states."""
    from agents.planner import reproduction
    from bus_schemas.site.file import reference_site
    from wardtwin.home import Home
    from wardtwin.planning.logged import whole_census
    from wardtwin.planning.pages import publish
    from wardtwin.planning.reproduction import tell_reproduction

    home = Home(data)
    if own:
        source, census = "the log's census", whole_census(home)
    else:
        source = "the reference hospital's general wards, simulated"
        census = reproduction.staff_census(reference_site(), seed, reproduction.FLINDERS_DAYS)
    found = reproduction.reproduce(*census)
    path = report or home.folder("reports") / "occupancy.html"
    tell = partial(tell_reproduction, found, source)
    publish("Occupancy as a Markov decision process", tell, path, found if json else None)
    if not found.rebuilt:
        raise typer.Exit(1)

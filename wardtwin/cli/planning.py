"""`plan`, `forecast`, `capacity` and `reproduce occupancy`."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, TrialSite, app, reproduce, site_of
from wardtwin.reports.terminal import print_json, print_table, progress

ReportFile = Annotated[
    Path | None,
    typer.Option(
        "--report", metavar="FILE", help="Where to write the charts; by default in --data/reports."
    ),
]


@app.command()
def plan(
    data: Data = DEFAULT_DATA,
    site: TrialSite = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The plan in force then, with everything later hidden."),
    ] = None,
    report: ReportFile = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Say what each ward should do in the rest of the day, and the policy for the week."""
    from wardtwin.api.plan import make_plan, plan_rows
    from wardtwin.home import Home
    from wardtwin.reports.output import publish
    from wardtwin.reports.plan import tell_plan

    home = Home(data)
    week, recent = make_plan(home, site_of(site), at)
    plan_rows(week).write(csv)
    path = report or home.folder("reports") / "plan.html"
    publish("Bed plan", partial(tell_plan, week, recent), path, week if json else None)


@app.command()
def forecast(
    data: Data = DEFAULT_DATA,
    site: TrialSite = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Forecast from then, with everything later hidden."),
    ] = None,
    hourly: Annotated[
        bool, typer.Option("--hourly", help="Write the next 24 hours to --csv, not the midnights.")
    ] = False,
    backtest: Annotated[
        bool, typer.Option("--backtest", help="Score it on the last third of the complete days.")
    ] = False,
    hours: Annotated[
        list[str] | None,
        typer.Option(metavar="TIMES", help="Backtest from these times of day, like 08:30,12:00."),
    ] = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The backtest's first day.")
    ] = None,
    through: Annotated[str | None, typer.Option(metavar="DATE", help="Its last day.")] = None,
    report: ReportFile = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Forecast the census of the next 24 hours and seven midnights, with intervals."""
    from bus_schemas.errors import BadInput
    from wardtwin.api.forecast import backtest_rows, forecast_rows, make_forecast, run_backtest
    from wardtwin.home import Home
    from wardtwin.reports.backtest import document, tell_backtest
    from wardtwin.reports.forecast import tell_forecast
    from wardtwin.reports.output import publish

    home = Home(data)
    if backtest and at:
        raise BadInput(
            "a backtest has many moments: choose them with --from, --through and --hours"
        )
    if (hours or since or through) and not backtest:
        raise BadInput("--hours, --from and --through go with --backtest; for one moment use --at")
    if backtest:
        result = run_backtest(home, site_of(site), hours or (), since, through, progress)
        backtest_rows(result).write(csv)
        path = report or home.folder("reports") / "backtest.html"
        tell = partial(tell_backtest, result)
        return publish("Backtest of the forecast", tell, path, document(result) if json else None)
    ahead, recent = make_forecast(home, site_of(site), at)
    forecast_rows(ahead, hourly=hourly).write(csv)
    path = report or home.folder("reports") / "forecast.html"
    tell = partial(tell_forecast, ahead, recent)
    publish("Bed forecast", tell, path, ahead if json else None)


@app.command()
def capacity(
    unit: Annotated[str | None, typer.Argument(help="Leave it out to list every unit.")] = None,
    beds: Annotated[int | None, typer.Argument(min=0, max=100_000)] = None,
    since: Annotated[
        datetime | None,
        typer.Option(
            "--from",
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="The first night; by default the one after the last complete census.",
        ),
    ] = None,
    data: Data = DEFAULT_DATA,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """List the units' beds, or change one unit's from a date. A twin may be running."""
    from bus_schemas.errors import BadInput
    from wardtwin.api.capacity import capacities, capacity_rows, set_capacity
    from wardtwin.home import Home

    home = Home(data)
    if unit is not None and beds is not None:
        set_capacity(home, unit, beds, since.date() if since else None)
    elif unit is not None or since:
        raise BadInput("to change a capacity, give both: wardtwin capacity UNIT BEDS")
    found = [each for each in capacities(home) if unit in (None, each.unit)]
    capacity_rows(found).write(csv)
    if json:
        return print_json(found)
    rows = [(c.unit, "unknown" if c.beds is None else c.beds, c.since or "") for c in found]
    print_table(["unit", "beds", "from"], rows)


@reproduce.command()
def occupancy(
    data: Data = DEFAULT_DATA,
    own: Annotated[
        bool, typer.Option("--own", help="Use the log's census, not the reference hospital's.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Of the reference hospital's patients.")] = 1,
    report: ReportFile = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Clissold's Markov decision process of occupancy: matrices, policy and steady states."""
    from agents.planner.paper import reproduction
    from bus_schemas.site.file import reference_site
    from wardtwin.api.forecast import whole_census
    from wardtwin.home import Home
    from wardtwin.reports.model_rows import occupancy_paper_rows
    from wardtwin.reports.occupancy_paper import tell_reproduction
    from wardtwin.reports.output import publish

    home = Home(data)
    if own:
        source, census = "the log's census", whole_census(home)
    else:
        source = "the reference hospital's general wards, simulated"
        census = reproduction.staff_census(reference_site(), seed, reproduction.FLINDERS_DAYS)
    found = reproduction.reproduce(*census)
    occupancy_paper_rows(found).write(csv)
    path = report or home.folder("reports") / "occupancy.html"
    tell = partial(tell_reproduction, found, source)
    publish("Occupancy as a Markov decision process", tell, path, found if json else None)
    if not found.rebuilt:
        raise typer.Exit(1)

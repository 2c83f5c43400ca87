"""`census`."""

from wardtwin.cli.app import DEFAULT_DATA, Data, Json, app
from wardtwin.cli.terminal import print_json, print_table


@app.command()
def census(data: Data = DEFAULT_DATA, json: Json = False) -> None:
    """List the midnight census of every day. Days covered only in part are marked."""
    from replay.census import daily_census
    from wardtwin.home import Home

    with Home(data).log() as log:
        days = daily_census(log)
    if json:
        print_json([day.model_dump(include={"date", "occupied", "complete"}) for day in days])
    else:
        rows = [
            (f"{d.date:%a %Y-%m-%d}", d.occupied, "" if d.complete else "incomplete") for d in days
        ]
        print_table(["date", "occupied", ""], rows)

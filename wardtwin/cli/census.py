"""The `census` command."""

from typing import TYPE_CHECKING

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, app
from wardtwin.reports.terminal import print_json, print_table, say

if TYPE_CHECKING:
    from bus_schemas.messages.wards import Census


@app.command()
def census(data: Data = DEFAULT_DATA, csv: Csv = None, json: Json = False) -> None:
    """List the midnight census of every day. Days covered only in part are marked, with why."""
    from wardtwin.api.census import census_days, census_rows, is_complete, unit_counts
    from wardtwin.home import Home

    days = census_days(Home(data))
    census_rows(days).write(csv)
    if json:
        print_json(
            [
                {"date": d.date, "occupied": d.occupied, "complete": is_complete(d), "units": units}
                for d, units in zip(days, unit_counts(days), strict=True)
            ]
        )
    elif not days:
        say("There is no census yet: import a table of stays, or a census.")
    else:
        say(_answer([day for day in days if is_complete(day)], len(days)))
        print_table(["date", "occupied", ""], map(_row, days))


def _answer(complete: list["Census"], days: int) -> str:
    if not complete:
        return f"None of {days:,} days is complete."
    date, occupied, _ = _row(complete[-1])
    return (
        f"The last complete census is {occupied}, at the end of {date}. "
        f"{len(complete):,} of {days:,} days are complete."
    )


def _row(day: "Census") -> tuple[str, str, str]:
    from bus_schemas.messages.wards import WHY_INCOMPLETE

    remark = f"lacks {', '.join(day.missing)}" if day.missing else ""
    why = f": {WHY_INCOMPLETE[day.why_incomplete]}" if day.why_incomplete else ""
    occupied = f"{day.occupied:.1f}%" if day.basis == "percent" else str(day.occupied)
    return f"{day.date:%a %Y-%m-%d}", occupied, remark if day.complete else f"incomplete{why}"

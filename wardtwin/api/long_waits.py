"""The long waiters of the coming year, and the operations that would bring them to a target."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from agents.delay import long_waits as forecast
from agents.delay.long_waits import LongWaits
from bus_schemas.site import Site
from wardtwin.api.arguments import as_day
from wardtwin.api.directory import DataDirectory
from wardtwin.api.waits import listed_state
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd


def long_waits(
    self: DataDirectory,
    *,
    over_weeks: int | Sequence[int] = (),
    target: int = 0,
    by: date | str | None = None,
) -> "pd.DataFrame":
    """Forecast how many will have waited too long, and find the operations that would cure it.

    Parameters
    ----------
    over_weeks
        The waits that count as long. By default the site's `long_wait_weeks`: 18 and 52.
    target
        How many long waiters may be left.
    by
        The day on which the target is to be met. By default the end of the twelfth month.

    Returns
    -------
    DataFrame
        For each length of wait, a row for today and for the end of each of the next 12 months.
        `patients` is the median, and 8 futures in 10 lie from `low` to `high`. `extra_a_week`
        further operations give an even chance of the target, and `extra_to_be_sure` 9 in 10.

    Examples
    --------
    >>> simulated.long_waits(over_weeks=8).shape
    (13, 9)
    """
    weeks = [over_weeks] if isinstance(over_weeks, int) else over_weeks
    answer = predict_long_waits(self.home, self.given_site, weeks, target, as_day(by, "by"))
    return long_wait_rows(answer).frame()


def predict_long_waits(
    home: Home,
    site: Site | None = None,
    weeks: Sequence[int] = (),
    target: int = 0,
    by: date | None = None,
) -> LongWaits:
    """The long waiters from the log's latest time on."""
    return forecast.long_waits(listed_state(home, site), weeks, target, by)


def long_wait_rows(answer: LongWaits) -> Rows:
    """A row for each day and length of wait, with the remedy for that length."""
    remedies = {each.over_weeks: vars(each) for each in answer.remedies}
    columns = {
        "date": date,
        **dict.fromkeys(("over_weeks", "patients", "low", "high"), int),
        "target": int | None,
        "by": date,
        **dict.fromkeys(("extra_a_week", "extra_to_be_sure"), int | None),
    }
    records = (vars(each) | remedies.get(each.over_weeks, {}) for each in answer.counts)
    return Rows(columns, records, [*map(str, answer.remedies), *answer.notes])

"""`Hospital`, which gathers one method from each module of the API."""

from wardtwin.api.beds_needed import beds_needed
from wardtwin.api.capacity import capacity
from wardtwin.api.census import census
from wardtwin.api.compare import compare
from wardtwin.api.directory import DataDirectory
from wardtwin.api.fit import fit
from wardtwin.api.forecast import backtest, forecast
from wardtwin.api.imports import imports
from wardtwin.api.loading import load
from wardtwin.api.long_waits import long_waits
from wardtwin.api.plan import plan
from wardtwin.api.responses import respond, responses
from wardtwin.api.scorecard import scorecard
from wardtwin.api.waits import waits


class Hospital(DataDirectory):
    """One hospital's data directory, and the questions that it can answer.

    The command line, the page and a running twin can use the same directory at the same time.
    Bad input raises `wardtwin.BadInput`, whose text names the cause.

    Parameters
    ----------
    data
        The directory, as `--data` names it. It is made if it is missing.
    site
        A site file or a `Site`, as `--site` gives it. By default the log's own settings.
    timezone
        The zone of times that state none, such as "Europe/London". The first `load` fixes it.
    country
        Whose public holidays count, such as "GB-ENG". By default the time zone's. `load` logs it.

    Examples
    --------
    >>> import wardtwin
    >>> wardtwin.Hospital("st-marys", timezone="Europe/London")
    Hospital('st-marys')
    """

    load = load
    imports = imports
    census = census
    capacity = capacity
    forecast = forecast
    backtest = backtest
    plan = plan
    respond = respond
    responses = responses
    waits = waits
    long_waits = long_waits
    scorecard = scorecard
    fit = fit
    compare = compare
    beds_needed = beds_needed

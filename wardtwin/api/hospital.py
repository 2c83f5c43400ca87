"""`Hospital`, which gathers one method from each module of the API."""

from wardtwin.api import capacity, census, compare, fit, forecast, loading, plan, scorecard, waits
from wardtwin.api.directory import DataDirectory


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

    Examples
    --------
    >>> import wardtwin
    >>> wardtwin.Hospital("st-marys", timezone="Europe/London")
    Hospital('st-marys')
    """

    load = loading.load
    census = census.census
    capacity = capacity.capacity
    forecast = forecast.forecast
    backtest = forecast.backtest
    plan = plan.plan
    waits = waits.waits
    scorecard = scorecard.scorecard
    fit = fit.fit
    compare = compare.compare

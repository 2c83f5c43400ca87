"""The bed forecast: the next 24 hours and seven midnights, from any moment.

`twin.forecast.site.forecast` is the one function behind the command, the page, the Python API, the
planner and the backtest.
"""

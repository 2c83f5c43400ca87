"""Fitting a simulated hospital, and setting the result beside the truth."""

from datetime import date, timedelta

from twin.calendar import instant
from twin.fit.data import Data
from twin.fit.site import fit_settings
from twin.sim.opening import opening_state, run_by_staff


def staff_run(site, seed, days):
    """A lazy stream of events, and the state that it moves."""
    state = opening_state(site, seed)
    return run_by_staff(state, seed, instant(site.start + timedelta(days), site.zone)), state


def settings_of(events, state, site=None):
    return fit_settings(Data(events, state, site or state.site), date.min, date.max)


def fitted_settings(site, seed, days):
    return settings_of(*staff_run(site, seed, days))


def recovered(site, settings):
    """The key, the true value and the interval of every number that was estimated."""
    for setting in settings:
        truth = site.model_dump()
        if setting.key[:2] == ("clinic", "providers") and setting.intervals:
            truth = getattr(site.clinic.demand_of(setting.key[2]), setting.key[-1])
        elif setting.intervals:
            for name in setting.key:
                truth = truth[name]
            truth = truth["mean_days"] if isinstance(truth, dict) else truth
        truths = truth if isinstance(truth, tuple) else [truth]
        for value, interval in zip(truths, setting.intervals, strict=False):
            if not interval.low == interval.high == value == 1:
                yield setting.key, value, interval

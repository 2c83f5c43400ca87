"""Fitting a simulated hospital, and setting the result beside the truth."""

from datetime import date, timedelta
from itertools import chain

from bus_schemas.messages.configuration import Configured
from twin.calendar import instant
from twin.fit.data import Data
from twin.fit.site import fit_settings
from twin.sim.opening import opening, run_by_staff
from twin.state import Draft, State


def staff_run(site, seed, days):
    """A simulation under staff rules: its events, made lazily, and the state that they update."""
    state, begins = State(), instant(site.start, site.zone)
    premises = (Configured(site=site, origin="simulated", mode="shadow"), opening(site, seed))
    first = [state.record(Draft(data, begins)) for data in premises]
    until = instant(site.start + timedelta(days), site.zone)
    return chain(first, run_by_staff(state, seed, until)), state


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
            yield setting.key, value, interval

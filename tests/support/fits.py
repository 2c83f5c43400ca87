"""Fitting a simulated hospital, and setting the result beside the truth."""

from datetime import date, timedelta
from itertools import chain

from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site import Site
from twin.calendar import DAY, instant
from twin.fit.data import Data
from twin.fit.site import fit_settings
from twin.history import History
from twin.history.episodes import EmergencyEpisode, PlannedAdmission, Spell
from twin.kernel.hospital import HospitalKernel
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
                truth = truth[name] if truth else 0  # a trend that the site does not have
            truth = truth["mean_days"] if isinstance(truth, dict) else truth
        truths = truth if isinstance(truth, tuple) else [truth]
        for value, interval in zip(truths, setting.intervals, strict=False):
            yield setting.key, value, interval


def kernel_data(site, days, *, beds=True, specialties=True, department=True, seed=1):
    """A kernel's run as a real hospital's data, in which no rate or group is given."""
    run, history = HospitalKernel(site, site.start, days).play(seed), History()
    stays, episodes = run.stays.tolist(), history.recent
    stays = [dict(zip(run.stays.dtype.names, row, strict=True)) for row in stays]
    for stay, unit, began, ended in run.spells[["stay", "unit", "began", "ended"]].tolist():
        own, rows = stays[stay], episodes.spells.setdefault(f"{stay:016x}", [])
        route = "elective" if own["elective"] else "emergency"
        about = own["admitted"], own["admitted"], route, run.homes[own["home"]] * specialties
        rows.append(Spell(began, ended, run.units[unit], *about, first=not rows))
    for number, own in enumerate(stays if department else ()):
        asked, subject = own["decided"], f"{number:016x}"
        if own["elective"]:
            outcome, booked = "unknown" if own["cancelled"] else "admitted", asked - 14 * DAY
            row = PlannedAdmission(
                booked, asked, booked, asked, "", run.homes[own["home"]], outcome
            )
            episodes.bookings[subject] = [row]
        else:
            row = EmergencyEpisode(
                asked - DAY // 8, own["admitted"], decided=asked, outcome="admitted"
            )
            episodes.visits[subject] = [row]
    for number, night in enumerate(run.census.tolist()):
        day, units = site.start + timedelta(number), dict(zip(run.units, night, strict=True))
        history.days[day] = CensusTaken(date=day, occupied=sum(night), units=units, complete=True)
    known = {unit: {"beds": ward.beds} for unit, ward in site.wards.items() if beds}
    given = Site(country=site.country, wards=known)
    return Data([], State(origin="real", clock=int(run.midnights[-1])), given, history)


def fitted_site(data):
    return fit_settings(data, min(data.stay_days), max(data.stay_days)).site()

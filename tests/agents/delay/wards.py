"""States of a waitlist ward, made by hand."""

from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import Admitted
from twin.calendar import DAY
from twin.state import Draft, State

NOW = 1000 * DAY


def fixed(stay_days, arrivals_per_day=0, **more):
    stay = {"shape": "fixed", "mean_days": stay_days}
    return {"pool": "beds", "arrivals_per_day": arrivals_per_day, "stay": stay, **more}


def ward_state(site, in_beds=None, waiting=None, origin="simulated"):
    """`in_beds` and `waiting` give, for each class, the days that its patients have spent there."""
    state = State()
    state.record(Draft(Configured(site=site, origin=origin, mode="shadow"), NOW))
    for name, stays in (in_beds or {}).items():
        for days in stays:
            _record(state, Admitted(unit="ward", patient_class=name), days)
    for name, listings in (waiting or {}).items():
        for days in listings:
            join(state, name, days)
    return state


def join(state, patient_class, days_ago=0):
    return _record(state, Joined(patient_class=patient_class), days_ago)


def _record(state, data, days_ago):
    return state.record(Draft(data, NOW - int(days_ago * DAY), f"{state.seq:016x}"))

"""Small hospitals for tests."""

import tomllib

from bus_schemas.site import Site
from bus_schemas.site.file import changed, reference_site

SMALL_TOML = """
extends = "reference"
wards.general_medicine = false
clinic.providers = { provider_b = false, provider_c = false, provider_d = false }

[agents]
admitter = "threshold"
delay = "class_average"
planner = "threshold"
"""


def reference(**changes):
    return changed(reference_site(), changes)


def small(**changes):
    """All three kinds of unit, with agents that need no training."""
    settings = tomllib.loads(SMALL_TOML)
    del settings["extends"]
    return changed(reference(**settings), changes)


def queue(beds, arrivals_per_day, mean_days, deadline_days="none"):
    """The waitlist ward cut down to M/M/c, or with a deadline of 0 to M/M/c/c."""
    patients = {
        "pool": "beds",
        "arrivals_per_day": arrivals_per_day,
        "stay": {"shape": "exponential", "mean_days": mean_days},
        "deadline_days": deadline_days,
    }
    ward = {"unit": "ward", "pools": {"beds": {"beds": beds}}, "classes": {"all": patients}}
    return Site(waitlist=ward)


def erlang_b(beds, load):
    blocked = 1.0
    for bed in range(1, beds + 1):
        blocked = load * blocked / (bed + load * blocked)
    return blocked


def erlang_c(beds, load):
    blocked = erlang_b(beds, load)
    return blocked / (1 - load / beds * (1 - blocked))

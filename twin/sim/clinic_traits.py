"""The traits of simulated bookings, and how they bear on attendance.

The figures are invented. Each trait multiplies the chance of absence by a factor whose mean over
all patients is 1, so the site's shares of cancellations and no-shows hold whatever the spread.
"""

from bisect import bisect
from collections.abc import Mapping
from itertools import accumulate, product
from math import prod

from bus_schemas.site.clinic import Demand

# For each value of a trait: the share of patients who have it, and its factor.
_TRAITS: dict[str, dict[float | str, tuple[float, float]]] = {
    "age": {age: (1 / 61, 1 + (50 - age) / 50) for age in range(20, 81)},
    "earlier_missed": {0: (0.75, 0.7), 1: (0.17, 1.5), 2: (0.08, 2.75)},
    "reminded": {0: (0.4, 1.3), 1: (0.6, 0.8)},
}
_MAX_FACTOR = prod(max(factor for _, factor in each.values()) for each in _TRAITS.values())

PROFILES = [dict(zip(_TRAITS, values, strict=True)) for values in product(*_TRAITS.values())]
PROFILE_SHARES = [
    prod(_TRAITS[name][value][0] for name, value in profile.items()) for profile in PROFILES
]
_EDGES = list(accumulate(PROFILE_SHARES))[:-1]


def traits_at(uniform: float) -> dict[str, float | str]:
    return PROFILES[bisect(_EDGES, uniform)]


def absence_chance(demand: Demand, traits: Mapping[str, float | str] | None) -> float:
    """The chance that a simulated patient cancels or stays away."""
    usual = demand.absent_share
    factor = prod(_TRAITS[name][value][1] for name, value in (traits or {}).items())
    room = min(usual, (1 - usual) / (_MAX_FACTOR - 1))  # keeps every chance between 0 and 1
    return usual + demand.risk_spread * room * (factor - 1)

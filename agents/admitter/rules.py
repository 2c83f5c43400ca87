"""The settings that one provider's session is played by."""

from typing import Literal

import numpy as np

from agents.network import Floats
from bus_schemas.site import Site
from bus_schemas.site.base import Section
from bus_schemas.site.clinic import Clinic, ClinicCosts, Demand
from bus_schemas.site.file import changed, reference_site
from twin.sim.clinic_traits import PROFILE_SHARES, PROFILES, absence_chance

# The paper gives 1.57 walk-ins a session in its text, and 1.57 a slot in its table.
WALK_INS_PER_SLOT = {"light": 1.57 / 8, "heavy": 1.57}


class Rules(Section):
    """All that a session's ledger depends on. Providers with the same rules share a network.

    The overtime guard counts on `guard_show_share` of bookings, whatever the demand proves to be.
    `slot_minutes` is given only where the clinic runs by the clock.
    """

    slots: int
    cancel_notice_slots: int
    overtime_guard_slots: float | Literal[False]
    guard_show_share: float
    demand: Demand
    costs: ClinicCosts
    slot_minutes: int | None = None

    @staticmethod
    def of(clinic: Clinic, provider: str = "") -> "Rules":
        """A provider's rules, or the clinic's own for one that it does not list."""
        demand = clinic.demand_of(provider)
        return Rules(
            slots=clinic.slots,
            cancel_notice_slots=clinic.cancel_notice_slots,
            overtime_guard_slots=clinic.overtime_guard_slots,
            guard_show_share=1 - demand.absent_share,
            demand=demand,
            costs=clinic.costs_of(provider),
            slot_minutes=clinic.slot_minutes if demand.by_clock else None,
        )

    def with_demand(self, demand: Demand) -> "Rules":
        return self.model_copy(update={"demand": demand})

    def books(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw appointment books: each slot's chance of absence, or NaN where nobody is booked."""
        chances = [absence_chance(self.demand, profile) for profile in PROFILES]
        books: Floats = rng.choice(chances, (count, self.slots), p=PROFILE_SHARES)
        books[rng.random(books.shape) >= self.demand.booked_share] = np.nan
        return books


def plain_site(walk_ins_per_slot: float) -> Site:
    """The reference clinic alone, without early arrivals, notice, risk levels or overtime guard."""
    demand = {"early_share": 0, "risk_spread": 0, "walk_ins_per_slot": walk_ins_per_slot}
    clinic = {"cancel_notice_slots": 0, "overtime_guard_slots": False, "demand": demand}
    return changed(reference_site(), {"waitlist": False, "wards": False, "clinic": clinic})


def rules_of(site: Site) -> Rules:
    """The rules of a site's clinic, for a provider with no settings of its own."""
    assert site.clinic
    return Rules.of(site.clinic)

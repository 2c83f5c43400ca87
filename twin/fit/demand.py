"""The demand that a clinic's sessions show: who books, stays away, comes late and walks in."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import pdtrc

from bus_schemas.site.clinic import MAX_WALK_INS_PER_SLOT, Clinic, Demand
from twin.estimates import Estimate, rate, share
from twin.history.clinic import Attendance, SessionName

MAX_RATE = 100.0


class Counted(NamedTuple):
    """How many, among how many."""

    some: int
    among: int


class SeenDemand:
    """The patients of some sessions that are over. `counts` is keyed by the settings of `Demand`.

    Without a `clinic` the data has no slots, and shows only who cancelled or stayed away.
    `walk_in_cap` is the site's limit on walk-ins in a slot, raised to the most seen.
    """

    def __init__(
        self,
        attendances: Iterable[Attendance],
        sessions: Collection[SessionName],
        clinic: Clinic | None,
        walk_in_cap: int = 0,
    ) -> None:
        over = [each for each in attendances if each.session in sessions and each.ending]
        walk_ins = [each for each in over if each.ending == "walk_in"]
        fates = _fates(over, clinic)
        counts = {
            "cancel_share": Counted(fates["cancelled"], fates.total()),
            "no_show_share": Counted(fates["no_show"], fates.total()),
        }
        self.walk_in_cap = walk_in_cap
        if clinic:
            slots, came = (
                len(sessions) * clinic.slots,
                fates["came"] + fates["early"] + fates["late"],
            )
            filled = {(each.session, each.booking.slot) for each in over if each.booking}
            counts |= {
                "booked_share": Counted(min(len(filled), slots), slots),
                "early_share": Counted(fates["early"], came),
                "late_share": Counted(fates["late"], came),
                "walk_ins_per_slot": Counted(len(walk_ins), slots),
            }
            asked = Counter(
                (each.session, min(max(_first_slot(each, clinic), 0), clinic.slots - 1))
                for each in walk_ins
            )
            self.walk_in_cap = min(max([walk_in_cap, *asked.values()]), MAX_WALK_INS_PER_SLOT)
        self.counts = {name: counted for name, counted in counts.items() if counted.among}

    def estimates(self) -> dict[str, Estimate]:
        return {
            name: self._walk_in_rate(counted) if name == "walk_ins_per_slot" else share(*counted)
            for name, counted in self.counts.items()
        }

    def demand(self, before: Demand) -> Demand:
        """What the sessions cannot show stays as `before`."""
        seen = {name: settable(estimate.value) for name, estimate in self.estimates().items()}
        return Demand(**before.model_dump() | seen | {"max_walk_ins_per_slot": self.walk_in_cap})

    def _walk_in_rate(self, counted: Counted) -> Estimate:
        return Estimate(**{name: self._uncapped(mean) for name, mean in rate(*counted)})

    def _uncapped(self, mean: float) -> float:
        """The Poisson rate whose counts, cut off at the cap, have this mean."""

        def excess(per_slot: float) -> float:
            return float(pdtrc(np.arange(self.walk_in_cap), per_slot).sum()) - mean

        if not (mean and self.walk_in_cap):
            return 0.0
        return float(brentq(excess, 0, MAX_RATE)) if excess(MAX_RATE) > 0 else MAX_RATE


def settable(value: float) -> float:
    """To four places, and downwards, so that shares still add up to at most 1."""
    return int(value * 10_000) / 10_000


def _fates(attendances: list[Attendance], clinic: Clinic | None) -> Counter[str]:
    """What became of the bookings, as far as the twin could play it.

    It never books a slot twice, so a cancellation whose slot was filled again does not count.
    Whoever is late for the last slot finds the door shut, and would pass for a no-show.
    """
    booked = [(each, each.booking.slot) for each in attendances if each.booking]
    if clinic is None:
        return Counter(str(each.ending) for each, _ in booked)
    kept = {(each.session, slot) for each, slot in booked if each.ending != "cancelled"}
    return Counter(
        "early" if each.ending == "came" and _first_slot(each, clinic) < slot else str(each.ending)
        for each, slot in booked
        if slot < max(clinic.slots - 1, 1)
        and not (each.ending == "cancelled" and (each.session, slot) in kept)
    )


def _first_slot(attendance: Attendance, clinic: Clinic) -> int:
    """The first slot that could take the patient. It is negative well before the session."""
    return -((attendance.session[1] - attendance.at) // (60 * clinic.slot_minutes))

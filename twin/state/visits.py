"""A session's visits by the clock, and what its ledger charges for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bus_schemas.messages.clinic import Tally
from bus_schemas.site.clinic import Clinic


@dataclass(slots=True)
class TimedVisit:
    """A visit. The wait counts from `due`, and real data may not say when it `ended`."""

    kind: Literal["booked", "walk_in"]
    due: int
    began: int
    ended: int | None = None


def tally_by_clock(
    visits: Sequence[TimedVisit], turned_away: int, starts: int, clinic: Clinic, provider: str
) -> Tally:
    """The tally of a session, in slots and their fractions.

    A visit is in overtime if it begins once the session should have ended. One without an end
    lasts as long as usual, or until the next begins.
    """
    slot, lengths = 60 * clinic.slot_minutes, clinic.demand_of(provider).visit_minutes
    ends, usual = starts + clinic.slots * slot, round(60 * lengths.mean) if lengths else slot
    counts = dict.fromkeys(
        ("booked_visits", "walk_in_visits", "booked_overtime", "walk_in_overtime"), 0
    )
    seconds = {
        "idle_slots": ends - starts,
        "booked_wait": 0,
        "walk_in_wait": 0,
        "overtime_slots": 0,
    }
    in_order = sorted(visits, key=lambda visit: visit.began)
    for visit, following in zip(in_order, [*in_order[1:], None], strict=False):
        ended = visit.began + usual if visit.ended is None else visit.ended
        ended = min(ended, following.began) if following else ended
        counts[f"{visit.kind}_{'visits' if visit.began < ends else 'overtime'}"] += 1
        seconds[f"{visit.kind}_wait"] += max(0, visit.began - visit.due)
        seconds["idle_slots"] -= max(0, min(ended, ends) - max(visit.began, starts))
        seconds["overtime_slots"] = max(0, ended - ends)
    slots = {item: round(amount / slot, 4) for item, amount in seconds.items()}
    return Tally.model_validate({**counts, **slots, "turned_away": turned_away})

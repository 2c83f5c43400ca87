"""Which patients a plan's levers fall on."""

from collections.abc import Iterable, Mapping
from datetime import date

from bus_schemas.messages.planning import Levers
from twin.calendar import ONE_DAY, instant
from twin.model.network import Reach, WardNetwork
from twin.model.patients import WardArrival


def to_postpone(
    network: WardNetwork, unit: str, electives: Iterable[WardArrival], most: int
) -> list[WardArrival]:
    """Some of a day's electives who belong on a ward, within the site's cap."""
    own = network.reach[:, network.unit_numbers[unit]] == Reach.OWN
    listed = sorted(
        (each for each in electives if own[each.way] and network.ways[each.way].route),
        key=lambda each: each.subject,
    )
    return listed[: min(most, int(len(listed) * network.site.planning.postpone_cap_share))]


def to_remove(
    network: WardNetwork, day: date, due: Mapping[str, int], levers: Levers
) -> tuple[list[str], list[str]]:
    """Those of a ward who go home a day early, and those who go to another hospital.

    `due` gives the instant at which each of the ward's patients would otherwise go home.
    """
    site = network.site
    tonight, tomorrow_night = (instant(day + ahead * ONE_DAY, site.zone) for ahead in (1, 2))
    staying = sorted(subject for subject, at in due.items() if at >= tonight)
    tomorrow = [subject for subject in staying if due[subject] < tomorrow_night]
    allowed = int(len(tomorrow) * site.planning.early_discharge_cap_share)
    early = tomorrow[: min(levers.early_discharges, allowed)]
    return early, [subject for subject in staying if subject not in early][: levers.transfers]

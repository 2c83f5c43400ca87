"""Which patients a plan's levers fall on. The SimPy twin and the kernel both go by this.

The caps hold for a whole day, however many plans it has, and the wards of a group share theirs.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Protocol

from bus_schemas.messages.planning import Levers, OccupancyPlanned
from twin.calendar import ONE_DAY, instant, meetings
from twin.model.network import Reach, WardNetwork
from twin.model.patients import WardArrival

Removal = Literal["early_discharge", "transfer_out"]


class Occupant(NamedTuple):
    """A patient in a bed, who is `due` home at that instant.

    One who is `settled` lies at no stop and waits for no other bed.
    """

    number: int
    way: int
    due: int
    settled: bool


class PlayedWards(Protocol):
    """What a round needs of an engine. Wards go by their numbers."""

    def lying(self, unit: int) -> list[Occupant]:
        """The patients of a ward, in the order of their numbers."""

    def free(self, unit: int) -> int: ...

    def removed_today(self, unit: int, lever: Removal) -> int: ...

    def remove(self, patient: Occupant, lever: Removal) -> None: ...

    def move(self, patient: Occupant, unit: int) -> None: ...


def round_at(network: WardNetwork, plan: OccupancyPlanned) -> int:
    """The instant of the ward round on a plan's day. A later plan is carried out at once."""
    return meetings(plan.date, network.site.zone, [network.site.planning.round_time])[0]


def escalation_opened(network: WardNetwork, plan: OccupancyPlanned | None) -> list[int]:
    """How many escalation beds each ward uses like its other beds."""
    asked = plan.units if plan else {}
    return [
        min(beds, asked[unit].escalation_beds) if unit in asked else 0
        for unit, beds in zip(network.units, network.escalation_beds, strict=True)
    ]


def note_opened(
    network: WardNetwork, plan: OccupancyPlanned, pulled: Counter[tuple[str, str]]
) -> None:
    """Keep, among a day's levers, the most escalation beds that any of its plans had open."""
    for unit, beds in zip(network.units, escalation_opened(network, plan), strict=True):
        if beds > pulled[unit, "escalation_beds"]:
            pulled[unit, "escalation_beds"] = beds


def to_postpone(
    network: WardNetwork,
    unit: str,
    electives: Iterable[WardArrival],
    most: int,
    postponed_today: Mapping[str, int],
) -> list[WardArrival]:
    """Some of the electives still to come today who belong on a ward, within the site's cap."""
    own = network.reach[:, network.unit_numbers[unit]] == Reach.OWN
    listed = sorted(
        (each for each in electives if own[each.way] and network.ways[each.way].route),
        key=lambda each: each.subject,
    )
    done = sum(postponed_today.get(each, 0) for each in network.sharing[unit])
    allowed = int((len(listed) + done) * network.site.planning.postpone_cap_share) - done
    return listed[: max(0, min(most, allowed))]


def do_round(network: WardNetwork, plan: OccupancyPlanned, wards: PlayedWards) -> None:
    """Carry out a plan's discharges and transfers, and then its moves in their order."""
    planning, zone, numbers = network.site.planning, network.site.zone, network.unit_numbers
    tonight, tomorrow_night = (instant(plan.date + ahead * ONE_DAY, zone) for ahead in (1, 2))

    def due_tomorrow(unit: int) -> list[Occupant]:
        return [each for each in wards.lying(unit) if tonight <= each.due < tomorrow_night]

    allowed: dict[tuple[str, ...], int] = {}
    for unit, name in enumerate(network.units):
        asked, group = plan.units.get(name, Levers()), network.sharing[name]
        if asked.early_discharges:
            if group not in allowed:
                done = sum(wards.removed_today(numbers[each], "early_discharge") for each in group)
                due = done + sum(len(due_tomorrow(numbers[each])) for each in group)
                allowed[group] = max(0, int(due * planning.early_discharge_cap_share) - done)
            for patient in due_tomorrow(unit)[: min(asked.early_discharges, allowed[group])]:
                wards.remove(patient, "early_discharge")
                allowed[group] -= 1
        if asked.transfers:
            left = max(0, planning.transfer_cap - wards.removed_today(unit, "transfer_out"))
            staying = [each for each in wards.lying(unit) if each.due >= tonight]
            for patient in staying[: min(asked.transfers, left)]:
                wards.remove(patient, "transfer_out")

    for move in plan.moves:
        unit, to, is_out = numbers[move.unit], numbers[move.to], move.lever == "moves_out"
        if wards.free(to) <= 0:
            continue
        here, there = (Reach.OWN, Reach.OVERFLOW) if is_out else (Reach.OVERFLOW, Reach.OWN)
        ways = (network.reach[:, unit] == here) & (network.reach[:, to] == there)
        chosen = [
            each
            for each in (due_tomorrow(unit) if is_out else wards.lying(unit))
            if each.settled and each.due >= tonight and ways[each.way]
        ]
        for patient in chosen[: move.patients]:
            if wards.free(to) > 0:
                wards.move(patient, to)

"""How two actions differ, and the state that led to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from typing import Any

from pydantic import JsonValue

from bus_schemas.messages.actions import Action
from bus_schemas.messages.clinic import SlotDecided, SlotOpened
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.waitlist import Joined
from twin.calendar import DAY
from twin.state import State

# Agents round their figures, and another processor may tip the last digit that is kept.
TOLERANCE = 0.001
RECENT_DAYS = 7
_DECISIVE: dict[type[Action], set[str]] = {
    SlotDecided: {"type", "admit", "serve"},
    OccupancyPlanned: {"type", "date", "remove", "units"},
}


@dataclass
class FieldDifference:
    """One field, as a path such as `wait_days.p50`. A side that lacks it has `None`."""

    field: str
    recorded: JsonValue
    replayed: JsonValue


def differences(recorded: Action, replayed: Action, tolerance: float) -> list[FieldDifference]:
    """Counts, choices and text must be equal; other numbers may differ by `tolerance`.

    For a number above 1 in size, that is a share of it.
    """
    before, after = (
        each.model_dump(mode="json", exclude_none=True) for each in (recorded, replayed)
    )
    if recorded.TYPE != replayed.TYPE:
        reason = FieldDifference("reason", before.get("reason"), after.get("reason"))
        found = [FieldDifference("type", recorded.TYPE, replayed.TYPE)]
        return [*found, reason] if reason.recorded or reason.replayed else found
    return list(_compare("", before, after, tolerance * (1 + 1e-9)))


def in_reasons_only(recorded: Action, found: list[FieldDifference]) -> bool:
    """Whether a decision stands, and only the figures given with it have changed."""
    decisive = _DECISIVE.get(type(recorded))
    return bool(decisive and not decisive & {each.field.partition(".")[0] for each in found})


def _compare(path: str, before: Any, after: Any, tolerance: float) -> Iterator[FieldDifference]:
    if isinstance(before, list) and isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _compare(f"{path}.{key}", before.get(key), after.get(key), tolerance)
    elif before != after and not (
        isinstance(before, float)
        and isinstance(after, float)
        and isclose(before, after, rel_tol=tolerance, abs_tol=tolerance)
    ):
        yield FieldDifference(path.removeprefix("."), before, after)


def state_behind(state: State, question: Message) -> dict[str, Any]:
    """The question, and the part of the state that bears on it. It names no patient."""
    data = question.data
    behind = data.model_dump(mode="json", exclude_none=True, exclude={"referral"})
    if isinstance(data, SlotOpened):
        session = state.clinic.session_of(data)
        behind["slots_still_expected"] = sorted(each.slot for each in session.expected.values())
        return behind | {"session_so_far": dict(session.counts)}
    if isinstance(data, Joined):
        queues = {name: queue for name, queue in state.waitlist.queues.items() if queue}
        behind["waiting"] = {name: len(queue) for name, queue in queues.items()}
        behind["longest_wait_days"] = {
            name: round((question.at - next(iter(queue.values())).joined) / DAY, 1)
            for name, queue in queues.items()
        }
    else:
        recent = sorted(state.census.days)[-RECENT_DAYS:]
        behind["recent_census"] = [state.census.days[day].occupied for day in recent]
    return behind | {"in_beds": state.wards.occupied()}

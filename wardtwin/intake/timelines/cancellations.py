"""Which of a visit's ADT messages still stand after its cancellations, in any order of arrival."""

from collections.abc import Iterable
from typing import NamedTuple

from bus_schemas.messages.facts import Movement

NEVER = -(2**62)
_CANCELS = {"cancel_admit": "admit", "cancel_transfer": "transfer", "cancel_discharge": "discharge"}


class StandingMessages(NamedTuple):
    """Messages in the order of their recording.

    Whatever else was known by `voided_at` no longer holds, nor any discharge by `reopened_at`.
    """

    messages: list[Movement]
    voided_at: int
    reopened_at: int


def standing(movements: Iterable[Movement]) -> StandingMessages:
    ordered = sorted(movements, key=lambda m: (m.recorded, m.at, m.kind, repr(m)))
    messages = [each for each in ordered if each.kind not in _CANCELS]
    gone: set[Movement] = set()
    voided_at = reopened_at = NEVER
    for cancel in (each for each in ordered if each.kind in _CANCELS):
        candidates = [each for each in messages if each.kind == _CANCELS[cancel.kind]]
        targets = _targets(cancel, candidates, gone)
        gone.update(targets)
        if cancel.kind == "cancel_admit":
            voided_at = cancel.recorded
            since = targets[0].recorded if targets else NEVER
            gone.update(
                each
                for each in messages
                if since <= each.recorded <= cancel.recorded and each.kind != "admit"
            )
        elif cancel.kind == "cancel_discharge":
            reopened_at = cancel.recorded
        if not targets and cancel.kind != "cancel_admit":  # it still says where the patient is
            messages.append(cancel._replace(kind="update", discharged=None))
    messages.sort(key=lambda each: each.recorded)
    return StandingMessages([each for each in messages if each not in gone], voided_at, reopened_at)


def _targets(cancel: Movement, candidates: list[Movement], gone: set[Movement]) -> list[Movement]:
    """What a cancellation names by its time, or else the last such event recorded before it."""
    named = [each for each in candidates if each.at == cancel.at]
    left = [each for each in candidates if each not in gone]
    earlier = [each for each in named or left if each.recorded < cancel.recorded]
    meant = earlier[-1:] or named[:1] or [m for m in left if m.recorded == cancel.recorded][:1]
    if not meant:
        return []
    latest = meant[0]
    return [
        each for each in candidates if each.at == latest.at and each.recorded <= latest.recorded
    ]

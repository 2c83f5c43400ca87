"""Which of a visit's ADT messages still stand after its cancellations, in any order of arrival."""

from collections.abc import Iterable
from typing import NamedTuple

from bus_schemas.messages.facts import Movement
from twin.calendar import DAY

NEVER = -(2**62)
ARCHIVED_AFTER = 30 * DAY  # a visit that is deleted this long after its discharge did take place
_CANCELS = {
    "cancel_admit": "admit",
    "cancel_transfer": "transfer",
    "cancel_discharge": "discharge",
    "cancel_pre_admit": "pre_admit",
    "delete": "",
}


class StandingMessages(NamedTuple):
    """Messages in the order of their recording.

    Whatever else was known by `voided_at` no longer holds, nor any discharge by `reopened_at`.
    """

    messages: list[Movement]
    voided_at: int
    reopened_at: int


def turn(message: Movement) -> tuple[int, int]:
    """A message's place in the order of recording. Its header often has the finer clock."""
    return message.recorded, message.sent or message.recorded


def standing(movements: Iterable[Movement], discharged: int | None = None) -> StandingMessages:
    """Apply the cancellations. Messages that nothing else tells apart stay in the order given.

    `discharged` is the visit's end according to a table, if there is one.
    """
    ordered = sorted((m for m in movements if m.kind != "reassign"), key=lambda m: (turn(m), m.at))
    messages = [each for each in ordered if each.kind not in _CANCELS]
    cancels = {(m.kind, m.at, m.recorded, m.location): m for m in ordered if m.kind in _CANCELS}
    gone: set[Movement] = set()
    voided_at = reopened_at = NEVER
    for cancel in cancels.values():
        earlier = [each for each in messages if turn(each) <= turn(cancel) and each not in gone]
        if cancel.kind == "delete":
            if not _is_archived(cancel, earlier, discharged):
                voided_at = cancel.recorded
                gone.update(earlier)
            continue
        if cancel.kind == "cancel_pre_admit":
            gone.update(each for each in earlier if each.kind == "pre_admit")
            continue
        candidates = [each for each in messages if each.kind == _CANCELS[cancel.kind]]
        targets = _targets(cancel, candidates, gone)
        gone.update(targets)
        if cancel.kind == "cancel_admit":
            voided_at = cancel.recorded
            gone.update(_of_admission(targets, earlier))
        elif cancel.kind == "cancel_discharge":  # the patient may come back to another bed
            reopened_at = cancel.recorded
            at = max(cancel.at, targets[-1].at) if targets else cancel.recorded
            messages.append(cancel._replace(kind="transfer", at=at, discharged=None))
        elif not targets:
            messages.append(_whereabouts(cancel, messages))
    messages.sort(key=turn)
    return StandingMessages([each for each in messages if each not in gone], voided_at, reopened_at)


def _whereabouts(cancel: Movement, messages: list[Movement]) -> Movement:
    """The cancellation of a move that no message told of still says where the patient is.

    An extract may have brought that move. After a discharge, it says nothing of the present.
    """
    if any(each.kind == "discharge" and turn(each) <= turn(cancel) for each in messages):
        return cancel._replace(kind="update", discharged=None)
    return cancel._replace(kind="transfer", at=cancel.recorded, prior_location="", discharged=None)


def _is_archived(deletion: Movement, earlier: list[Movement], discharged: int | None) -> bool:
    ends = [each.at for each in earlier if each.kind == "discharge"]
    end = max(ends, default=discharged)
    if end is None or any(each.kind == "admit" and each.at > end for each in earlier):
        return False
    return end < deletion.recorded - ARCHIVED_AFTER


def _of_admission(admits: list[Movement], earlier: list[Movement]) -> list[Movement]:
    """All that goes with a cancelled admission: its repeats, and what was said since the first."""
    if not admits:
        return [each for each in earlier if each.kind != "admit"]
    first = admits[0]
    for each in reversed(earlier):
        if turn(each) < turn(first):
            if each.kind == "discharge" or each.patient_class not in ("", first.patient_class):
                break
            first = each if each.kind == "admit" else first
    last = turn(admits[-1])
    return [
        each
        for each in earlier
        if turn(first) <= turn(each)
        and each.kind != "pre_admit"
        and (each.kind != "admit" or turn(each) < last)
    ]


def _targets(cancel: Movement, candidates: list[Movement], gone: set[Movement]) -> list[Movement]:
    """What a cancellation names by its time, or else the last such event recorded before it."""
    named = [each for each in candidates if each.at == cancel.at]
    left = [each for each in candidates if each not in gone]
    earlier = [each for each in named or left if turn(each) <= turn(cancel)]
    meant = [each for each in earlier if each not in gone] or earlier or named[:1]
    if not meant:
        return []
    latest = meant[-1]
    tied = [each for each in candidates if each.at == latest.at and turn(each) <= turn(latest)]
    if cancel.kind != "cancel_transfer":
        return tied
    # Of several moves at one instant, it takes back the one that left the place which it names.
    back = [each for each in tied if each.prior_location == cancel.location != each.location]
    place = (back or tied)[-1]
    return [each for each in tied if (each.location, each.bed) == (place.location, place.bed)]

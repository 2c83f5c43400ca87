"""Which of a visit's ADT messages still stand after its cancellations, in any order of arrival."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import dropwhile
from typing import NamedTuple

from bus_schemas.messages.facts import Movement
from twin.calendar import DAY

NEVER = -(2**62)
ARCHIVED_AFTER = 30 * DAY  # a visit that is deleted this long after its discharge did take place
_CANCELS = {
    "cancel_admit": "admit",
    "cancel_transfer": "transfer",
    "cancel_discharge": "discharge",
    "cancel_return": "return",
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
    heard = [each for each in movements if each.kind != "reassign"]
    if any(each.kind in _CANCELS for each in heard):
        heard = without_resends(heard)
    ordered = sorted(heard, key=lambda each: (turn(each), each.at))
    messages = [each for each in ordered if each.kind not in _CANCELS]
    cancels = {(m.kind, m.at, m.recorded, m.location): m for m in ordered if m.kind in _CANCELS}
    gone: set[Movement] = set()
    voided_at = reopened_at = NEVER
    for cancel in cancels.values():
        since = _entered_again(cancel, heard, gone)
        before = [each for each in messages if each not in since] if since else messages
        earlier = [each for each in before if turn(each) <= turn(cancel) and each not in gone]
        if cancel.kind == "delete":
            if not _is_archived(cancel, earlier, discharged):
                voided_at = cancel.recorded
                gone.update(earlier)
            continue
        if cancel.kind == "cancel_pre_admit":
            gone.update(each for each in earlier if each.kind == "pre_admit")
            continue
        candidates = [each for each in before if each.kind == _CANCELS[cancel.kind]]
        targets = _targets(cancel, candidates, gone)
        gone.update(targets)
        if cancel.kind == "cancel_admit":
            voided_at = cancel.recorded
            gone.update(_of_admission(targets, earlier))
        elif cancel.kind == "cancel_discharge":  # the patient may come back to another bed
            reopened_at = cancel.recorded
            at = max(cancel.at, targets[-1].at) if targets else cancel.recorded
            messages.append(cancel._replace(kind="transfer", at=at, discharged=None))
        elif cancel.kind == "cancel_transfer" and targets:
            gone.update(_returns_in_place(targets[-1], earlier))
        elif cancel.kind == "cancel_transfer":
            messages.append(_whereabouts(cancel, before))
    messages.sort(key=turn)
    return StandingMessages([each for each in messages if each not in gone], voided_at, reopened_at)


def without_resends(heard: list[Movement]) -> list[Movement]:
    """A message that repeats another's control id and contents is that one, whenever it was sent.

    An id that messages of different kinds share shows nothing.
    """
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for each in heard:
        kinds[each.control].add(each.kind)
    first: dict[Movement, Movement] = {}
    for each in sorted(heard, key=turn):
        has_id = each.control and len(kinds[each.control]) == 1
        first.setdefault(each._replace(recorded=0, sent=None) if has_id else each, each)
    kept = set(first.values())
    return [each for each in heard if each in kept]


def _entered_again(cancel: Movement, heard: list[Movement], gone: set[Movement]) -> set[Movement]:
    """What came after a cancellation under its timestamp, from the event's second entry on.

    `heard` is in the order of arrival. That counts only if the cancellation has an earlier event
    to take back, since it may also have overtaken its own.
    """
    kind, moment = _CANCELS[cancel.kind] or "admit", turn(cancel)
    tied = [each for each in heard[heard.index(cancel) :] if turn(each) == moment]
    since = list(dropwhile(lambda each: each.kind != kind, tied))
    if not since:
        return set()
    earlier = [m for m in heard if turn(m) <= moment and m not in since and m not in gone]
    events = sorted((each for each in earlier if each.kind == kind), key=turn)
    events = [each for each in events if each.at == cancel.at] or events
    return set(since) if events and _takes_back(cancel, events[-1], since[0], earlier) else set()


def _takes_back(cancel: Movement, old: Movement, new: Movement, earlier: list[Movement]) -> bool:
    """Whether a cancellation means the `old` of two events, and the `new` is in place of that."""
    if cancel.kind == "cancel_transfer":  # it names the place that the patient is back in
        if cancel.location == old.location != new.location:
            return False
        is_back = cancel.location == old.prior_location != ""
        return old.at == cancel.at or is_back or old.location == new.location
    turns = (each for each in earlier if each.kind in ("admit", "discharge"))
    is_last = not any(each.kind != old.kind and each.at > old.at for each in turns)
    return old.at == cancel.at or (is_last and old.patient_class == new.patient_class)


def _whereabouts(cancel: Movement, messages: list[Movement]) -> Movement:
    """The cancellation of a move that no message told of still says where the patient is.

    An extract may have brought that move. After a discharge, it says nothing of the present.
    """
    if any(each.kind == "discharge" and turn(each) <= turn(cancel) for each in messages):
        return cancel._replace(kind="update", discharged=None)
    return cancel._replace(kind="transfer", at=cancel.recorded, prior_location="", discharged=None)


def _returns_in_place(move: Movement, earlier: list[Movement]) -> list[Movement]:
    """Returns from leave to the place of a cancelled move, which only repeated it."""
    since = (each for each in earlier if each.at >= move.at and each.kind == "return")
    return [each for each in since if each.location == move.location and each.bed in ("", move.bed)]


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

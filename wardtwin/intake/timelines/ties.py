"""The order of a visit's moves at one instant, since clocks that show minutes make ties."""

from collections import Counter
from itertools import groupby
from operator import attrgetter

from bus_schemas.messages.facts import Movement
from wardtwin.intake.timelines.cancellations import turn

MOVES = ("admit", "transfer", "return", "reclass")


def moves_in_order(messages: list[Movement]) -> list[Movement]:
    """The admissions and moves by time. Of those at one instant, the one that holds comes last.

    That is the end of the chain of prior locations, or else the place where the next message has
    the patient, or else the last to have been recorded and sent.
    """
    moves = sorted((each for each in messages if each.kind in MOVES), key=attrgetter("at"))
    ordered: list[Movement] = []
    for _, group in groupby(moves, attrgetter("at")):
        tied = sorted(group, key=lambda each: each.kind != "admit")
        if len({(each.location, each.bed) for each in tied}) > 1:
            rivals = [each for each in tied if each.kind != "admit"] or tied
            updates = (m for m in messages if m.kind == "update" and m.at < tied[0].at)
            earlier = [*updates, *ordered, *(each for each in tied if each not in rivals)]
            before = max(reversed(earlier), key=attrgetter("at"), default=None)
            last = _last(rivals, before.location if before else "", messages)
            tied.append(tied.pop(tied.index(last)))
        ordered += tied
    return ordered


def _last(tied: list[Movement], before: str, messages: list[Movement]) -> Movement:
    legs = {(each.prior_location, each.location) for each in tied if each.prior_location}
    gains = Counter(into for _, into in legs) - Counter(out for out, _ in legs)
    if all(each.prior_location and each.kind != "admit" for each in tied):
        if len(gains) == 1:
            tied = [each for each in tied if each.location in gains]
        elif not gains:  # there and back
            tied = [each for each in tied if each.location == before] or tied
    at = tied[0].at
    later = (each for each in messages if each.at > at and turn(each) >= turn(tied[-1]))
    if following := min(later, key=attrgetter("at"), default=None):
        has_moved = following.kind in MOVES
        seen = following.prior_location if has_moved else following.location
        tied = [each for each in tied if each.location == seen] or tied
        tied = [each for each in tied if each.bed == following.bed and not has_moved] or tied
    return tied[-1]

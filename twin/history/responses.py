"""The responses to advice that still stand, and what they say was done."""

from collections import Counter
from zoneinfo import ZoneInfo

from bus_schemas.messages.responses import Responded
from twin.calendar import local_day

Responses = dict[str, Responded]  # by `Responded.action`


def enter(responses: Responses, response: Responded) -> None:
    """Put a response in place of any earlier one to the same action."""
    responses.pop(response.action, None)
    if response.outcome != "withdrawn":
        responses[response.action] = response


def done_before(responses: Responses, at: int, zone: ZoneInfo) -> Counter[tuple[str, str]]:
    """What staff did, by unit and lever, of the plans made earlier on the day of an instant.

    A plan of that very instant is left out, so that responding to a plan does not change it.
    """
    done: Counter[tuple[str, str]] = Counter()
    for each in responses.values():
        planned = int(each.plan.timestamp())
        if each.done and planned < at and local_day(planned, zone) == local_day(at, zone):
            done[each.unit, each.lever] += each.done
    return done

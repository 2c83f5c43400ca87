"""Prints a running twin's main events at the terminal."""

from collections.abc import Callable, Sequence

from agents.planner.wording import actions_in_words, in_words
from bus_schemas.messages.actions import Declined, Lapsed
from bus_schemas.messages.clinic import Closed
from bus_schemas.messages.configuration import Opened
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.intake import FeedHeard, FeedQuiet, WordMet
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.waitlist import DelayPredicted, Joined
from bus_schemas.messages.wards import CensusTaken
from replay.log import Entry
from replay.ports import Watcher
from twin.state import State

NAMED_UNITS = 3  # a plan for more is told as one sentence


class Narrator(Watcher):
    """A watcher that prints a line for each notable event. It names no patient."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._classes: dict[str, str] = {}  # of the listings that wait for a prediction

    def committed(self, entries: Sequence[Entry], state: State) -> None:
        for event, _, _ in entries:
            if told := self._tell(event):
                self._say(f"{event.time:%a %Y-%m-%d %H:%M}  {told[0]:<9} {told[1]}")

    def _tell(self, event: Message) -> tuple[str, str] | None:
        listed_as = self._classes.pop(event.cause or "", "a patient")
        match event.data:
            case Opened(stays=stays, listings=listings, bookings=bookings):
                return "opening", (
                    f"{len(stays)} in beds, {len(listings)} on the waitlist, "
                    f"{len(bookings)} appointments booked"
                )
            case CensusTaken(occupied=occupied, complete=complete):
                return "census", f"{occupied} in beds" + ("" if complete else " (incomplete)")
            case OccupancyPlanned(units=units, summary=summary):
                advice = [
                    f"{unit}: {in_words(actions_in_words(each))}"
                    for unit, each in units.items()
                    if not each.is_idle
                ]
                if summary and len(advice) > NAMED_UNITS:
                    return "planner", summary[0]
                idle = "nothing to do today" if units else "a forecast, and no unit to advise on"
                return "planner", "; ".join(advice) or idle
            case Joined(patient_class=patient_class):
                self._classes = dict(list(self._classes.items())[-100:])
                self._classes[event.id] = patient_class
            case DelayPredicted(p_admit=chance, wait_days=wait):
                return "waitlist", (
                    f"{listed_as} joins: {chance:.0%} chance of a bed in time, "
                    f"after {wait.p10:.0f} to {wait.p90:.0f} days"
                )
            case Closed(provider=provider, tally=tally, ledger=ledger):
                overtime = tally.booked_overtime + tally.walk_in_overtime
                seen = tally.booked_visits + tally.walk_in_visits + overtime
                return "clinic", (
                    f"{provider} saw {seen}, {overtime} in overtime, and turned away "
                    f"{tally.turned_away}" + ("" if ledger is None else f"; ledger {ledger:+.2f}")
                )
            case FeedHeard():
                return "feed", "messages are coming in"
            case FeedQuiet(since=since):
                return "feed", f"quiet since {since:%a %H:%M}; the twin is stale"
            case WordMet(kind=kind, word=word):
                return "feed", f"'{word}' is new among the {kind}: map it in the site file"
            case Declined(reason=reason):
                return event.source, f"no advice: {reason}"
            case Lapsed(agent=agent):
                return agent, "no answer in time; the staff rule decides"
        return None

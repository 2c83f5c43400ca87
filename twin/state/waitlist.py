"""The waitlist's part of the state."""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from bus_schemas.errors import Impossible
from bus_schemas.messages.waitlist import DelayPredicted

RECENT_OUTCOMES = 200  # of each class: what the simple predictors look at
REAL_OUTCOMES = 10_000  # of each class: what a real list's pace is learnt and checked on


@dataclass(slots=True)
class OpenListing:
    joined: int
    prediction: DelayPredicted | None = None


@dataclass(slots=True)
class ListingEnd:
    """How a listing ended. A real log's checkpoint does not say when it `joined`."""

    waited_seconds: int
    admitted: bool
    joined: int | None = None


@dataclass(slots=True)
class WaitlistState:
    """Each class's queue in order of joining, and the class that last used each pool's turn."""

    queues: dict[str, dict[str, OpenListing]] = field(default_factory=dict)
    turns: dict[str, str] = field(default_factory=dict)
    outcomes: dict[str, list[ListingEnd]] = field(default_factory=dict)

    def class_of(self, subject: str) -> str | None:
        """The class under which a patient is listed, if any."""
        for name, queue in self.queues.items():
            if subject in queue:
                return name
        return None

    def joined(self, patient_class: str) -> list[tuple[str, int]]:
        """A class's queue: each subject, and when they joined."""
        queue = self.queues.get(patient_class, {})
        return [(subject, listing.joined) for subject, listing in queue.items()]

    def join(self, subject: str, patient_class: str, at: int) -> None:
        if self.class_of(subject) is not None:
            raise Impossible("this patient is on the waitlist already")
        queue = self.queues.setdefault(patient_class, {})
        later = list(takewhile(lambda other: queue[other].joined > at, reversed(queue)))
        queue[subject] = OpenListing(at)
        for other in reversed(later):  # a real listing may be reported late
            queue[other] = queue.pop(other)

    def leave(self, subject: str, at: int, *, admitted: bool) -> None:
        patient_class = self.class_of(subject)
        if patient_class is None:
            raise Impossible("this patient is not on the waitlist")
        listing = self.queues[patient_class].pop(subject)
        ending = ListingEnd(max(0, at - listing.joined), admitted, listing.joined)
        self.outcomes.setdefault(patient_class, []).append(ending)

    def undated(self) -> "WaitlistState":
        """The same with only the recent outcomes, and no time that could single out a patient."""
        outcomes = {
            name: [replace(each, joined=None) for each in ends[-RECENT_OUTCOMES:]]
            for name, ends in self.outcomes.items()
        }
        return replace(self, outcomes=outcomes)

    def predicted(self, subject: str, prediction: DelayPredicted) -> None:
        patient_class = self.class_of(subject)
        if patient_class is not None:
            self.queues[patient_class][subject].prediction = prediction

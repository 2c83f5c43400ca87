"""The waitlist with its chances and expected dates, from rollouts of the ward."""

from datetime import date, datetime
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from twin.calendar import DAY, local_day, local_time
from twin.state import State

if TYPE_CHECKING:
    from agents.delay.chances import Chance


class WaitEstimate(BaseModel):
    """The chance of a bed in time. Given one, it comes from `earliest` to `latest` 8 times in 10.

    Where no prediction can be made, `reason` says why. For a real list, `basis` says what the
    estimate rests on.
    """

    p_admit: float | None
    earliest: date | None = None
    expected: date | None = None
    latest: date | None = None
    reason: str | None = None
    basis: str | None = None


class JoiningEstimate(WaitEstimate):
    """The estimate for a new patient, whose class may make them leave the list at a deadline.

    `deadline_days` is set where that is the same for all of the class.
    """

    has_deadline: bool = False
    deadline_days: float | None = None


class ClassRow(JoiningEstimate):
    """A class. The estimate is for a patient who would join it now."""

    patient_class: str
    waiting: int
    longest_wait_days: int | None
    expected_admissions: float | None


class ListingRow(WaitEstimate):
    """One patient on the list."""

    pseudonym: str
    patient_class: str
    place: int
    waited_days: int


class LongWaitRow(BaseModel):
    """Those who will have waited over so many weeks: the median, and the 80% range."""

    date: date
    over_weeks: int
    patients: int
    low: int
    high: int


class WaitlistView(BaseModel):
    """The classes and the long waits. `remedies` and `notes` are sentences about those."""

    time: datetime
    classes: list[ClassRow]
    long_waits: list[LongWaitRow]
    remedies: list[str]
    notes: list[str]


class Waits(NamedTuple):
    """The totals of each class, the rows about single patients, and the state behind both."""

    totals: WaitlistView
    listings: list[ListingRow]
    state: State


def waits(state: State) -> Waits:
    """What `wardtwin waits` gives for a state."""
    from agents.delay.chances import chances_on_list  # numba is slow to import
    from agents.delay.long_waits import long_waits
    from agents.delay.obstacles import class_names

    listings = [
        ListingRow(
            pseudonym=each.subject,
            patient_class=each.patient_class,
            place=each.place,
            waited_days=int(each.waited_days),
            **dict(_dated(state, each.chance)) | {"basis": None},
        )
        for each in chances_on_list(state)
    ]
    classes = []
    for name in class_names(state):
        listed = [row for row in listings if row.patient_class == name]
        chances = [row.p_admit for row in listed if row.p_admit is not None]
        classes.append(
            ClassRow(
                patient_class=name,
                waiting=len(listed),
                longest_wait_days=max((row.waited_days for row in listed), default=None),
                expected_admissions=round(sum(chances), 1) if chances else None,
                **dict(on_joining(state, name)),
            )
        )
    time = local_time(state.clock, state.site.zone)
    outlook = long_waits(state)
    totals = WaitlistView(
        time=time,
        classes=classes,
        long_waits=[LongWaitRow(**vars(each)) for each in outlook.counts],
        remedies=list(map(str, outlook.remedies)),
        notes=outlook.notes,
    )
    return Waits(totals, listings, state)


def on_joining(
    state: State, patient_class: str, within_days: float | None = None
) -> JoiningEstimate:
    """The chance of a bed before the deadline, and within so many days, for a new patient."""
    from agents.delay.chances import chance_on_joining

    ward = state.site.waitlist
    settings = ward.classes.get(patient_class) if ward else None
    deadline = settings.deadline_days if settings else "none"
    return JoiningEstimate(
        **dict(_dated(state, chance_on_joining(state, patient_class, within_days))),
        has_deadline=deadline != "none",
        deadline_days=deadline if isinstance(deadline, float) else None,
    )


def _dated(state: State, chance: "Chance") -> WaitEstimate:
    basis = chance.basis and " ".join(filter(None, (chance.beside_recent, chance.basis)))
    estimate = WaitEstimate(p_admit=chance.p_admit, reason=chance.reason, basis=basis)
    if wait := chance.wait_days:
        estimate.earliest, estimate.expected, estimate.latest = (
            local_day(state.clock + int(days * DAY), state.site.zone)
            for days in (wait.p10, wait.p50, wait.p90)
        )
    return estimate

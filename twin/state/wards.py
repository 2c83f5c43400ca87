"""The beds' part of the state: open stays, and patients whom a plan has sent away."""

from dataclasses import dataclass, field

from bus_schemas.errors import Impossible
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.wards import Admitted, Discharged, Pathway, Postponed, Route, Transferred
from twin.calendar import DAY

READMISSION_WINDOW = 61 * DAY  # longer than a site's `readmitted_within_days` can be


@dataclass(slots=True)
class OpenStay:
    """A patient in a bed. `entered` is the time of the last transfer, if there was one.

    Only a simulation sets the rest: `spell_began` at an onward move, and the seconds that the
    stay has `gained` by push-back.
    """

    unit: str
    admitted: int
    route: Route
    patient_class: str | None = None
    specialty: str | None = None
    entered: int | None = None
    pathway: Pathway | None = None
    spell_began: int | None = None
    gained: int = 0


@dataclass(slots=True)
class Away:
    """A patient out of `unit`: `at` is when one was sent home, or when one is due back.

    `home` is the ward or group to come back to, where that is not `unit`.
    """

    unit: str
    at: int
    home: str | None = None


@dataclass(slots=True)
class WardsState:
    """Who is in a bed, whom a plan has sent away, and the latest plan.

    `beds` maps each unit's occupants to their beds, where the unit names its beds.
    """

    stays: dict[str, OpenStay] = field(default_factory=dict)
    beds: dict[str, dict[str, str | None]] = field(default_factory=dict)
    postponed: dict[str, Away] = field(default_factory=dict)
    sent_home_early: dict[str, Away] = field(default_factory=dict)
    plan: OccupancyPlanned | None = None  # the latest advice
    plan_applied: bool = False
    excess: float = 0.0  # the share by which the last census passed `push_back.usual_census`

    def occupied(self) -> dict[str, int]:
        return {unit: len(occupants) for unit, occupants in self.beds.items()}

    def admit(self, subject: str, data: Admitted, at: int) -> None:
        if subject in self.stays:
            raise Impossible("this patient is in a bed already")
        self.stays[subject] = OpenStay(
            data.unit, at, data.route, data.patient_class, data.specialty, pathway=data.pathway
        )
        self.beds.setdefault(data.unit, {})[subject] = data.bed
        self.postponed.pop(subject, None)

    def transfer(self, subject: str, data: Transferred, at: int) -> str:
        """Move a patient, and return the unit that they left."""
        stay = self._stay(subject)
        del self.beds[stay.unit][subject]
        self.beds.setdefault(data.unit, {})[subject] = data.bed
        if data.pathway and data.pathway.spell != (stay.pathway.spell if stay.pathway else 0):
            stay.spell_began = at - (data.pathway.waited or 0)
        left, stay.unit, stay.pathway = stay.unit, data.unit, data.pathway
        stay.specialty = data.specialty or stay.specialty
        if left != data.unit or data.pathway:
            stay.entered = at
        return left

    def discharge(self, subject: str, data: Discharged, at: int) -> OpenStay:
        stay = self._stay(subject)
        del self.stays[subject], self.beds[stay.unit][subject]
        if data.lever == "early_discharge":
            home = stay.pathway.home if stay.pathway else None
            self.sent_home_early[subject] = Away(stay.unit, at, home)
        return stay

    def postpone(self, subject: str, data: Postponed) -> None:
        self.postponed[subject] = Away(data.unit, int(data.until.timestamp()), data.home)

    def end_day(self, at: int) -> None:
        self.sent_home_early = {
            subject: away
            for subject, away in self.sent_home_early.items()
            if away.at + READMISSION_WINDOW > at
        }

    def _stay(self, subject: str) -> OpenStay:
        if subject not in self.stays:
            raise Impossible("this patient is not in a bed")
        return self.stays[subject]

"""The chance and the time of admission from the waitlist."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from agents.delay.chances import Chance, Waiting, chance_on_joining, chances_on_list
from agents.delay.obstacles import class_named
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from twin.calendar import local_time
from twin.state import State
from wardtwin.api.directory import DataDirectory, latest_state
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

CHANCE_COLUMNS = {
    **dict.fromkeys(("p_admit", "wait_days_p10", "wait_days_p50", "wait_days_p90"), float),
    "reason": str,
    "method": str,
}


def waits(
    self: DataDirectory,
    patient_class: str | None = None,
    *,
    within: float | None = None,
    id: str | None = None,
) -> "pd.DataFrame":
    """Give the chance and the time of admission for everyone on the waitlist.

    Parameters
    ----------
    patient_class
        Answer instead for one patient of this class who would join now.
    within
        With `patient_class`, count only a bed that comes within so many days.
    id
        Only the listing that has this id in the imported extract.

    Returns
    -------
    DataFrame
        A row for each patient, under a pseudonym. `p_admit` is the chance of a bed before the
        deadline, and `wait_days_p10` to `wait_days_p90` are percentiles of the further wait if a
        bed comes. Where no prediction can be made they are NaN, and `reason` says why. For a real
        list, `method` names what was used, and `attrs["notes"]` says how that has done. A
        newcomer's row has `recent_wait_days`, the median of the class's last 40 admissions.

    Examples
    --------
    >>> simulated.waits("glioma", within=28)[["patient_class", "within_days"]]
      patient_class  within_days
    0        glioma         28.0
    """
    return predict_waits(self.home, self.given_site, patient_class, within, id).rows().frame()


@dataclass(frozen=True)
class WaitingList:
    """Those who are waiting at the log's latest time, and for each of their classes a newcomer."""

    at: datetime
    patients: list[Waiting]
    newcomers: dict[str, Chance]

    def document(self) -> object:
        """What `--json` prints."""
        rows = (vars(each) | vars(each.chance) for each in self.patients)
        return [
            {k: v for k, v in row.items() if k not in ("chance", "recent_wait_days")}
            for row in rows
        ]

    def rows(self) -> Rows:
        """A row for each patient."""
        columns = {"subject": str, "patient_class": str, "place": int, "waited_days": float}
        records = (vars(each) | _cells(each.chance) for each in self.patients)
        return Rows({**columns, **CHANCE_COLUMNS}, records, self.notes)

    @property
    def notes(self) -> list[str]:
        """Each class's wait for a newcomer beside the recent one, and what its figures rest on."""
        notes = [
            f"{name}: A newcomer waits about {each.wait_days.p50:.0f} days. {each.beside_recent}"
            for name, each in self.newcomers.items()
            if each.wait_days and each.beside_recent
        ]
        bases = {w.patient_class: w.chance.basis for w in self.patients if w.chance.basis}
        return notes + [f"{name}: {basis}" for name, basis in bases.items()]


@dataclass(frozen=True)
class NewcomerWait:
    """The chance of a patient who would join at the log's latest time."""

    at: datetime
    patient_class: str
    within_days: float | None
    chance: Chance

    def document(self) -> object:
        """What `--json` prints."""
        asked = {"patient_class": self.patient_class, "within_days": self.within_days}
        return asked | vars(self.chance)

    def rows(self) -> Rows:
        """One row."""
        columns = {"patient_class": str, "within_days": float, **CHANCE_COLUMNS}
        columns["recent_wait_days"] = float
        return Rows(columns, [vars(self) | _cells(self.chance)], self.notes)

    @property
    def notes(self) -> list[str]:
        """The recent wait, and what the figures rest on."""
        return [note for note in (self.chance.beside_recent, self.chance.basis) if note]


def predict_waits(
    home: Home,
    site: Site | None = None,
    patient_class: str | None = None,
    within: float | None = None,
    listing: str | None = None,
) -> WaitingList | NewcomerWait:
    """The chances of those on the list or, with `patient_class`, of one who would join now."""
    if within is not None and patient_class is None:
        raise BadInput("--within is for a patient who would join today: give --class too")
    if listing is not None and patient_class is not None:
        raise BadInput("--id is for a patient on the list, and --class for a new one: give one")
    state = listed_state(home, site)
    at = local_time(state.clock, state.site.zone)
    if patient_class is not None:
        name = class_named(state, patient_class)
        return NewcomerWait(at, name, within, chance_on_joining(state, name, within))
    only = None if listing is None else _subject_of(home, state, str(listing))
    patients = [w for w in chances_on_list(state) if only in (None, w.subject)]
    names = () if only else dict.fromkeys(each.patient_class for each in patients)
    return WaitingList(at, patients, {name: chance_on_joining(state, name) for name in names})


def listed_state(home: Home, site: Site | None) -> State:
    """The latest state. Raises `BadInput` if the log is empty."""
    state = latest_state(home, site)
    if not state.seq:
        raise BadInput(f"the log in {home.path} is empty: import a waitlist, or simulate")
    return state


def _subject_of(home: Home, state: State, listing: str) -> str:
    subject = pseudonyms_of(home).of("listing", listing) if state.origin == "real" else listing
    if state.waitlist.class_of(subject) is None:
        raise BadInput("nobody on the waitlist has that id; letter case and leading zeros count")
    return subject


def _cells(chance: Chance) -> dict[str, Any]:
    return vars(chance) | {f"wait_days_{name}": days for name, days in chance.wait_days or ()}

"""The fitted twin's estimate of what the plans would save, as figures and words."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel

from replay.scorecard.findings import Row
from twin.estimates import Estimate

_MEASURES = {
    "cost": "cost, in patient-nights above the safe level",
    "outlier_nights": "nights on another specialty's ward",
    "boarding_hours": "hours of waiting for a bed",
    "cancellations": "electives cancelled for want of a bed",
    "crowded_nights": "crowded nights",
    "moves_out": "moves to a free bed on another ward",
    "moves_back": "moves back to a patient's own ward",
    "escalation_beds": "nights of escalation beds",
    "early_discharges": "early discharges",
    "postponements": "electives postponed",
    "transfers": "transfers to other hospitals",
}


class Savings(BaseModel):
    """Changes a week if every plan were followed, against staff alone on the same patients.

    They come from so many `runs` of a twin, over the `days` from `first_day`. Below zero is less.
    `needs_groups` says that its planner knew groups of wards which the log's does not.
    """

    first_day: date
    days: int
    runs: int
    needs_groups: bool = False
    changes: dict[str, Estimate]

    def rows(self) -> Iterator[Row]:
        for name, words in _MEASURES.items():
            if (change := self.changes.get(name)) and (change.low or change.high):
                yield Row.of(f"Change a week under the plans: {words}", change, "+,.1f", "estimate")

    def sentence(self) -> str:
        cost = self.changes["cost"]
        saved = Estimate(value=0 - cost.value, low=0 - cost.high, high=0 - cost.low)
        return (
            f"The fitted twin estimates that following the plans would save {saved:,.1f} a week, "
            "counting all costs as patient-nights above the safe level."
        ) + self.needs_groups * (
            " That is for plans which know the wards that lend each other beds, and today's do "
            "not: check the groups of `wardtwin fit`, and give its file to `import remap --site`."
        )

    def note(self) -> str:
        return (
            f"The changes a week are an estimate, from {self.runs} runs of a twin that is fitted "
            f"to this log, over the {self.days} days from {self.first_day}. It takes every plan to "
            "be carried out, at the site file's costs. Its intervals are for one look, and leave "
            "out the twin's own error, which `wardtwin fit` shows."
        )

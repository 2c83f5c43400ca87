"""The `[waitlist]` section: a ward whose beds are given out from a list."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bus_schemas.site.base import Beds, Duration, Name, Rate, Section, Share


class Pool(Section):
    """Beds that some classes share, and the rule that gives them out.

    Under `turns` the classes take turns in the order of the site file. With `hold`, a bed stays
    empty until the class whose turn it is has a patient. Under `priority` the earliest class
    goes first. Either yields to first come, first served while more than
    `first_come_above_empty` beds are empty.
    """

    beds: Beds
    rule: Literal["turns", "priority", "first_come"] = "first_come"
    hold: bool = False
    first_come_above_empty: Beds | None = None


class PatientClass(Section):
    """Patients who share a rate, a stay and a deadline, after which they leave the list."""

    pool: Name
    arrivals_per_day: Rate
    stay: Duration
    deadline_days: Annotated[float, Field(ge=0, le=36_500)] | Duration | Literal["none"] = "none"


class Waitlist(Section):
    """The ward. `referral_share` of its arrivals come from clinic visits, if there is a clinic."""

    unit: Name
    referral_share: Share = 0.0
    pools: dict[Name, Pool]
    classes: dict[Name, PatientClass]

    @model_validator(mode="after")
    def _pools_exist(self) -> Self:
        for name, patient_class in self.classes.items():
            if patient_class.pool not in self.pools:
                raise ValueError(
                    f"classes.{name}.pool is '{patient_class.pool}': "
                    f"use one of {', '.join(self.pools)}, or add that pool"
                )
        return self

    @property
    def beds(self) -> int:
        return sum(pool.beds for pool in self.pools.values())

    @property
    def arrivals_per_day(self) -> float:
        return sum(each.arrivals_per_day for each in self.classes.values())

    def classes_in(self, pool: str) -> list[str]:
        """The classes of a pool, in the order of their turns and priority."""
        return [name for name, each in self.classes.items() if each.pool == pool]

"""The `[waitlist]` section: a ward whose beds or operations are given out from a list."""

from datetime import time
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bus_schemas.site.base import Beds, Duration, Name, Rate, RatePerWeekday, Section, Share

LONG_WAIT_WEEKS = (18, 52)
Notice = Annotated[int, Field(ge=0, le=365)]
Weeks = Annotated[int, Field(ge=1, le=520)]


class Pool(Section):
    """The beds or operations that some classes share, and the rule that gives them out.

    Under `turns` the classes take turns in the order of the site file. With `hold`, a bed stays
    empty until the class whose turn it is has a patient. Under `priority` the earliest class
    goes first, and under `targets` whoever is nearest to their class's target. Each yields to
    first come, first served while more than `first_come_above_empty` beds are empty.

    `operations_per_weekday` begins with Monday. Nobody is admitted sooner than `notice_days`
    after the day of joining. `out_of_turn_share` of the admissions go to any patient of the chosen
    class, and not to its first. A pool with one of these, or with targets, admits once a day, at
    `admit_time`.
    """

    beds: Beds | None = None
    rule: Literal["turns", "priority", "first_come", "targets"] = "first_come"
    hold: bool = False
    first_come_above_empty: Beds | None = None
    operations_per_weekday: RatePerWeekday | None = None
    operates_on_holidays: bool = False
    notice_days: Notice = 0
    out_of_turn_share: Share = 0.0
    admit_time: time = time(8)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.beds is None and self.operations_per_weekday is None:
            raise ValueError("give its beds, its operations_per_weekday, or both")
        if self.beds is None and self.first_come_above_empty is not None:
            raise ValueError("first_come_above_empty counts empty beds: give beds too")
        if self.admit_time.tzinfo:
            raise ValueError("admit_time is a local time: leave out the UTC offset")
        return self


class PatientClass(Section):
    """Patients who share a rate, a stay and a deadline, after which they leave the list.

    `target_days` counts under the rule `targets`. `notice_days` replaces the pool's.
    """

    pool: Name
    arrivals_per_day: Rate
    stay: Duration
    deadline_days: Annotated[float, Field(ge=0, le=36_500)] | Duration | Literal["none"] = "none"
    target_days: Annotated[float, Field(ge=0, le=36_500)] | None = None
    notice_days: Notice | None = None


class Waitlist(Section):
    """The ward. `referral_share` of its arrivals come from clinic visits, if there is a clinic.

    A wait is long once it passes one of `long_wait_weeks`.
    """

    unit: Name
    referral_share: Share = 0.0
    long_wait_weeks: Annotated[tuple[Weeks, ...], Field(min_length=1, max_length=8)] = (
        LONG_WAIT_WEEKS
    )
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
            if (
                self.pools[patient_class.pool].rule == "targets"
                and patient_class.target_days is None
            ):
                raise ValueError(f"classes.{name}: its pool's rule is targets, so add target_days")
        return self

    @property
    def beds(self) -> int | None:
        """The beds of all pools, unless one is limited by its operations alone."""
        each = [pool.beds for pool in self.pools.values()]
        return None if None in each else sum(filter(None, each))

    def notice_days(self, patient_class: str) -> int:
        own = self.classes[patient_class]
        return self.pools[own.pool].notice_days if own.notice_days is None else own.notice_days

    def admits_daily(self, pool: str) -> bool:
        """Whether a pool admits once a day, and not the moment that a bed is free."""
        rules = self.pools[pool]
        return (
            rules.operations_per_weekday is not None
            or rules.rule == "targets"
            or rules.out_of_turn_share > 0
            or any(map(self.notice_days, self.classes_in(pool)))
        )

    @property
    def arrivals_per_day(self) -> float:
        return sum(each.arrivals_per_day for each in self.classes.values())

    def classes_in(self, pool: str) -> list[str]:
        """The classes of a pool, in the order of their turns and priority."""
        return [name for name, each in self.classes.items() if each.pool == pool]

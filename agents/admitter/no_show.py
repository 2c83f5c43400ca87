"""The no-show model as it scores bookings. `no_show_training` is how it is chosen and fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log1p
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from agents.network import Floats
from agents.trees import leaves
from bus_schemas.messages.envelope import Part
from twin.calendar import local_time
from twin.state.clinic import Booking

Kind = Literal["nearest_neighbours", "logistic_regression", "tree", "random_forest", "boosting"]

NEIGHBOURS = 75
_ROWS_AT_ONCE = 1000  # bounds the memory that scoring takes


class Case(NamedTuple):
    """A booking, and the instant at which its session starts."""

    booking: Booking
    starts: int


class Trait(Part):
    """How a trait becomes a number. A category stands for its share of absences in training."""

    name: str
    categories: dict[str, float] | None = None
    otherwise: float  # if it is missing, or was not seen in training

    def number(self, traits: Mapping[str, float | str]) -> float:
        value = traits.get(self.name)
        if self.categories is not None:
            return self.categories.get(str(value), self.otherwise)
        return self.otherwise if value is None or isinstance(value, str) else value


class Recipe(Part):
    """The part of a model that is no array. `slope` and `shift` calibrate its log odds."""

    kind: Kind
    traits: tuple[Trait, ...]
    slope: float = 1.0
    shift: float = 0.0


@dataclass(frozen=True)
class NoShowModel:
    recipe: Recipe
    arrays: Mapping[str, NDArray[Any]]

    def scores(self, cases: Sequence[Case], zone: ZoneInfo) -> Floats:
        """The chance that each patient cancels or stays away."""
        log_odds = self.log_odds(inputs_of(cases, self.recipe.traits, zone))
        calibrated = self.recipe.slope * log_odds + self.recipe.shift
        return np.asarray((1 + np.tanh(calibrated / 2)) / 2)

    def log_odds(self, inputs: Floats) -> Floats:
        """The classifier's own opinion, before calibration."""
        scaled = (inputs - self.arrays["centre"]) / self.arrays["scale"]
        starts = range(0, len(scaled), _ROWS_AT_ONCE)
        return np.concatenate([self._log_odds(scaled[at : at + _ROWS_AT_ONCE]) for at in starts])

    def _log_odds(self, scaled: Floats) -> Floats:
        arrays = self.arrays
        match self.recipe.kind:
            case "logistic_regression":
                return np.asarray(scaled @ arrays["weights"] + arrays["bias"])
            case "boosting":
                return np.asarray(leaves(arrays, scaled).sum(axis=1))
            case "tree" | "random_forest":
                shares = leaves(arrays, scaled).mean(axis=1)
            case "nearest_neighbours":
                points, count = arrays["points"], min(NEIGHBOURS, len(arrays["points"]))
                far = (points**2).sum(axis=1) - 2 * scaled.astype(np.float32) @ points.T
                shares = arrays["absent"][far.argpartition(count - 1)[:, :count]].mean(axis=1)
        shares = np.clip(shares, 0.005, 0.995)
        return np.asarray(np.log(shares / (1 - shares)))


def lead_days(case: Case, zone: ZoneInfo) -> int:
    """Local days from a booking to its visit."""
    made, visit = local_time(case.booking.made_at, zone), local_time(case.starts, zone)
    return max(0, (visit.date() - made.date()).days)


def inputs_of(cases: Sequence[Case], traits: Sequence[Trait], zone: ZoneInfo) -> Floats:
    rows = []
    for case in cases:
        lead, made = lead_days(case, zone), local_time(case.booking.made_at, zone)
        timing = (log1p(lead), lead == 0, made.hour + made.minute / 60)
        place = (local_time(case.starts, zone).weekday(), case.booking.slot)
        rows.append([*timing, *place, *(each.number(case.booking.traits or {}) for each in traits)])
    return np.array(rows, np.float64)

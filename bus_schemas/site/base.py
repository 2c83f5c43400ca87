"""What the sections of a site file have in common."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


class Section(BaseModel):
    """A table of the site file.

    `None` means unknown. It is only ever a default, because neither TOML nor the log writes it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _some_weight(weights: tuple[float, ...]) -> tuple[float, ...]:
    if not any(weights):
        raise ValueError("give at least one weight above zero")
    return weights


def _listed(names: object) -> object:
    return (names,) if isinstance(names, str) else names


Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]  # one name alone needs no list
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]
Beds = Annotated[int, Field(ge=0, le=100_000, strict=True)]
Rate = Annotated[float, Field(ge=0, le=100_000)]
Days = Annotated[float, Field(gt=0, le=36_500)]
RatePerWeekday = Annotated[tuple[Rate, ...], Field(min_length=7, max_length=7)]
WeightPerHour = Annotated[
    tuple[Amount, ...], Field(min_length=24, max_length=24), AfterValidator(_some_weight)
]


class Duration(Section):
    """The distribution of a length of time, such as a stay."""

    shape: Literal["gamma", "lognormal", "exponential", "fixed", "histogram"] = "gamma"
    mean_days: Days | None = None
    sd_days: Days | None = None
    edges_days: tuple[Amount, ...] | None = None
    counts: tuple[Amount, ...] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = {
            "histogram": ("edges_days", "counts"),
            "exponential": ("mean_days",),
            "fixed": ("mean_days",),
        }.get(self.shape, ("mean_days", "sd_days"))
        for key in ("mean_days", "sd_days", "edges_days", "counts"):
            if (getattr(self, key) is None) == (key in needed):
                raise ValueError(f"shape '{self.shape}' takes exactly {' and '.join(needed)}")
        if self.edges_days is not None and self.counts is not None:
            if len(self.edges_days) != len(self.counts) + 1:
                raise ValueError("give one more of edges_days than of counts")
            if list(self.edges_days) != sorted(set(self.edges_days)):
                raise ValueError("edges_days must rise")
            _some_weight(self.counts)
        return self

"""The admitter's model file: an HDQN for each set of rules, and perhaps a no-show model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any

from numpy.typing import NDArray

from agents.admitter.hdqn import Hdqn
from agents.admitter.no_show import NoShowModel, Recipe
from agents.admitter.rules import Rules
from agents.models import Model
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.site.clinic import Clinic

DEFAULT_SEED = 1
UNLISTED = ""  # stands for any provider that the site file does not list
SHIPPED = "reference.safetensors"

Providers = tuple[str, ...]


@dataclass(frozen=True)
class Admitter:
    """`networks` is keyed by the providers that share each."""

    networks: Mapping[Providers, Hdqn] = field(default_factory=dict)
    no_show: NoShowModel | None = None

    def network_of(self, provider: str) -> Hdqn | None:
        return self._by_provider.get(provider) or self._by_provider.get(UNLISTED)

    @cached_property
    def _by_provider(self) -> dict[str, Hdqn]:
        return {name: network for names, network in self.networks.items() for name in names}

    def to_model(self) -> Model:
        arrays: dict[str, NDArray[Any]] = {}
        about: dict[str, Any] = {"networks": []}
        for index, (providers, network) in enumerate(self.networks.items()):
            about["networks"].append(
                {"providers": providers, "rules": network.rules.model_dump(exclude_none=True)}
            )
            for level, layers in (("upper", network.upper), ("lower", network.lower)):
                arrays |= {f"{index}/{level}/{at}": array for at, array in enumerate(layers)}
        if self.no_show:
            about["no_show"] = self.no_show.recipe.model_dump(exclude_none=True)
            arrays |= {f"no_show/{name}": array for name, array in self.no_show.arrays.items()}
        return Model(arrays, about)


@lru_cache(maxsize=4)
def admitter_in(model: Model | None) -> Admitter:
    """What a model file holds. Raises `BadInput` if it is no admitter's."""
    if model is None:
        return Admitter()

    def under(prefix: str) -> dict[str, NDArray[Any]]:
        named = model.arrays.items()
        return {
            name.removeprefix(prefix): array for name, array in named if name.startswith(prefix)
        }

    try:
        networks = {}
        for index, entry in enumerate(model.about["networks"]):
            levels = under(f"{index}/upper/"), under(f"{index}/lower/")
            upper, lower = (tuple(each[str(at)] for at in range(len(each))) for each in levels)
            networks[tuple(entry["providers"])] = Hdqn(Rules(**entry["rules"]), upper, lower)
        recipe = model.about.get("no_show")
        return Admitter(networks, recipe and NoShowModel(Recipe(**recipe), under("no_show/")))
    except (KeyError, TypeError, ValueError):
        raise BadInput(
            "the admitter's model is damaged, or is not an admitter's: "
            "make a new one with `wardtwin train admitter`"
        ) from None


@cache
def shipped() -> Admitter:
    """The reference hospital's admitter, from `wardtwin train admitter --out`."""
    path = files(__package__) / SHIPPED
    return admitter_in(Model.from_bytes(path.read_bytes(), str(path)))


def provider_groups(clinic: Clinic, scored: bool) -> dict[Providers, Rules]:
    """The providers that share each set of rules.

    A network that is to read a no-show model's scores trains on the widest spread of risks.
    """
    groups: dict[Rules, list[str]] = {}
    for provider in (UNLISTED, *clinic.providers):
        rules = Rules.of(clinic, provider)
        if scored:
            rules = rules.with_demand(rules.demand.model_copy(update={"risk_spread": 1.0}))
        groups.setdefault(rules, []).append(provider)
    return {tuple(providers): rules for rules, providers in groups.items()}


def fitted_to(clinic: Clinic, current: Admitter, progress: Progress = quietly) -> Admitter:
    """An admitter for this clinic. It keeps the networks that fit, and trains the rest."""
    ready = {
        each.rules: each for each in (*shipped().networks.values(), *current.networks.values())
    }
    networks = {}
    for providers, rules in provider_groups(clinic, current.no_show is not None).items():
        own = current.network_of(providers[0])
        if clinic.daily_learning and own and _same_but_for_rates(own.rules, rules):
            networks[providers] = Hdqn(rules.with_demand(own.rules.demand), own.upper, own.lower)
        elif rules in ready:
            networks[providers] = ready[rules]
        else:
            from agents.admitter.hdqn_training import train  # torch is slow to import

            networks[providers] = train(rules, DEFAULT_SEED, progress)
    return Admitter(networks, current.no_show)


def _same_but_for_rates(one: Rules, other: Rules) -> bool:
    """Under daily learning the rates come from the log, so the site file's may differ."""
    rates = {"demand", "guard_show_share"}
    unlearnt = {"risk_spread", "visit_minutes", "punctuality"}
    is_alike = one.demand.model_dump(include=unlearnt) == other.demand.model_dump(include=unlearnt)
    return is_alike and one.model_dump(exclude=rates) == other.model_dump(exclude=rates)

"""From scenarios to pairs of trials: which units each concerns, and which agents act."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agents.models import ModelStore
from agents.policy import Progress
from agents.roster import setups
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.agents import ROLES, Agents, Role
from twin.sim.hospital import require_simulable
from twin.state import State
from wardtwin.studies.scenario import Key, Scenario
from wardtwin.studies.trial import Engine, Part, Trial

PARTS: tuple[Part, ...] = ("clinic", "waitlist", "wards")
OF_WARDS = ("wards", "groups", "emergency", "bookings", "demand", "push_back", "change")
ACTOR: dict[Part, Role] = {"clinic": "admitter", "wards": "planner"}  # a prediction moves nobody


class Pair(NamedTuple):
    """The two sides of a scenario, for one part of the hospital."""

    scenario: str
    baseline: Trial
    changed: Trial


@dataclass(frozen=True)
class StudySetup:
    """What all trials of a study share. `known` is the log's state, whose models may serve."""

    site: Site
    days: int
    known: State
    present: str | None
    agents: bool
    engine: Engine
    store: ModelStore
    progress: Progress


def pairs(scenarios: Sequence[Scenario], setting: StudySetup) -> list[Pair]:
    """A pair for each part that a scenario concerns. Equal trials are one object, and run once."""
    sites = [scenario.applied_to(setting.site) for scenario in scenarios]  # all errors come first
    trials: dict[tuple[Part, str], Trial] = {}

    def trial(part: Part, site: Site) -> Trial:
        key = (part, site.model_dump_json())
        if key not in trials:
            trials[key] = _trial(part, site, setting)
        return trials[key]

    found = []
    for scenario, site in zip(scenarios, sites, strict=True):
        for part in _concerned(scenario, setting.site):
            if not getattr(site, part):
                raise BadInput(f"{scenario.name}: without the {part} there is nothing to compare")
            sides = zip((setting.site, site), _policies(scenario, part, setting, site), strict=True)
            found.append(
                Pair(scenario.name, *(trial(part, _alone(s, part, scenario, p)) for s, p in sides))
            )
    return found


def _concerned(scenario: Scenario, site: Site) -> list[Part]:
    named = {part for key in scenario.changes or [("",)] for part in _parts_of(key, scenario.name)}
    parts = [part for part in PARTS if part in named and getattr(site, part)]
    if not parts:
        raise BadInput(f"{scenario.name}: the site has none of the units that this changes")
    return parts


def _parts_of(key: Key, name: str) -> Iterator[Part]:
    match key:
        case ("clinic", *_) | ("agents", "admitter"):
            yield "clinic"
        case ("waitlist", *_) | ("agents", "delay"):
            yield "waitlist"
        case ("planning", *_) | ("agents", "planner"):
            yield "wards"
        case (table, *_) if table in OF_WARDS:
            yield "wards"
        case ("start" | "timezone" | "name", *_):
            raise BadInput(f"{name}: {key[0]} cannot differ between a scenario and its baseline")
        case _:
            yield from PARTS


def _policies(scenario: Scenario, part: Part, setting: StudySetup, site: Site) -> tuple[str, str]:
    """Who acts in the baseline and in the scenario: staff, unless it would then show nothing."""
    role = ACTOR.get(part)
    if role is None:
        return "off", "off"
    own, chosen = getattr(setting.site.agents, role), getattr(site.agents, role)
    named = bool({("agents", role), ("agents", "*")} & set(scenario.changes))
    tunes_levers = part == "wards" and any(key[0] == "planning" for key in scenario.changes)
    if setting.agents or tunes_levers or (named and chosen == "off"):
        return own, chosen
    return "off", chosen if named else "off"


def _alone(site: Site, part: Part, scenario: Scenario, policy: str) -> Site:
    """The site cut down to the part that a trial runs.

    Without the clinic, the waitlist's referrals arrive directly, at the same total rate.
    """
    refers = part == "waitlist" and ("waitlist", "referral_share") in scenario.changes
    acting = {role: policy if role == ACTOR.get(part) else "off" for role in ROLES}
    return site.model_copy(
        update={
            "clinic": site.clinic if part == "clinic" or refers else None,
            "waitlist": site.waitlist if part == "waitlist" else None,
            **({} if part == "wards" else {name: getattr(Site(), name) for name in OF_WARDS}),
            "agents": Agents.model_validate(acting),
        }
    )


def _trial(part: Part, site: Site, setting: StudySetup) -> Trial:
    require_simulable(site)
    store = setting.store
    agents = setups(site, "simulated", store, setting.known.agents, setting.progress)
    models = {role: store.load(setup.model) for role, setup in agents.items() if setup.model}
    present = None if part == "clinic" else setting.present  # a session starts with nobody waiting
    return Trial(part, site, setting.days, present, agents, models, setting.engine)

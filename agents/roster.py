"""Finding a role's policy by name, and the setup of a site's agents."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import resolve_name

from agents.models import ModelStore
from agents.policy import Policy, Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import AgentSetup, Origin, Setup
from bus_schemas.site import Site
from bus_schemas.site.agents import ROLES, Role


@cache
def policy(role: Role, name: str) -> Policy:
    """Import a policy.

    Each role's package lists its own in `POLICIES`, by import path. Other packages add theirs as
    entry points in the group `wardtwin.<role>`, and cannot replace one of ours.
    """
    known = import_module(f"agents.{role}").POLICIES
    if name not in known:
        known = known | {each.name: each.value for each in entry_points(group=f"wardtwin.{role}")}
    if name not in known:
        raise BadInput(
            f"agents.{role}: there is no policy '{name}'; use {', '.join(known)} or off, "
            "or install the package that has it"
        )
    return policy_at(known[name])


def policy_at(path: str) -> Policy:
    """Import a policy given as `module:NAME`. No such path is ever taken from a log."""
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInput(f"cannot load the policy {path}: {error}") from None
    if not isinstance(found, Policy):
        raise BadInput(f"{path} is not a policy: wrap its function in agents.policy.Policy")
    return found


def policy_name(role: Role, name: str) -> str:
    """The name that a log records, which is never `default`."""
    return str(import_module(f"agents.{role}").DEFAULT) if name == "default" else name


def setups(
    site: Site,
    origin: Origin,
    store: ModelStore,
    current: Mapping[Role, AgentSetup],
    progress: Progress = quietly,
) -> dict[Role, AgentSetup]:
    """The policy and model of each agent that a site has a unit for. Trains what is missing."""

    def setup(role: Role, name: str, before: Setup | None) -> Setup:
        name = policy_name(role, name)
        digest = before.model if before and before.policy == name else None
        if model_for := policy(role, name).model_for:
            digest = digest or store.offered(role, name)
            digest = store.save(model_for(site, store.load(digest) if digest else None, progress))
        release = policy(role, name).release
        return Setup(policy=name, model=digest, release=release if release > 1 else None)

    has_unit = {
        "admitter": site.clinic,
        "delay": site.waitlist or origin == "real",
        "planner": site.wards or origin == "real",
    }
    chosen: dict[Role, AgentSetup] = {}
    for role in ROLES:
        name, before = getattr(site.agents, role), current.get(role)
        if name == "off" or not has_unit[role]:
            continue
        acting, challenger = setup(role, name, before), None
        if (rival := site.agents.challengers.get(role, "off")) != "off":
            challenger = setup(role, rival, before.challenger if before else None)
        chosen[role] = AgentSetup(**dict(acting), challenger=challenger)
    return chosen

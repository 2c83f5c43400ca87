"""Finding a role's policy by name, and the setup of a site's agents."""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import resolve_name
from typing import cast

from agents.models import ModelStore
from agents.policy import Policy, Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.premises import AgentSetup, Origin
from bus_schemas.site import Site
from bus_schemas.site.agents import ROLES, Role


def policy(role: Role, name: str) -> Policy:
    """Import a policy. Each role's package lists its own in `POLICIES`, by import path."""
    known = import_module(f"agents.{role}").POLICIES
    if name not in known:
        raise BadInput(f"agents.{role}: there is no policy '{name}'; use {', '.join(known)} or off")
    return cast(Policy, resolve_name(known[name]))


def setups(
    site: Site,
    origin: Origin,
    store: ModelStore,
    current: Mapping[Role, AgentSetup],
    progress: Progress = quietly,
) -> dict[Role, AgentSetup]:
    """The policy and model of each agent that a site has a unit for. Trains what is missing."""
    has_unit = {
        "admitter": site.clinic,
        "delay": site.waitlist,
        "planner": site.wards or origin == "real",
    }
    chosen: dict[Role, AgentSetup] = {}
    for role in ROLES:
        name = getattr(site.agents, role)
        if name == "off" or not has_unit[role]:
            continue
        if name == "default":
            name = import_module(f"agents.{role}").DEFAULT
        digest = current[role].model if role in current and current[role].policy == name else None
        if model_for := policy(role, name).model_for:
            digest = store.save(model_for(site, store.load(digest) if digest else None, progress))
        chosen[role] = AgentSetup(policy=name, model=digest)
    return chosen

"""What the `train` commands share: which site to train for, and putting a model to use."""

from agents.models import Model
from bus_schemas.messages.configuration import ModelChanged
from bus_schemas.site import Site
from bus_schemas.site.agents import Role
from bus_schemas.site.file import reference_site
from twin.state import Draft
from wardtwin.home import Home


def site_to_train_for(home: Home, given: Site | None) -> Site:
    """The given site, else the log's, else the reference hospital.

    Raises `BadInput` if a twin is running, which would keep the model from being adopted.
    """
    with home.sequencer() as sequencer:
        state = sequencer.state
        return given or (state.site if state.seq else reference_site())


def current_model(home: Home, role: Role, policy: str) -> Model | None:
    """The model that a policy would start from at this site."""
    with home.sequencer() as sequencer:
        setup = sequencer.state.agents.get(role)
    digest = setup.model if setup and setup.policy == policy else home.models.offered(role, policy)
    return home.models.load(digest) if digest else None


def adopt(home: Home, role: Role, policy: str, model: Model) -> str:
    """Store a model and put it to use, and return a sentence that says how.

    If the log's agent plays that policy, it changes model now. Otherwise the model waits until
    the site first runs the policy.
    """
    with home.sequencer() as sequencer:
        state, digest = sequencer.state, home.models.save(model)
        home.models.offer(role, policy, digest)
        stored = f"The model is {home.models.path(digest)}."
        setup = state.agents.get(role)
        if setup is None or setup.policy != policy:
            return f'{stored} It takes effect once the site file has agents.{role} = "{policy}".'
        if setup.model != digest:
            sequencer.record(Draft(ModelChanged(agent=role, model=digest), state.clock))
            sequencer.commit()
        return f"{stored} The {role} uses it from now on."

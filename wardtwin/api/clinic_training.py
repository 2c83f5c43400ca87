"""Training the admitter and the no-show model for a data directory."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from agents.admitter.model_file import Admitter, admitter_in, provider_groups
from agents.admitter.no_show import Case
from agents.admitter.no_show_training import KnownCase, NoShowFindings, train_no_show
from agents.models import Model
from agents.policy import Progress, quietly
from agents.roster import policy
from bus_schemas.errors import BadInput
from bus_schemas.site.clinic import Clinic
from replay.log import EventLog
from twin.history.clinic import HISTORY_TYPES, ClinicHistory
from wardtwin.api.training import adopt, current_model
from wardtwin.home import Home


def trained_admitter(
    home: Home, clinic: Clinic, seed: int, progress: Progress = quietly
) -> Admitter:
    """New networks for a clinic, with the no-show model that the site has."""
    from agents.admitter.hdqn_training import train  # the no-show model needs no torch

    no_show = admitter_in(current_model(home, "admitter", "hdqn")).no_show
    groups = provider_groups(clinic, scored=no_show is not None)
    return Admitter(
        {names: train(rules, seed, progress) for names, rules in groups.items()}, no_show
    )


def outcomes_in(log: EventLog) -> list[KnownCase]:
    """The bookings whose outcome is known. To cancel is to be absent; to be late is not."""
    known = [
        (Case(each.booking, each.session[1]), each.ending)
        for each in ClinicHistory.of(log.events(types=HISTORY_TYPES)).attendances()
        if each.booking and each.ending
    ]
    # Of the sessions still ahead, only the cancellations are known.
    last_held = max((case.starts for case, ending in known if ending != "cancelled"), default=0)
    return [
        KnownCase(case, ending in ("cancelled", "no_show"))
        for case, ending in known
        if case.starts <= last_held
    ]


def adopt_no_show(
    home: Home, test_from: date | None, progress: Progress = quietly
) -> tuple[NoShowFindings, str | None]:
    """Train on the log. The sentence says where the model went; `None` if it was no good."""
    with home.log() as log:
        state, outcomes = log.state(), outcomes_in(log)
    setup = state.agents.get("admitter")
    name = "optimal" if setup and setup.policy == "optimal" else "hdqn"
    current = admitter_in(current_model(home, "admitter", name))
    no_show, findings = train_no_show(outcomes, state.site.zone, test_from, progress)
    if findings.test.brier >= findings.baseline.brier:
        return findings, None
    model = replace(current, no_show=no_show).to_model()
    if setup and setup.policy == name and (model_for := policy("admitter", name).model_for):
        model = model_for(state.site, model, progress)
    return findings, adopt(home, "admitter", name, model)


def require_clinic(clinic: Clinic | None) -> Clinic:
    if clinic is None:
        raise BadInput("the site has no [clinic]: give its sessions, demand and costs with --site")
    return clinic


def write_model(model: Model, path: Path) -> str:
    try:
        path.write_bytes(model.to_bytes())
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return f"The model is {path}."

"""What a scenario is called in a study's text and report."""

from agents.planner.wording import spoken
from bus_schemas.site import Site
from twin.phrases import listed
from wardtwin.studies.scenario import Scenario


def title_of(scenario: Scenario, site: Site) -> str:
    """Settings of `[change]` in words, such as "Ward 7 closed". Any other keeps its name."""
    change = scenario.applied_to(site).change
    days = abs(change.stay_days)
    phrases: dict[tuple[str, ...], str] = {
        ("change", "stay_days"): f"stays {days:g} day{'s' * (days != 1)} "
        + ("shorter" if change.stay_days < 0 else "longer"),
        ("change", "emergency_demand"): _demand(change.emergency_demand, "emergencies"),
        ("change", "elective_demand"): _demand(change.elective_demand, "electives"),
        (
            "change",
            "close",
        ): f"{listed([spoken(ward) for ward in change.close]) or 'no ward'} closed",
    }
    is_named_by_settings = "=" in scenario.name
    if not is_named_by_settings or scenario.changes.keys() - phrases.keys():
        return scenario.name
    return f"With {listed([phrases[key] for key in scenario.changes])}"


def _demand(factor: float, patients: str) -> str:
    return f"{100 * abs(factor - 1):.4g}% {'fewer' if factor < 1 else 'more'} {patients}"

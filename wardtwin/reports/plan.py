"""A plan as text, tables and charts."""

from agents.planner.advice import chance
from agents.planner.week_plan import PlannedDay, WeekPlan
from twin.forecast.levels import Levels
from wardtwin.reports.forecast import GREEN, census_chart, spoken, tell_forecast
from wardtwin.reports.output import Page, line

LEVERS = {
    "early_discharges": "discharge early",
    "postponements": "postpone",
    "transfers": "transfer",
}


def tell_plan(plan: WeekPlan, past: Levels, page: Page) -> None:
    if not plan.units:  # the risks are all that can be said
        return tell_forecast(plan.forecast, past, page)
    for unit, each in plan.units.items():
        page.text(f"{plan.date:%A %Y-%m-%d}, {spoken(unit)}: {each.advice}.")
    for warning in plan.forecast.warnings:
        page.text(warning)
    for unit, each in plan.units.items():
        page.heading(spoken(unit))
        page.text(each.reason)
        days, means = [day.date for day in each.week], [day.mean_with for day in each.week]
        acting = line("with the plan", days, means, GREEN, mode="lines+markers")
        page.chart(
            census_chart(plan.forecast.units[unit], past, past.with_units([unit]).total, acting)
        )
        page.table(
            ["day", "expected", "crowded", "with plan", *LEVERS.values()],
            [
                [
                    f"{day.date:%a %d %b}",
                    f"{day.mean_without:.0f}",
                    chance(day.risk_without),
                    chance(day.risk_with),
                    *(_when(day, lever) for lever in LEVERS),
                ]
                for day in each.week
            ],
        )
        if each.cost_with is not None:
            page.text(
                f"The week, with what it leaves for later, is expected to cost "
                f"{each.cost_with:.0f} with the plan and {each.cost_without:.0f} without."
            )
    page.heading("How to read this")
    page.note(
        '"2 from 180, 5 from 186" says to move 2 patients if the census of the night before is at '
        "least 180, rising to 5 at 186. Count anyone sent home early the day before as still in. "
        "Each night's plan replaces these rules."
    )
    if costs := plan.costs:
        page.note(
            f"A night costs 1 for each patient above {costs['safe_share']:.0%} of the beds, and "
            f"{costs['over_capacity_cost']:g} more for each above capacity. An early discharge "
            f"costs {costs['early_discharge_cost']:g}, a postponement {costs['postpone_cost']:g} "
            f"and a transfer {costs['transfer_cost']:g}. The advice depends on these: set your "
            "own under [planning] in the site file."
        )


def _when(day: PlannedDay, lever: str) -> str:
    """A lever's rule in words: the census from which it is first used, and used most."""
    steps = [(getattr(rule.levers, lever), rule.from_census) for rule in day.rules]
    pulled = [step for step in steps if step[0]]
    if not pulled:
        return "-"
    ends = dict.fromkeys([pulled[0], max(pulled, key=lambda step: step[0])])
    return ", ".join(
        str(count) if (count, census) == steps[0] else f"{count} from {census}"
        for count, census in ends
    )

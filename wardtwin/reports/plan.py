"""Writes a plan: the answer, then the wards that need something, and in the report the week."""

from agents.planner.crowded import crowded_word
from agents.planner.week_plan import PlannedDay, UnitPlan, WeekPlan
from agents.planner.wording import chance, spoken
from twin.forecast.levels import Levels
from twin.phrases import listed
from wardtwin.reports.document import Report
from wardtwin.reports.forecast import GREEN, census_chart, tell_forecast
from wardtwin.reports.name_order import natural_key
from wardtwin.reports.output import Page, line

EXPLAINED_UNITS = 3  # with more that need something, only the report gives the reasons
LEVERS = {
    "early_discharges": "discharge early",
    "postponements": "postpone",
    "transfers": "transfer",
}


def tell_plan(plan: WeekPlan, past: Levels, page: Page) -> None:
    answer, *rest = plan.summary
    page.text(f"{plan.made_at:%A %Y-%m-%d %H:%M}. {answer}")
    if not plan.units:  # the risks are all that can be said
        return tell_forecast(plan.forecast, past, page)
    if rest:
        page.text(" ".join(rest))
    _tell_wards(plan, page)
    _tell_left_alone(plan, page)
    for warning in plan.forecast.warnings:
        page.text(warning)
    if isinstance(page, Report):
        _tell_week(plan, past, page)
    elif plan.costs and plan.attention:
        page.note("The advice depends on the costs under [planning], which the report lists.")


def _tell_wards(plan: WeekPlan, page: Page) -> None:
    if not plan.attention:
        return
    page.heading("Wards that need something, fullest tonight first")
    for unit in plan.attention:
        page.text(f"{_ward_line(plan, unit)}.")
        if len(plan.attention) <= EXPLAINED_UNITS:
            page.note(f"  {plan.units[unit].reason}")


def _ward_line(plan: WeekPlan, unit: str) -> str:
    each = plan.units[unit]
    needs = [each.advice] if each.actions or not each.elsewhere else []
    needs += [f"find a bed on another ward for about {each.elsewhere}"] * bool(each.elsewhere)
    return f"{spoken(unit)} ({_tonight(plan, unit)}): {', and '.join(needs)}"


def _tell_left_alone(plan: WeekPlan, page: Page) -> None:
    if plan.unhelped:
        page.heading(f"Likely to be {crowded_word(plan.forecast)} tonight, and left alone")
    for why in dict.fromkeys(plan.unhelped.values()):
        names = [
            f"{spoken(u)} ({_tonight(plan, u)})" for u in plan.unhelped if plan.unhelped[u] == why
        ]
        page.text(f"{listed(names, len(names))}: {why}.")


def _tonight(plan: WeekPlan, unit: str) -> str:
    outlook = plan.forecast.units[unit]
    night = outlook.nights[0]
    if outlook.measure == "percent":
        return f"about {night.p50:.0f}%"
    beds = "" if night.capacity is None else f" of {night.capacity:.0f}"
    return f"about {night.p50:.0f}{beds}"


def _tell_week(plan: WeekPlan, past: Levels, report: Report) -> None:
    for pool in plan.pools:
        groups = listed([spoken(name) for name in pool.tonight.groups])
        report.heading(f"The week of {groups}: {pool.tonight.beds} beds")
        _week_table(pool.week, report)
    report.heading("Each ward, with its census tonight")
    others = sorted(plan.units.keys() - set(plan.attention), key=natural_key)
    others.sort(key=lambda unit: -round(plan.forecast.units[unit].nights[0].p_crowded, 2))
    for unit in (*plan.attention, *others):
        with report.folded(_ward_line(plan, unit)):
            _tell_unit(unit, plan.units[unit], plan, past, report)
    report.heading("How to read this")
    report.note(
        '"2 from 180, 5 from 186" says to move 2 patients if the census of the night before is at '
        "least 180, rising to 5 at 186. Count anyone sent home early the day before as still in. "
        "Each new plan replaces these rules, and what is undone of the plan before."
    )
    if costs := plan.costs:
        report.note(
            f"A night costs 1 for each patient above {costs['safe_share']:.0%} of the beds, "
            f"{costs['over_capacity_cost']:g} more for each above capacity, and "
            f"{costs['outlier_cost']:g} for each outlier. An hour of boarding costs "
            f"{costs['boarding_cost']:g}, and a cancellation {costs['cancellation_cost']:g}. An "
            f"early discharge costs {costs['early_discharge_cost']:g}, a move between wards "
            f"{costs['move_cost']:g}, an escalation bed {costs['escalation_cost']:g} a day, a "
            f"postponement {costs['postpone_cost']:g} and a transfer {costs['transfer_cost']:g}. "
            "The advice depends on these: set your own under [planning] in the site file."
        )


def _tell_unit(unit: str, each: UnitPlan, plan: WeekPlan, past: Levels, report: Report) -> None:
    report.text(each.reason)
    days, means = [day.date for day in each.week], [day.mean_with for day in each.week]
    acting = line("with the plan", days, means, GREEN, mode="lines+markers")
    report.chart(
        census_chart(plan.forecast.units[unit], past, past.with_units([unit]).total, acting)
    )
    if any(unit in pool.tonight.units for pool in plan.pools):
        return
    _week_table(each.week, report)
    if each.cost_with is not None:
        report.text(
            f"The week, with what it leaves for later, is expected to cost "
            f"{each.cost_with:.0f} with the plan and {each.cost_without:.0f} without."
        )


def _week_table(week: list[PlannedDay], report: Report) -> None:
    report.table(
        ["day", "expected", "crowded", "with plan", *LEVERS.values()],
        [
            [
                f"{day.date:%a %d %b}",
                f"{day.mean_without:.0f}",
                chance(day.risk_without),
                chance(day.risk_with),
                *(_when(day, lever) for lever in LEVERS),
            ]
            for day in week
        ],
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

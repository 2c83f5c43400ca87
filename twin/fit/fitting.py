"""A fit from start to end: the settings, their file, and the check."""

from collections.abc import Iterable
from datetime import date, timedelta

from pydantic import BaseModel, Field

from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import Origin
from bus_schemas.messages.envelope import Message
from bus_schemas.site import Site
from twin.calendar import ONE_DAY
from twin.fit.assumptions import assumptions
from twin.fit.check import Check, Steps, check
from twin.fit.data import MIN_DAYS, Data
from twin.fit.figures import ADMISSIONS, MEAN_CENSUS, SWING
from twin.fit.settings import FittedSetting, Settings
from twin.fit.shortage import BOARDING
from twin.fit.site import fit_settings
from twin.fit.site_file import dotted, site_text
from twin.history import History
from twin.phrases import listed
from twin.state import State

MAX_HELD_BACK = timedelta(731)


class Fit(BaseModel):
    """A site fitted from `since` through `through`, with its check and file `text`."""

    origin: Origin
    since: date
    through: date
    summary: str
    notes: list[str]
    settings: list[FittedSetting]
    check: Check | None
    site: Site = Field(exclude=True)
    text: str = Field(exclude=True)


def fit(
    events: Iterable[Message],
    state: State,
    site: Site | None = None,
    since: date | None = None,
    through: date | None = None,
    steps: Steps = lambda steps, _: steps,
    history: History | None = None,
) -> Fit:
    """Fit a log, whose fold is `state`. What cannot be fitted comes from `site`, or else the log.

    The days after `through` are held back for the check. Without it the result rests on all days,
    and the check is that of further fits, which stop at points in the last third. Where the log's
    `history` is at hand, `events` need only be the clinic's.
    """
    site = site or state.site
    unset = {"timezone", "country"} - site.model_fields_set
    site = site.model_copy(update={name: getattr(state.site, name) for name in unset})
    if site.timezone != state.site.timezone:
        raise BadInput(f"timezone: this log has {state.site.timezone}; give the site file the same")
    data = Data(events, state, site, history)
    covered = sorted(data.stay_days | data.list_days | set(data.session_days.values()))
    since = max(since or date.min, data.records.intact_since)
    days = [day for day in covered if since <= day <= (through or date.max)]
    settings = fit_settings(data, days[0], days[-1]) if days else Settings()
    if not any(setting.basis == "fitted" for setting in settings):
        span = f"; it covers {covered[0]} to {covered[-1]}" if covered else ""
        raise BadInput(
            "there is nothing to fit: that needs appointments, or stays or listings on "
            f"{MIN_DAYS} days that the data covers in full{span}. A census alone is not enough"
        )
    cut = days[-1] if through else max(days[(2 * len(days) - 1) // 3], days[-1] - MAX_HELD_BACK)
    last = min(covered[-1], cut + MAX_HELD_BACK)
    fitted = settings.site()

    def site_through(day: date) -> Site:
        return fitted if through else fit_settings(data, days[0], day).site()

    checked = check(data, site_through, days[0], cut, last, steps)
    summary = " ".join([_summary(checked), *settings.cautions])
    for name, value in (("since", days[0]), ("through", days[-1]), ("summary", summary)):
        settings.assumed(("fitted", name), value)
    title = f"Fitted by `wardtwin fit` to {state.origin} data of {days[0]} to {days[-1]}."
    return Fit(
        origin=state.origin,
        since=days[0],
        through=days[-1],
        summary=summary,
        notes=[
            *settings.notes,
            *_findings(checked),
            *assumptions(fitted),
            *_gaps(settings),
            *_cautions(data),
        ],
        settings=list(settings),
        check=checked if checked.comparisons else None,
        site=settings.site(),
        text=site_text(settings, title),
    )


def _summary(checked: Check) -> str:
    """How well the twin fits, the whole hospital first."""
    comparisons = checked.comparisons
    if not comparisons:
        return "The fit is unchecked: too few days are left to hold back."
    days = f"{checked.fitted_through + ONE_DAY} to {checked.through}"
    agreeing = sum(each.agrees for each in comparisons)
    count = f"{agreeing} of {len(comparisons)} figures fall in the twin's range; 19 in 20 should."
    census, swing = checked.of_all(MEAN_CENSUS), checked.of_all(SWING)
    if not (census and swing):
        return f"On {days}, which the fit had not seen, {count}"
    verdict = "matches" if census.agrees and swing.agrees else "does not match"
    swings = "the real census did not swing at all"
    if swing.real:
        swings = f"swung {swing.expected.value / swing.real:.2f} times as far"
    return (
        f"The twin {verdict} the hospital's census on days that it had not seen, {days}: it held "
        f"{census.expected.value:.1f} patients where there were {census.real:.1f}, and {swings}. "
        f"Up to four weeks ahead, its 80% range held {checked.nights_in_band:.0%} of real nights. "
        f"In all, {count}"
    )


def _findings(checked: Check) -> Iterable[str]:
    """What the main disagreements mean for somebody who uses the site."""
    if (each := checked.of_all(ADMISSIONS)) and not each.agrees:
        yield (
            f"Admissions were {each.real:.1f} a day, where the twin has {each.expected.value:.1f}. "
            "If the hospital has changed, fit recent days alone with --since."
        )
    if (each := checked.of_all(SWING)) and not each.agrees:
        more = each.real > each.expected.high
        yield (
            f"The real census swings {'more' if more else 'less'} than the twin's, so a study will "
            f"{'understate' if more else 'overstate'} how often the hospital is crowded."
        )
    if (each := checked.of_all(BOARDING)) and not each.agrees:
        yield (
            f"Patients waited {each.real:,.0f} hours a day for a bed, where the twin has "
            f"{each.expected.value:,.0f}. Its patients wait only while no bed is free. Trust a "
            "study for the direction of a change in these waits, and not for its size."
        )


def _gaps(settings: Settings) -> Iterable[str]:
    for table in sorted(settings.unusable):
        lacks = [
            dotted(each.key[len(table) :])
            for each in settings
            if each.basis == "missing" and each.key[: len(table)] == table
        ]
        yield f"[{dotted(table)}] is commented out. It lacks {', '.join(lacks)}."
    if not {"clinic", "waitlist", "wards"} & settings.usable().keys():
        yield "Until that is filled in, the file has nothing to simulate."
    usable = settings.usable().get("wards", {})
    if units := [name for name, ward in usable.items() if not {"beds", "beds_from"} & ward.keys()]:
        yield f"Fill in the beds, which are not known, of: {listed(units, 10)}."


def _cautions(data: Data) -> Iterable[str]:
    if data.state.origin == "simulated":
        yield "This hospital is simulated, and so are the figures called real."
    if data.records.intact_since > date.min:
        yield f"The log was pruned before {data.records.intact_since}, so no earlier day is used."
    if any(data.records.spells.lever) or len(data.records.postponements):
        yield (
            "Plans were carried out in this log. The fit undoes them, and the check simulates "
            "none, so the real census is the lower for them."
        )

"""A fit from start to end: the settings, their file, and the check."""

from collections.abc import Iterable
from datetime import date, timedelta

from pydantic import BaseModel, Field

from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import Origin
from bus_schemas.messages.envelope import Message
from bus_schemas.site import Site
from bus_schemas.site.file import site_from
from twin.fit.check import ALL_UNITS, Check, Steps, check
from twin.fit.data import MIN_DAYS, Data
from twin.fit.settings import FittedSetting, Settings
from twin.fit.site import fit_settings
from twin.fit.site_file import dotted, site_text
from twin.history import History
from twin.state import State

MAX_HELD_BACK = timedelta(731)


class Fit(BaseModel):
    """`site` is fitted to the days from `since` through `through`, and `text` is its file."""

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
    and the check is that of a second fit, to the first two thirds. Where the log's `history` is
    at hand, `events` need only be the clinic's.
    """
    site = site or state.site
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
    tried = settings if through else fit_settings(data, days[0], cut)
    last = min(covered[-1], cut + MAX_HELD_BACK)
    checked = check(data, _site(tried), days[0], cut, last, steps)
    title = f"Fitted by `wardtwin fit` to {state.origin} data of {days[0]} to {days[-1]}."
    return Fit(
        origin=state.origin,
        since=days[0],
        through=days[-1],
        summary=_summary(checked),
        notes=[*settings.notes, *_findings(checked), *_gaps(settings), *_cautions(data)],
        settings=list(settings),
        check=checked if checked.comparisons else None,
        site=_site(settings),
        text=site_text(settings, title),
    )


def _site(settings: Settings) -> Site:
    return site_from(settings.usable(), "the fitted site")


def _summary(checked: Check) -> str:
    comparisons = checked.comparisons
    if not comparisons:
        return "The fit is unchecked: too few days are left to hold back."
    agreeing = sum(each.agrees for each in comparisons)
    text = (
        f"Fitted through {checked.fitted_through} and tried on the days through {checked.through}, "
        f"{agreeing} of {len(comparisons)} figures fall in the range that the fit gives. "
        "About 19 in 20 would, if it were right."
    )
    for each in comparisons:
        if (each.part, each.measure) == (ALL_UNITS, "mean census"):
            text += f" The mean census was {each.real:.1f}, and {each.expected:.1f} in simulation."
    return text


def _findings(checked: Check) -> Iterable[str]:
    """What the main disagreements mean for somebody who uses the site."""
    total = {each.measure: each for each in checked.comparisons if each.part == ALL_UNITS}
    if (each := total.get("admissions a day")) and not each.agrees:
        yield (
            f"Admissions were {each.real:.1f} a day, where the fit has {each.expected.value:.1f}. "
            "It has no trend and no season: to describe today, fit recent days with --since."
        )
    if (each := total.get("deviation of the census")) and each.real > each.expected.high:
        yield (
            "The real census swings more than the simulated, so a simulation of this site will "
            "understate how often it is crowded."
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
        yield f"Fill in the beds, which are not known, of: {', '.join(units)}."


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

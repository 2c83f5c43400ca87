"""The hospital that a study is about: a site file, a log's own site, or a fit of a real log."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from agents.policy import Progress
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.file import read_site, reference_site
from twin.calendar import local_day
from twin.fit.assumptions import assumptions
from twin.state import State
from wardtwin.home import Home
from wardtwin.studies.present import present, with_beds_of


@dataclass(frozen=True)
class StudySubject:
    """A site with the log's state, whose beds count if `logged_beds`, and a default first day."""

    site: Site
    known: State
    logged_beds: bool
    first_day: date

    def starting(self, day: date) -> Site:
        """The site as a simulation from that day needs it."""
        beds = self.known if self.logged_beds else State()
        today = local_day(beds.clock, self.site.zone) if beds.seq else day
        site = with_beds_of(max(day, today), self.site, beds)
        return site.model_copy(update={"start": day})

    def notes(self, of_wards: bool) -> list[str]:
        """How well the twin fitted, and what a result about its wards assumes."""
        assumed = assumptions(self.site) if of_wards else []
        return [self.site.fitted.summary, *assumed] if self.site.fitted else assumed


def study_subject(
    home: Home | None, given: Site | Path | str | None, from_now: bool, progress: Progress
) -> StudySubject:
    """A site that is given stands as written, unless it lacks the rates of a real hospital."""
    known = State()
    if home and (from_now or home.log_path.exists()):
        with home.log() as log:
            known = present(log) if from_now else log.state()
    elif from_now:
        raise BadInput("a study from now needs a log: name its directory")
    site = read_site(Path(given)) if isinstance(given, Path | str) else given
    logged_beds = from_now or site is None
    if home and known.origin == "real" and _lacks_rates(site):
        from wardtwin.studies.fitted import fitted_site  # slow to import

        site = fitted_site(home, site, progress)
    site = site or (known.site if known.seq else reference_site())
    if from_now and site.timezone != known.site.timezone:
        raise BadInput(f"timezone: the log has {known.site.timezone}; give the site file the same")
    first_day = local_day(known.clock, site.zone) if from_now else site.start
    return StudySubject(site, known, logged_beds, first_day)


def _lacks_rates(site: Site | None) -> bool:
    if site is None:
        return True
    return not site.layout.homes and bool(site.wards or not (site.clinic or site.waitlist))

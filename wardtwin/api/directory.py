"""A data directory as the API opens it, and the rule by which `--site` applies to a question."""

from dataclasses import replace
from pathlib import Path

from bus_schemas.site import Site
from bus_schemas.site.file import changed, read_site
from replay.log import EventLog
from twin.state import State
from wardtwin.home import Home

FIXED_BY_THE_LOG = {"name", "timezone", "start"}
GIVEN_WHOLE = ("clinic", "waitlist")


class DataDirectory:
    """A data directory with the settings that were given for it. `Hospital` adds the questions."""

    def __init__(
        self,
        data: Path | str = "wardtwin-data",
        *,
        site: Site | Path | str | None = None,
        timezone: str | None = None,
        country: str | None = None,
    ) -> None:
        self.given_site = read_site(Path(site)) if isinstance(site, Path | str) else site
        self.given_timezone, self.given_country = timezone, country
        if country is not None:
            changed(Site(), {"country": country}, "Hospital")
        if timezone is not None:
            changed(Site(), {"timezone": timezone}, "Hospital")  # refuses an unknown zone now
        self.home = Home(Path(data).expanduser())
        self.home.folder()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.home.path)!r})"

    @property
    def log(self) -> EventLog:
        """A new connection to the event log, for reading. Close it, or use it in `with`.

        Examples
        --------
        >>> with hospital.log as log:
        ...     next(log.events()).type
        'site.configured'
        """
        return self.home.log()


def latest_state(home: Home, site: Site | None = None) -> State:
    """The log's latest state, under the settings of `site` if one is given."""
    with home.log() as log:
        return under_site(log.state(), site)


def under_site(state: State, site: Site | None) -> State:
    """A copy of the state in which what `site` sets holds, and all else is as logged.

    A site file cannot give part of a clinic or a waitlist, so each replaces the log's whole.
    """
    if site is None:
        return state
    given = site.model_dump(exclude=FIXED_BY_THE_LOG, exclude_unset=True, exclude_none=True)
    kept = state.site.model_copy(update={key: None for key in GIVEN_WHOLE if key in given})
    return replace(state, site=changed(kept, given, "--site"))

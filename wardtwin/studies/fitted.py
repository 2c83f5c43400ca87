"""Fitting a data directory's log, and the disposable cache of its last whole fit."""

from contextlib import suppress
from datetime import date
from hashlib import blake2b
from importlib.metadata import version

from agents.policy import Progress, quietly
from bus_schemas.site import Site
from replay.log import EventLog
from replay.log.history import history_of
from twin.fit import fitting
from twin.history.clinic import HISTORY_TYPES
from wardtwin.home import Home

CACHE = "fitted-site.cache"


def fit_site(
    home: Home,
    site: Site | None = None,
    since: date | None = None,
    through: date | None = None,
    progress: Progress = quietly,
) -> fitting.Fit:
    """The fit of the log. What cannot be fitted comes from `site`, or else from the log's own."""
    with home.log() as log:
        state = log.state()
        events, history = log.events(0, state.seq, HISTORY_TYPES), history_of(log, state.seq)
        stamp = _stamp(log, state.seq, site)
        result = fitting.fit(events, state, site, since, through, progress, history)
    if not (since or through):
        with suppress(OSError):  # a reader may have no right to write here
            (home.path / CACHE).write_bytes(stamp + result.site.model_dump_json().encode())
    return result


def fitted_site(home: Home, site: Site | None, progress: Progress) -> Site:
    """The site of `fit_site`, from the cache if the log has not changed since."""
    with home.log() as log, suppress(OSError, ValueError):
        stamp, stored = _stamp(log, log.head, site), (home.path / CACHE).read_bytes()
        if stored.startswith(stamp):
            return Site.model_validate_json(stored.removeprefix(stamp))
    return fit_site(home, site, progress=progress).site


def _stamp(log: EventLog, seq: int, site: Site | None) -> bytes:
    link = log.db.value("SELECT hex(link) FROM events WHERE seq = ?", seq)
    about = f"{version('wardtwin')} {log.id} {link} {site.model_dump_json() if site else ''}"
    return blake2b(about.encode()).hexdigest().encode() + b"\n"

"""Opening a log with its premises, and logging a change to them."""

from collections.abc import Collection

from agents.models import ModelStore
from agents.policy import Progress, quietly
from agents.roster import setups
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import Configured, Mode, Origin
from bus_schemas.site import Site
from bus_schemas.site.file import reference_site
from replay.log.export import FROM_EXPORT
from replay.sequencer import Sequencer
from twin.calendar import instant
from twin.sim.hospital import require_simulable
from twin.sim.opening import opening
from twin.state import Draft, State

DEFAULT_SEED = 1


def require_origin(state: State, origin: Origin) -> None:
    if state.seq and state.origin != origin:
        raise BadInput(
            f"this data directory holds a {state.origin} hospital, and cannot also hold a "
            f"{origin} one: name another with --data"
        )


def configure_simulated(
    sequencer: Sequencer,
    models: ModelStore,
    site: Site | None = None,
    mode: Mode | None = None,
    seed: int | None = None,
    progress: Progress = quietly,
) -> int:
    """Stage a simulation's premises, and return its seed. What is not given stays as logged."""
    state, is_new = sequencer.state, sequencer.state.seq == 0
    require_origin(state, "simulated")
    site = site or (reference_site() if is_new else state.site)
    require_simulable(site)
    if not is_new:
        _require_same_units(state.site, site)
    if is_new or sequencer.log.note("seed") is None:
        if seed is None and not is_new:
            raise BadInput("this log came from an export without its seed: give --seed")
        sequencer.log.set_note("seed", str(DEFAULT_SEED if seed is None else seed))
    logged_seed = int(sequencer.log.note("seed") or DEFAULT_SEED)
    if seed not in (None, logged_seed):
        raise BadInput(
            f"this log was begun with --seed {logged_seed}: keep that, or name another --data"
        )
    mode = mode or ("live" if is_new else state.mode)
    at = instant(site.start, site.zone)
    configure(sequencer, models, site, "simulated", mode, at, progress)
    if is_new:
        sequencer.record(Draft(opening(site, logged_seed), at))
    return logged_seed


def configure(
    sequencer: Sequencer,
    models: ModelStore,
    site: Site,
    origin: Origin,
    mode: Mode,
    begins_at: int,
    progress: Progress = quietly,
) -> None:
    """Stage `site.configured`, unless the log has these premises already."""
    state = sequencer.state
    require_origin(state, origin)
    if origin == "real" and sequencer.log.note(FROM_EXPORT):
        raise BadInput(
            "this log came from an export, which cannot tell a known stay from a new one: "
            "take more data into the original, or into a `log backup` of it"
        )
    is_blank = state.seq == 0 or (origin == "real" and state.clock == 0)
    for key in () if is_blank else ("name", "timezone"):
        _require_same(key, getattr(state.site, key), getattr(site, key))
    agents = setups(site, origin, models, state.agents, progress)
    premises = Configured(site=site, origin=origin, mode=mode, agents=agents)
    if state.seq == 0 or (is_blank and begins_at):
        sequencer.record(Draft(premises, begins_at))
    elif premises.model_dump_json() != state.premises.model_dump_json():
        sequencer.record(Draft(premises, state.clock))


def _require_same_units(logged: Site, site: Site) -> None:
    """Rates, costs and beds may change. What holds patients of the log may not go."""
    _require_same("start", logged.start, site.start)
    _require_kept("wards", logged.wards, site.wards)
    if logged.waitlist:
        _require_same("waitlist.unit", logged.waitlist.unit, site.waitlist and site.waitlist.unit)
        assert site.waitlist
        _require_kept("waitlist.classes", logged.waitlist.classes, site.waitlist.classes)
    if logged.clinic:
        _require_kept(
            "clinic.providers",
            logged.clinic.providers,
            site.clinic.providers if site.clinic else (),
        )
        for key in ("open_days", "session_starts", "slots", "slot_minutes"):
            _require_same(
                f"clinic.{key}", getattr(logged.clinic, key), getattr(site.clinic, key, None)
            )


def _require_same(key: str, logged: object, given: object) -> None:
    if logged != given:
        raise BadInput(
            f"{key}: this log has {logged}, which cannot change; keep it, or name another --data"
        )


def _require_kept(key: str, logged: Collection[str], given: Collection[str]) -> None:
    if gone := [name for name in logged if name not in given]:
        raise BadInput(
            f"{key}: this log has {', '.join(gone)}, which cannot go; "
            "keep it, or name another --data"
        )

"""A regression test for agents, over an exported log."""

from pathlib import Path

from agents.models import Model, ModelStore
from agents.policy import Policy
from bus_schemas.site.agents import Role
from replay.log.export import opened_export
from replay.rerun import Replay, rerun
from replay.rerun.differences import TOLERANCE
from replay.rerun.options import ReplayOptions, Swap
from replay.rerun.report import account


def assert_same_actions(
    export: Path | str,
    *,
    policies: dict[Role, Policy] | None = None,
    models: dict[Role, Path | str] | None = None,
    tolerance: float = TOLERANCE,
) -> Replay:
    """Fail, with the differences, unless the agents still answer as the export records.

    `policies` and `models` (files) take the place of a role's logged ones. An export that was
    written without `--models` needs them in a folder `models` beside it.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    path, policies = Path(export), policies or {}
    read = {role: Model.read(Path(file)) for role, file in (models or {}).items()}
    swaps = {role: Swap(policies.get(role), read.get(role)) for role in {*policies, *read}}
    with opened_export(path, ModelStore(path.parent / "models")) as (log, store):
        found = rerun(log, store, ReplayOptions(swaps, tolerance=tolerance))
    if found.changes or not any(count.same for count in found.agents.values()):
        raise AssertionError(f"{path} does not replay:\n{account(found)}")
    return found

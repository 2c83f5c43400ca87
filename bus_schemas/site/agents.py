"""The `[agents]` section."""

from typing import Literal, get_args

from bus_schemas.site.base import Name, Section

Role = Literal["admitter", "delay", "planner"]
ROLES: tuple[Role, ...] = get_args(Role)


class Agents(Section):
    """The policy of each agent: its name, `default`, or `off` to leave the unit to its staff."""

    admitter: Name = "default"
    delay: Name = "default"
    planner: Name = "default"

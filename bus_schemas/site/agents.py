"""The `[agents]` section."""

from typing import Final, Literal, get_args

from bus_schemas.site.base import Name, Section

Role = Literal["admitter", "delay", "planner"]
ROLES: tuple[Role, ...] = get_args(Role)
CHALLENGER: Final = "challenger"  # the one sender of every role's challenger
Player = Literal[Role, "challenger"]


class Agents(Section):
    """The policy of each agent: its name, `default`, or `off` to leave the unit to its staff.

    `challengers` names, by role, a second policy whose answers are logged and never carried out.
    """

    admitter: Name = "default"
    delay: Name = "default"
    planner: Name = "default"
    challengers: dict[Role, Name] = {}

"""The `[intake]` section: how to read this hospital's data."""

from bus_schemas.site.base import Name, Section


class Intake(Section):
    default_unit: Name = "hospital"  # of a stay that names none

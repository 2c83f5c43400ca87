"""Loading DataFrames and files as one import."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from bus_schemas.errors import BadInput
from bus_schemas.messages.intake import ImportKind
from bus_schemas.site import Site
from bus_schemas.site.file import changed
from bus_schemas.site.reading import DateOrder, TableFormat
from wardtwin.api.arguments import When, as_day, as_moment
from wardtwin.api.directory import DataDirectory
from wardtwin.intake.importing import Files, Summary, import_extract
from wardtwin.intake.readers.kinds import KINDS
from wardtwin.intake.readers.source import Frame

if TYPE_CHECKING:
    import pandas as pd

GivenTable: TypeAlias = "pd.DataFrame | PathLike[str] | str"


def load(
    self: DataDirectory,
    *,
    as_of: When | None = None,
    since: When | None = None,
    date_order: DateOrder | None = None,
    reading: Mapping[str, Mapping[str, Any]] | None = None,
    skip_bad_rows: bool = False,
    dry_run: bool = False,
    **tables: "GivenTable | Sequence[GivenTable]",
) -> Summary:
    """Load history as one import, all or nothing. A twin may be running.

    A DataFrame is checked as a file is, and an error calls its first row line 2. A named index
    counts as a column. Read ids as text (`dtype=str`), or pandas turns 007 into 7, another id.

    Parameters
    ----------
    tables
        By kind, a DataFrame, a path or a list of them. The kinds are those of `wardtwin import`,
        such as `stays`, `transfers`, `waitlist`, `appointments`, `census` and `capacity`.
    as_of
        When the extract was taken. A date means its end; `datetime` and `Timestamp` are times.
    since
        From this day on, the extract has everybody who was in a bed.
    date_order
        How to read a date like 03/04/2024: "dmy", "mdy" or "ymd". It is never guessed.
    reading
        By kind, what the site file's `[reading]` section can say, such as
        `{"stays": {"columns": {"admitted": "DOA"}, "sheet": "2024"}}`.
    skip_bad_rows
        Leave out bad rows and take the rest. By default one bad row refuses the import.
    dry_run
        Say what would change, and change nothing.

    Returns
    -------
    Summary
        What was read and what became of it, as `wardtwin import --json` gives it.

    Examples
    --------
    >>> import pandas as pd, wardtwin
    >>> stays = pd.DataFrame(
    ...     {"id": ["007", "7"], "admitted": "2025-03-03", "discharged": ["2025-03-05", None]}
    ... )
    >>> wardtwin.Hospital("small").load(stays=stays, as_of="2025-03-06").new
    2
    """
    kinds: dict[str, ImportKind] = {str(kind): kind for kind in KINDS if kind != "bed list"}
    given = {name: table for name, table in tables.items() if table is not None}
    if not given or given.keys() - kinds:
        unknown = "".join(f"'{name}' is no kind of table; " for name in given.keys() - kinds)
        raise BadInput(f"{unknown}give one or more of {', '.join(kinds)}, as in load(stays=...)")
    formats = changed(Site(), {"reading": reading or {}}, "load").reading
    first, taken = as_day(since, "since"), as_moment(as_of, "as_of")
    files = {
        kinds[name]: Files(
            _sources(name, table),
            self.given_site,
            self.given_timezone,
            _with_order(getattr(formats, name, None), date_order),
            skip_bad_rows,
            first,
            taken,
            self.given_country,
        )
        for name, table in given.items()
    }
    return import_extract(self.home, files, dry_run=dry_run)


def _sources(kind: str, given: object) -> list[Path | Frame]:
    import pandas as pd

    several = list(given) if isinstance(given, list | tuple) else [given]
    sources: list[Path | Frame] = []
    for number, each in enumerate(several, 1):
        if isinstance(each, pd.DataFrame):
            sources.append(Frame(f"{kind} DataFrame" + f" {number}" * (len(several) > 1), each))
        elif isinstance(each, str | PathLike):
            sources.append(Path(each).expanduser())
        else:
            raise BadInput(f"{kind}: give a pandas DataFrame or a path, not {type(each).__name__}")
    if not sources:
        raise BadInput(f"{kind}: the list is empty")
    return sources


def _with_order(form: object, date_order: DateOrder | None) -> TableFormat:
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise BadInput('date_order is "dmy", "mdy" or "ymd"')
    form = form if isinstance(form, TableFormat) else TableFormat()
    return form.model_copy(update={"date_order": form.date_order or date_order})

"""A fitted site as TOML, with a comment on every number."""

from collections.abc import Callable, Iterator
from textwrap import wrap
from typing import Any

import tomlkit

from twin.fit.settings import FittedSetting, Key, Settings
from twin.fit.site import MODEL_TABLES
from twin.model.holidays import WEEKDAYS

WIDTH = 96
_LEGEND = """\
#   fitted   estimated from the data, with its 95% interval
#   assumed  not from the data: as in your site file, or a default
#   missing  neither; a table that needs it is commented out until you fill it in
# Lists by weekday start with Monday, and lists by hour with 00:00."""


def site_text(settings: Settings, title: str) -> str:
    tables: dict[Key, list[FittedSetting]] = {}
    for setting in sorted(settings, key=_order(settings)):
        tables.setdefault(setting.key[:-1], []).append(setting)
    lines = [f"# {title}", _LEGEND]
    for table, rows in tables.items():
        off = "" if settings.is_usable(table) else "# "
        lines += ["", f"{off}[{dotted(table)}]"] if table else [""]
        for setting in rows:
            lines += _lines(setting, "" if settings.is_usable(setting.key) else "# ")
    return "\n".join(lines) + "\n"


def dotted(key: Key) -> str:
    return ".".join(tomlkit.key(part).as_string() for part in key)


def written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dotted((k,))} = {written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple) and any(isinstance(each, dict) for each in value):
        return "[" + ", ".join(map(written, value)) + "]"
    return str(tomlkit.item(value).as_string())


def intervals_text(setting: FittedSetting) -> str:
    spans = [f"{each.low:.4g} to {each.high:.4g}" for each in setting.intervals]
    if isinstance(setting.value, list):
        return ", ".join(f"{day} {span}" for day, span in zip(WEEKDAYS, spans, strict=False))
    return "".join(f"mean {span}" if isinstance(setting.value, dict) else span for span in spans)


def _order(settings: Settings) -> Callable[[FittedSetting], list[int]]:
    """Tables stay in the order of their first line, each followed by those within it."""
    places: dict[Key, int] = {}
    for setting in settings:
        for depth in range(len(setting.key)):
            places.setdefault(setting.key[:depth], len(places))
    return lambda setting: [places[setting.key[:depth]] for depth in range(len(setting.key))]


def _lines(setting: FittedSetting, off: str) -> Iterator[str]:
    value = "?" if setting.basis == "missing" else written(setting.value)
    line = f"{off}{dotted(setting.key[-1:])} = {value}"
    remark = "; ".join(filter(None, (intervals_text(setting), setting.note)))
    mark = f"{setting.basis}: {remark}" if remark else setting.basis
    if setting.key[0] not in MODEL_TABLES:
        yield line
    elif len(line) + len(mark) < WIDTH or not remark:
        yield f"{line}  # {mark}"
    else:
        yield from wrap(mark, WIDTH, initial_indent="# ", subsequent_indent="#   ")
        yield line

"""Reading a site file, with errors that name the key and the fix."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bus_schemas.errors import BadInput
from bus_schemas.site import Site

MAX_BYTES = 500_000  # the settings travel in one message
BUILT_IN = {
    "reference": [f"reference/{part}" for part in ("site", "clinic", "waitlist", "wards")],
    "general": ["general"],
}
MAX_KEY_PARTS = 20  # the memory that tomllib takes grows with the square of this
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(f"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}")


def built_in_text(name: str = "reference") -> str:
    """The site file of a built-in hospital."""
    if name not in BUILT_IN:
        raise BadInput(f"'{name}' is not a built-in hospital: use {' or '.join(BUILT_IN)}")
    parts = (files(__package__) / f"{part}.toml" for part in BUILT_IN[name])
    return "\n".join(part.read_text(encoding="utf-8") for part in parts)


@cache
def built_in_site(name: str) -> Site:
    return _extended(tomllib.loads(built_in_text(name)), f"the {name} hospital")


def reference_site() -> Site:
    return built_in_site("reference")


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    """A user's TOML. Raises `BadInput` past a limit of nesting, and `ValueError` if it is bad."""
    if _LONG_KEY.search(text):
        raise BadInput(f"{origin}: a key may have at most {MAX_KEY_PARTS} parts between dots")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise BadInput(f"{origin} is not TOML that can be read: it is nested too deeply") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is larger than {MAX_BYTES:,} bytes, the limit of a site file")
        return parse_toml(path.read_text(encoding="utf-8-sig"), str(path))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise BadInput(f"{path} is not TOML in UTF-8: {error}") from None


def read_site(path: Path) -> Site:
    """Read a site file, or the built-in hospital of that name if there is no such file."""
    if str(path) in BUILT_IN and not path.is_file():
        return built_in_site(str(path))
    return _extended(read_toml(path), str(path))


def _extended(settings: dict[str, Any], origin: str) -> Site:
    """With `extends`, the settings hold only what differs from a built-in hospital."""
    base = settings.pop("extends", None)
    if base is None:
        return site_from(settings, origin)
    if base not in list(BUILT_IN):
        raise BadInput(f'{origin}: extends: the sites to extend are "reference" and "general"')
    return changed(built_in_site(base), settings, origin)


def changed(site: Site, changes: Mapping[str, Any], origin: str = "the changes") -> Site:
    """The site with some settings replaced.

    Tables merge key by key, `false` drops a table, and a table that names a `shape` is replaced
    whole, since each shape of distribution has its own keys.
    """
    return site_from(_merged(site.model_dump(exclude_none=True), changes), origin)


def site_from(settings: Mapping[str, Any], origin: str) -> Site:
    try:
        return Site.model_validate(settings)
    except ValidationError as error:
        faults = dict.fromkeys(_explain(fault) for fault in error.errors())
        raise BadInput(f"{origin}: " + "\n  ".join(list(faults)[:20])) from None


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        is_table = isinstance(merged.get(key), dict)
        if is_table and value is False:
            del merged[key]
        elif is_table and isinstance(value, dict) and "shape" not in value:
            merged[key] = _merged(merged[key], value)
        else:
            merged[key] = value
    return merged


def _explain(fault: ErrorDetails) -> str:
    # pydantic also puts the member of a union that it tried into the location.
    path = [str(part) for part in fault["loc"] if not _is_union_member(str(part))]
    key = ".".join(path) or "site"
    if fault["type"] == "missing":
        return f"{key}: is missing; add it"
    if not path and fault["type"] == "value_error":  # a check across tables names its own key
        return fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "tuple_type":
        return f"{key}: is a list, so write it in square brackets"
    if fault["type"] == "less_than_equal" and fault["ctx"]["le"] == 1:
        return f"{key}: is a share, so at most 1: write 85% as 0.85"
    if fault["type"] != "extra_forbidden":
        return f"{key}: {fault['msg'].removeprefix('Value error, ')}"
    known = _keys_at(path[:-1])
    close = get_close_matches(path[-1].lower(), known, n=1)
    fix = f"did you mean '{close[0]}'?" if close else f"the keys here are {', '.join(known)}"
    return f"{key}: is not a setting; {fix}"


def _is_union_member(part: str) -> bool:
    return part.startswith(("constrained-", "function-", "literal["))


def _keys_at(path: list[str]) -> list[str]:
    section: type[BaseModel] = Site
    parts = iter(path)
    for part in parts:
        annotation = section.model_fields[part].annotation if part in section.model_fields else None
        if getattr(annotation, "__origin__", None) in (dict, tuple, list):
            next(parts, None)  # a name of the user's own, or a position
        section = next(_sections_in(annotation), section)
    return [field.alias or name for name, field in section.model_fields.items()]


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _sections_in(inner)

"""How a fact is stored: under its kind's stored name, with each value under its field's name.

Values that equal their defaults are left out, so a field's name and its default are both part of
the format. The subject is stored apart.
"""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=type[tuple[Any, ...]])

KINDS: dict[str, Any] = {}  # each kind of fact by its stored name
_NAMES: dict[type, str] = {}
_DEFAULTS: dict[type, tuple[tuple[int, str, object], ...]] = {}
_REQUIRED = object()


def stored_as(name: str) -> Callable[[F], F]:
    """Give a kind of fact, which is a `NamedTuple`, the name that it keeps in every log."""

    def register(kind: Any) -> Any:
        KINDS[name], _NAMES[kind] = kind, name
        _DEFAULTS[kind] = tuple(
            (index, field, kind._field_defaults.get(field, _REQUIRED))
            for index, field in enumerate(kind._fields)
            if index
        )
        return kind

    return register


def stored_name(kind: type) -> str:
    return _NAMES[kind]


def stored_values(fact: tuple[Any, ...]) -> dict[str, Any]:
    """The fact's values by field, less its subject and its defaults."""
    return {name: fact[i] for i, name, default in _DEFAULTS[type(fact)] if fact[i] != default}


def fact_from(name: str, subject: str, values: dict[str, Any]) -> Any:
    """The fact that was stored. Raises `KeyError` or `TypeError` if it fits no kind."""
    if list in map(type, values.values()):
        values = {field: _as_tuples(value) for field, value in values.items()}
    return KINDS[name](subject, **values)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if type(value) is list else value

"""Scenarios: small changes to a site, from a file, a `key=value` setting or a mapping."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.file import changed, parse_toml, read_toml
from bus_schemas.site.layout import WAYS_IN
from bus_schemas.site.wards import PatientHome

MAX_SWEEP = 200  # scenarios that one may expand to
Key = tuple[str, ...]

# Tables of names that the user chose. Validation would take a slip here for a new pool or ward.
_NAMED = {
    ("wards",),
    ("groups",),
    ("waitlist", "pools"),
    ("waitlist", "classes"),
    ("clinic", "providers"),
}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_RELATIVE = re.compile(rf"([+-]{_NUMBER})\s*(%?)")
_RANGE = re.compile(rf"(-?{_NUMBER})\.\.(-?{_NUMBER})(?::({_NUMBER}))?")


@dataclass(frozen=True)
class Scenario:
    """Settings to replace, by their path in the site file.

    A value may be relative (`"+2"`, `"-10%"`) or a range to sweep (`"4..8"`, `"0.1..0.5:0.1"`),
    and `*` in a path stands for every name there.
    """

    name: str
    changes: Mapping[Key, Any]

    @staticmethod
    def of(name: str, changes: Mapping[str, Any]) -> "Scenario":
        """From nested tables, dotted keys, or both."""
        dotted = {_key(key, name): value for key, value in changes.items()}
        return Scenario(name, dict(leaf for item in dotted.items() for leaf in _leaves(*item)))

    @staticmethod
    def read(path: Path) -> "Scenario":
        """From a TOML file, which gives it its name."""
        return Scenario(path.stem, dict(_leaves((), read_toml(path))))

    @staticmethod
    def from_settings(settings: Sequence[str]) -> "Scenario":
        """From `key=value` texts. A value is TOML, or else plain text."""
        changes = {}
        for setting in settings:
            key, equals, text = (part.strip() for part in setting.partition("="))
            if not (key and equals and text):
                raise BadInput(f"--set takes key=value, not '{setting}'")
            try:
                value = (
                    text if _RELATIVE.fullmatch(text) else parse_toml(f"v = {text}", "--set")["v"]
                )
            except ValueError:
                value = text
            changes[key] = value
        swept = [key for key, value in changes.items() if _RANGE.fullmatch(str(value))]
        name = ", ".join(s for s in settings if s.partition("=")[0].strip() not in swept)
        return Scenario.of(name, changes)

    def swept(self) -> list["Scenario"]:
        """One scenario for each combination of the values of its ranges."""
        ranges = {
            key: _values(key, match)
            for key, value in self.changes.items()
            if isinstance(value, str) and (match := _RANGE.fullmatch(value))
        }
        if prod(map(len, ranges.values())) > MAX_SWEEP:
            raise BadInput(f"the ranges make more than {MAX_SWEEP} scenarios: narrow them")
        scenarios = []
        for values in product(*ranges.values()):
            chosen = dict(zip(ranges, values, strict=True))
            labels = [f"{'.'.join(key)}={value}" for key, value in chosen.items()]
            name = ", ".join(filter(None, [self.name, *labels]))
            scenarios.append(Scenario(name, {**self.changes, **chosen}))
        return scenarios

    def applied_to(self, site: Site) -> Site:
        """The site under this scenario. A misspelt key is an error that suggests the right one."""
        settings = site.model_dump(exclude_none=True)
        changes: dict[str, Any] = {}
        for pattern, value in self.changes.items():
            for key, current in self._keys(pattern, value, site, settings):
                table = changes
                for part in key[:-1]:
                    table = table.setdefault(part, {})
                    if not isinstance(table, dict):
                        raise BadInput(f"{self.name}: {'.'.join(key)}: {part} is also set whole")
                if current is None and _RELATIVE.fullmatch(str(value)):
                    table[key[-1]] = 1
                    changed(site, changes, self.name)  # a misspelt key is the likelier cause
                table[key[-1]] = _resolved(key, value, current)
        return changed(site, changes, self.name)

    def _keys(
        self, pattern: Key, value: Any, site: Site, settings: Mapping[str, Any]
    ) -> list[tuple[Key, Any]]:
        """The keys that a change applies to. A `*` passes over what has nothing to change."""
        matches, name = list(_matches(pattern, settings)), f"{self.name}: {'.'.join(pattern)}"
        is_relative = bool(_RELATIVE.fullmatch(str(value)))
        if pattern[0] == "wards" and pattern[2:] and pattern[2] in PatientHome.model_fields:
            ward = site.wards.get(pattern[1])
            if pattern[1] == "*":  # a specialty's patients are every ward's
                matches += _matches(("groups", *pattern[1:]), settings)
            elif ward and not ward.has_patients and (is_relative or pattern[2] not in WAYS_IN):
                group = site.layout.group_of(pattern[1])
                fix = f"change groups.{group}" if group else "change their groups, or use [change]"
                raise BadInput(f"{name}: this ward's patients belong to a specialty; {fix}")
        if "*" in pattern:
            matches = [
                (key, current)
                for key, current in matches
                if current is not None or (not is_relative and _has_table(key, settings))
            ]
        if not matches:
            raise BadInput(f"{name}: the * matches nothing that has this setting")
        return matches


def _key(dotted: str, origin: str) -> Key:
    try:
        ((key, _),) = _leaves(
            (), parse_toml(re.sub(r"(?<![^.])\*", '"*"', dotted) + " = 0", origin)
        )
    except ValueError:
        raise BadInput(f"{origin}: '{dotted}' is not a key: quote a name with spaces") from None
    return key


def _leaves(key: Key, value: Any) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, Mapping) and (value or not key):
        for part, inner in value.items():
            yield from _leaves((*key, part), inner)
    else:
        yield key, value


def _values(key: Key, match: re.Match[str]) -> list[float]:
    first, last, step = (float(text or 1) for text in match.groups())
    if last < first or step == 0:
        raise BadInput(f"{'.'.join(key)}: write a range as LOW..HIGH or LOW..HIGH:STEP")
    count = min(int((last - first) / step + 1e-9), MAX_SWEEP) + 1
    values = [round(first + index * step, 9) for index in range(count)]
    return [int(value) for value in values] if all(v.is_integer() for v in values) else values


def _matches(pattern: Key, settings: Any, found: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each key that a pattern stands for, with its present value, or `None`."""
    if not pattern:
        yield found, settings
        return
    table = settings if isinstance(settings, dict) else {}
    if found in _NAMED and pattern[0] not in (*table, "*"):
        # `ward_2` beside `ward_1` is a new name; one that differs in its other letters is a slip.
        rivals = [name for name in table if name[:-1] != pattern[0][:-1]]
        if close := get_close_matches(pattern[0], rivals, 1, cutoff=0.8):
            raise BadInput(f"{'.'.join((*found, pattern[0]))}: did you mean '{close[0]}'?")
    for part in table if pattern[0] == "*" else pattern[:1]:
        yield from _matches(pattern[1:], table.get(part), (*found, part))


def _has_table(key: Key, settings: Any) -> bool:
    """Whether the table is there in which a key would lie."""
    for part in key[:-1]:
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings is not None


def _resolved(key: Key, value: Any, current: Any) -> Any:
    if key == ("change", "close") and isinstance(value, str):
        return [value]
    match = _RELATIVE.fullmatch(value) if isinstance(value, str) else None
    if match is None:
        return value
    if isinstance(current, tuple):
        return [_resolved(key, value, each) for each in current]
    if isinstance(current, bool) or not isinstance(current, int | float):
        raise BadInput(f"{'.'.join(key)}: it has no number to change by {value}; give a value")
    if match[2] and key == ("change", "stay_days"):
        raise BadInput(f"change.stay_days: give days, such as -0.5, and not {value}")
    amount = float(match[1])
    result = current * (1 + amount / 100) if match[2] else current + amount
    return round(result) if isinstance(current, int) else result

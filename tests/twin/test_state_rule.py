"""State changes only by `State.apply`: nothing outside `twin/state` assigns to a part of it."""

import ast
import re

import pytest

from tests.support.rig import ROOT

PACKAGES = ("agents", "replay", "twin", "wardtwin")
CHANGING = {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}


def is_part_of(node, states):
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
        if getattr(node, "id", None) in states or getattr(node, "attr", None) in states:
            return True
    return False


def changes(source):
    """The lines that assign to or delete a part of a state, or call what changes a container."""
    states = {"state", "_state", *re.findall(r"(\w+): State\b", source)}
    for node in ast.walk(ast.parse(source)):
        is_written = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        is_changed = getattr(node, "attr", None) in CHANGING
        if (is_written and is_part_of(node, states)) or (
            is_changed and is_part_of(node.value, states)
        ):
            yield node.lineno


@pytest.mark.parametrize(
    ("line", "breaks"),
    [
        ("state.site = site", True),
        ("self._state.wards.stays[name] = stay", True),
        ("sequencer.state.clinic, x = 1, 2", True),
        ("state.clock += 1", True),
        ("def f(now: State): now.clock = 1", True),
        ("del state.census.days[day]", True),
        ("state.questions.open.clear()", True),
        ("self._state = replace(state, site=site)", False),
        ("beds[state.site.name] = 1", False),
    ],
)
def test_the_check_sees_each_way_of_changing_a_state(line, breaks):
    assert bool(list(changes(line))) == breaks


def test_only_the_fold_changes_a_state():
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for package in PACKAGES
        for path in sorted((ROOT / package).rglob("*.py"))
        if not path.is_relative_to(ROOT / "twin" / "state")
        for line in changes(path.read_text(encoding="utf-8"))
    ]
    assert not found, "log an event, or make a new value with dataclasses.replace"

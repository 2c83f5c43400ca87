"""A replay's findings in words."""

import json
from collections import Counter
from collections.abc import Iterator

from replay.rerun import Change, Replay

LISTED_CHANGES = 20
LISTED_FIELDS = 3


def account(found: Replay) -> str:
    """What the command prints, and what a failed regression test shows."""
    return "\n".join(_lines(found))


def _lines(found: Replay) -> Iterator[str]:
    for player, count in sorted(found.agents.items()):
        lapsed = f", {count.lapsed:,} not answered in time" if count.lapsed else ""
        minor = f" ({count.reasons_only:,} only in their reasons)" if count.reasons_only else ""
        yield f"{player:<11}{count.same:,} the same, {count.changed:,} changed{minor}{lapsed}"
    renewed = Counter((each.agent, each.releases) for each in found.changes if each.releases)
    for (player, releases), changed in sorted(renewed.items()):
        which = "a newer" if releases.replayed > releases.recorded else "an older"
        yield (
            f"{changed:,} of the {player}'s changes come from {which} release of its policy "
            f"{releases.policy}: the log has release {releases.recorded}, "
            f"and this wardtwin has {releases.replayed}."
        )
    for each in found.inexact:
        yield (
            f"Events {each.first_seq:,} to {each.last_seq:,} ({each.since} to {each.through}) "
            "are no longer exact, because patients were pruned or erased."
        )
    for each in found.planner_inexact:
        yield (
            f"Nor are the planner's answers from {each.since} to {each.through}, since its "
            "forecast had learnt from those patients."
        )
    for each in found.delay_inexact:
        yield (
            f"Nor are the delay predictor's from {each.since} to {each.through}, since it had "
            "learnt the list's pace from those patients."
        )
    if found.skipped:
        yield f"The {found.skipped:,} questions among them were skipped."
    if not found.changes:
        compared = any(count.same for count in found.agents.values())
        yield "Every action is the same." if compared else "There was no action to compare."
        return
    first = found.changes[0]
    yield f"\nFirst difference: the {first.agent}'s answer to {_question(first)}"
    yield from (f"  {field}" for field in _fields(first, LISTED_CHANGES))
    yield "The state behind it:"
    for name, value in (found.state_at_first_change or {}).items():
        yield f"  {name}: {_text(value)}"
    yield "\nChanged actions (recorded -> replayed), changed decisions first:"
    for change in sorted(found.changes, key=lambda each: each.reasons_only)[:LISTED_CHANGES]:
        yield f"  {_question(change)}  {'; '.join(_fields(change, LISTED_FIELDS))}"
    if len(found.changes) > LISTED_CHANGES:
        yield f"  and {len(found.changes) - LISTED_CHANGES:,} more, which --json lists"
    if not found.scorecard:
        return
    moved = {name: pair for name, pair in found.scorecard.items() if pair[0] != pair[1]}
    yield "\nScorecard (recorded -> replayed):" + ("" if moved else " no figure changes")
    for name, pair in moved.items():
        before, after = ("none" if value is None else f"{value:,.4g}" for value in pair)
        yield f"  {name}: {before} -> {after}"
    if unknown := [name for name, pair in found.scorecard.items() if pair == (None, None)]:
        yield f"  Too little evidence for {'; '.join(unknown)}."


def _question(change: Change) -> str:
    return f"event {change.seq}, {change.question} at {change.time:%Y-%m-%d %H:%M}"


def _fields(change: Change, limit: int) -> Iterator[str]:
    for each in change.differences[:limit]:
        yield f"{each.field}: {_text(each.recorded)} -> {_text(each.replayed)}"
    if len(change.differences) > limit:
        yield f"and {len(change.differences) - limit} more fields"


def _text(value: object) -> str:
    if value is None:
        return "none"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}..."

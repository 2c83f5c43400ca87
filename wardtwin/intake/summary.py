"""What an import or a reconciliation did, in words."""

from collections.abc import Iterator

from bus_schemas.messages.wards import WHY_INCOMPLETE
from wardtwin.intake.importing import Summary
from wardtwin.intake.readers.kinds import KINDS
from wardtwin.intake.result import ImportResult

MAX_WORDS_SHOWN = 20
_REMEDIES = {
    "filling": " (--since says that it has everybody)",
    "after": " (--as-of says when it was taken)",
    "discharges": " (export them too, with the discharge empty)",
    "gap": " (import the missing messages or a table, or give `reconcile` a bed list)",
    "unseen": " (export everybody who was in a bed since, or give `reconcile` a bed list)",
}


def summary_lines(summary: Summary) -> Iterator[str]:
    things = {KINDS[part.kind].thing for part in summary.parts}
    thing = things.pop() if len(things) == 1 else "record"
    yield from summary.notes
    if summary.kind != "bed list":
        yield from _place_lines(summary)
    for part in summary.parts:
        of_kind = f" of {part.kind}" if len(summary.parts) > 1 else ""
        yield f"Read {_count(part.read, KINDS[part.kind].row)}{of_kind}."
        yield from (f"  {count:,} left out: {cause}" for cause, count in part.unread.items())
    if summary.as_of:
        found = ", ".join(f"{count:,} {what}" for what, count in summary.found.items())
        yield f"As of {summary.as_of:%Y-%m-%d %H:%M}: {found}."
    else:
        total = summary.new + summary.changed + summary.known
        yield (
            f"{_count(total, thing)}: {summary.new:,} new, {summary.changed:,} updated, "
            f"{summary.known:,} known already."
        )
    yield from (f"  {count:,} left out: {cause}" for cause, count in summary.left_out.items())
    if summary.bed_list:
        yield f"Nobody has left, so this is taken as everybody in a bed on {summary.since}."
    elif summary.since:
        yield f"It covers {summary.since} to {summary.through}."
    if summary.complete_days is not None:
        yield f"The census is complete on {_count(summary.complete_days, 'day')}."
    for why, days in summary.incomplete_days.items():
        yield f"  {days:,} not complete: {WHY_INCOMPLETE[why]}{_REMEDIES.get(why, '')}"
    if summary.withdrawn:
        yield f"Withdrew {_count(summary.withdrawn, 'stay')} that the hospital no longer lists."
    yield from outcome_lines(summary)
    if summary.starter_file:
        yield f"Wrote {summary.starter_file}, where you can map, group or exclude what it met."
    if summary.dry_run:
        yield "This was a dry run: nothing was changed."
    elif summary.number:
        yield f"This is import {summary.number}; `wardtwin import undo` takes it back."
    else:
        yield "It brought nothing new."


def _place_lines(summary: Summary) -> Iterator[str]:
    if summary.is_first:
        yield f"Times without an offset are read in the time zone {summary.timezone}." + (
            " That is the default: if it is wrong, undo this import and give --timezone."
            * (summary.timezone == "UTC")
        )
    if summary.country:
        yield f"Public holidays are those of {summary.country} (--country sets another)."
    elif summary.is_first:
        yield "No public holidays are known, since the zone has no country: give --country."


def outcome_lines(outcome: ImportResult) -> Iterator[str]:
    yield from outcome.remarks
    if outcome.restated_days:
        yield f"The census of {_count(outcome.restated_days, 'past day')} was restated."
    if outcome.overlaps:
        yield (
            f"{_count(outcome.overlaps, 'overlap')} between stays of one patient, who is counted "
            "once, in the later stay's bed."
        )
    if outcome.too_long:
        yield (
            f"Implausibly long, and kept out of fits: {_count(outcome.too_long, 'open stay')}. "
            "Check with `wardtwin reconcile`."
        )
    for kind in dict.fromkeys(kind for kind, _ in outcome.new_words):
        words = [word for each, word in outcome.new_words if each == kind]
        more = ", ..." if len(words) > MAX_WORDS_SHOWN else ""
        yield f"New {kind}, not yet in intake.{kind}: {', '.join(words[:MAX_WORDS_SHOWN])}{more}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""What an import's summary says of its period: which days are complete, and why others are not."""

from collections.abc import Sequence

from wardtwin.intake.census.nights import judged_days
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.result import ImportResult
from wardtwin.intake.transaction import Transaction


def describe_period(
    outcome: ImportResult, transaction: Transaction, parts: Sequence[ImportPart]
) -> None:
    """Add the days that the parts cover to the outcome, or the reason why they cover none."""
    lead = next((part for part in parts if part.extent.since), parts[0]).extent
    outcome.since, outcome.through, outcome.bed_list = lead.since, lead.through, lead.is_bed_list
    if len(lead.spans) > 1:
        outcome.remarks.append("Some days in that period have no message, and are incomplete.")
    if lead.spans and not lead.since and parts[0].kind in ("stays", "transfers"):
        why = f"it seems to end during {transaction.day(lead.known_at)} (--as-of says when)"
        if lead.spans[0].days_short:
            why = "it lacks those still in a bed (export them too, with the discharge empty)"
        outcome.remarks.append(f"None of its own days is complete yet, since {why}.")


def judge_days(
    outcome: ImportResult, transaction: Transaction, parts: Sequence[ImportPart]
) -> None:
    """Add how the parts' days were judged to the outcome, once they are logged."""
    spans = [span for part in parts for span in part.extent.spans]
    if not spans:
        return
    last = transaction.day(max(span.until for span in spans) - 1)
    if outcome.since and outcome.through:
        complete, incomplete = judged_days(transaction.db, min(s.since for s in spans), last)
        outcome.complete_days, outcome.incomplete_days = complete, dict(incomplete)
    if lost := [night for night in transaction.unseen_from() if night <= last]:
        outcome.remarks.append(
            f"{len(lost):,} who count as in a bed may have left, the first on {lost[0]}: no table "
            "since has listed them, or would have had their discharge. Export everybody who was in "
            f"a bed from {lost[0]} on, in every ward, or give `wardtwin reconcile` a bed list."
        )

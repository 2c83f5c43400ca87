"""Judging a nightly table of discharges by the hospital's past stays, and not by its own few."""

from datetime import timedelta

from twin.calendar import ONE_DAY
from wardtwin.intake.census.drain import bounded, days_to_drain
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.timelines.lengths import PastStays
from wardtwin.intake.transaction import Transaction
from wardtwin.intake.vanished import visits_in

LEAST_STAYS = 30  # in the log, to tell how long the beds take to drain


def with_usual_drain(transaction: Transaction, part: ImportPart) -> ImportPart:
    """The part, with as many last days short as the log's stays suggest, if it lists discharges.

    It does if all its stays have ended, on fewer days than they began, and it reaches the latest
    data. Those who are in a bed at its end are then still to come.
    """
    past, spans = PastStays(transaction.db).lengths, transaction.spans
    if part.kind not in ("stays", "transfers") or not spans or sum(past.values()) < LEAST_STAYS:
        return part
    visits, span, day = visits_in(part.facts).values(), part.extent.spans[0], transaction.day
    began, ended = [e.began for e in visits], [e.ended for e in visits if e.ended is not None]
    if len(ended) < len(began) or span.until < max(each.until for each in spans):
        return part
    if not span.days_short and day(max(ended)) - day(min(ended)) > day(max(began)) - day(
        min(began)
    ):
        return part
    last = day(part.extent.as_of) - ONE_DAY if part.extent.as_of else day(max(ended))
    short = max(span.days_short, days_to_drain(bounded(past)))
    span = span.model_copy(update={"through": last - timedelta(short), "days_short": short})
    since, through = (span.since, span.through) if span.since <= span.through else (None, None)
    extent = part.extent.model_copy(update={"spans": [span], "since": since, "through": through})
    return part.model_copy(update={"extent": extent})

"""What a table of stays in which nobody has left says about the stays that it lacks."""

from collections.abc import Iterator, Sequence

from bus_schemas.messages.facts import Absence, Sighting, Stay
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.reconciling import LEAST_SHARE_OF_UNIT, is_cut_off
from wardtwin.intake.transaction import Transaction
from wardtwin.intake.vanished import EarlierTables


def differences(
    transaction: Transaction, part: ImportPart, remarks: list[str]
) -> list[Absence | Sighting]:
    """A guessed end for each open stay that a bed list lacks, and the return of any that it has.

    Only stays of its own units that earlier tables brought can end, halfway between the last
    table and this one. If the list looks cut off, none does. `remarks` gets a line either way.
    """
    if part.kind != "stays" or not part.extent.is_bed_list:
        return []
    earlier, at = EarlierTables(transaction, part), part.extent.known_at
    if not 0 < earlier.known_until < at:
        return []
    rows: list[Stay] = part.facts
    in_bed, unit = transaction.sequencer.state.wards.stays, transaction.words.unit
    listed = {row.visit for row in rows}
    lacked = earlier.open_stays(listed)
    new = [row for row in rows if row.visit not in in_bed]
    counts = [
        (
            sum(unit(row.location) == name for row in rows),
            sum(each == name for each in lacked.values())
            - sum(unit(row.location) == name for row in new),
        )
        for name in set(lacked.values())
    ]
    is_doubtful = (
        len(new) == len(rows)  # it may have only the day's admissions
        or is_cut_off(len(rows), len(lacked) - len(new))
        or any(is_cut_off(*each, LEAST_SHARE_OF_UNIT) for each in counts)
        or "" in part.passed_over
    )
    back = list(_returned(earlier, new))
    if not lacked:
        return [*back]
    line = f"The list lacks {len(lacked):,} who were in a bed. "
    if is_doubtful:
        remarks.append(
            f"{line}They stay there, since it may be cut off or have only new admissions. "
            "If it has everybody, give it to `wardtwin reconcile --whole-list`."
        )
        return [*back]
    remarks.append(f"{line}They leave at a guessed time, until a table gives their discharge.")
    return [*back, *(Absence(visit, (earlier.known_until + at) // 2) for visit in lacked)]


def _returned(earlier: EarlierTables, rows: Sequence[Stay]) -> Iterator[Sighting]:
    """Those of the rows whose stays have ended only by a guess."""
    by_visit = {row.visit: row for row in rows}
    for record, visit in earlier.visits(sorted(by_visit)):
        if visit.ended is None and any(type(each.fact) is Absence for each in record.said):
            row = by_visit[record.subject]
            yield Sighting(row.visit, row.location, row.admitted, row.patient)

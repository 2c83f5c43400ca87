"""From the tables of an import to one batch of facts: repeats, bad rows and notes."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from bus_schemas.errors import BadInput
from wardtwin.intake.clock import ClockRule
from wardtwin.intake.readers.batch import Batch, uncollected
from wardtwin.intake.readers.cells import fold
from wardtwin.intake.readers.sheets import Layout, header_key
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.table import Table

LISTED_LINES = 20
BY_UNIT = ":unit"  # stands for the header of the units' column in `Batch.where`
F = TypeVar("F")
Keyed = tuple[int, Hashable, F]  # the row, what the fact is about, and the fact


@uncollected()
def read_tables(
    source: Source, layout: Layout, facts_in: Callable[[Table], Iterable[Keyed[F]]]
) -> Batch[F]:
    """Read every file, or raise `BadInput`. Where two files differ, the later one counts."""
    batch, facts = Batch[F](), dict[Hashable, F]()
    for path in source.tables:
        table = Table(path, layout, source)
        batch.read += len(table.lines) + len(table.faults) + table.left_out.total()
        known, found = len(facts), _distinct(table, facts_in(table), source.clock)
        facts |= found
        batch.left_out += table.left_out
        batch.passed_over |= table.passed_over()
        batch.where = _where(table, source)
        batch.left_out += Counter({"repeated in a later file": known + len(found) - len(facts)})
        columns = [f"{field} = {name}" for field, name in table.headers.items() if field[0] != ":"]
        batch.notes += [f"{path.name}: {note}" for note in (", ".join(columns), *table.notes)]
        if table.faults and not source.skip_bad_rows:
            raise BadInput(
                f"{path} has bad rows ({len(table.faults):,}), so nothing was imported. Correct "
                "them, or give --skip-bad-rows:\n  " + "\n  ".join(_listed(table))
            )
        batch.left_out += Counter({"bad row": len(table.faults)})
        batch.notes += [f"{path.name}: skipped {fault}" for fault in _listed(table)]
    batch.facts = list(facts.values())
    return batch


def _where(table: Table, source: Source) -> dict[str, list[str]]:
    """What picked the rows. A value may be a consultant's name, so it is kept as a pseudonym."""
    where, unit = {}, header_key(table.headers.get("unit", ""))
    for header, values in table.settings.where.items():
        picked = map(fold, [values] if isinstance(values, str) else values)
        name = BY_UNIT if header_key(header) == unit else header_key(header)
        where[name] = sorted({source.pseudonyms.of("visit", f"where {each}") for each in picked})
    return where


def _distinct(
    table: Table, keyed: Iterable[Keyed[F]], clock: ClockRule | None
) -> dict[Hashable, F]:
    facts: dict[Hashable, F] = {}
    repeats, rows = set(), array("l")
    for row, key, fact in keyed:
        if (earlier := facts.setdefault(key, fact)) is fact:
            rows.append(row)
        elif earlier == fact:
            repeats.add(row)
        else:
            name = table.headers.get("id") or table.headers.get("date", "unit")
            table.reject(row, f"has the same {name} as an earlier row, but differs from it")
    if clock and (ahead := clock.ahead(list(facts.values()))):
        keys = list(facts)
        for position, field in ahead.items():
            del facts[keys[position]]
            header = table.headers.get(field, field)
            table.reject(rows[position], f"{header} is in the future, in the zone {clock.zone.key}")
    table.left_out["repeated row"] += sum(table.lines[row] not in table.faults for row in repeats)
    return facts


def _listed(table: Table) -> list[str]:
    """The bad rows by cause."""
    lines = defaultdict(list)
    for line, cause in sorted(table.faults.items()):
        lines[cause].append(line)
    listed = []
    for cause, numbers in lines.items():
        more = len(numbers) - LISTED_LINES
        where = ", ".join(map(str, numbers[:LISTED_LINES])) + (f" and {more:,} more" * (more > 0))
        listed.append(f"{'lines' if len(numbers) > 1 else 'line'} {where}: {cause}")
    return listed

"""Storing the facts of an import's parts, each in the way of its kind."""

from collections.abc import Sequence

from agents.policy import Progress
from bus_schemas.messages.facts import Absence
from wardtwin.intake.bed_lists import differences
from wardtwin.intake.bulk import BULK_FACTS, CACHE_KILOBYTES
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.sight import update_sight
from wardtwin.intake.store.notes import Import
from wardtwin.intake.transaction import Transaction
from wardtwin.intake.vanished import deletions
from wardtwin.intake.waitlists import waitlist_facts

FIGURES = ("census", "capacity")
OF_VISITS = ("stays", "transfers", "hl7", "fhir", "bed list")


class Learning:
    """Stores the facts of the import `entry`, all or none. `changes` has what follows for the log.

    `withdrawn` counts the stays that have vanished, and `remarks` are for the summary.
    """

    def __init__(
        self, transaction: Transaction, parts: Sequence[ImportPart], entry: Import, bar: Progress
    ) -> None:
        self._transaction, self._parts, self._entry, self._bar = transaction, parts, entry, bar
        self.changes, self.withdrawn = transaction.changes(), 0
        self.remarks: list[str] = []
        if sum(len(part.facts) for part in parts) > BULK_FACTS:
            transaction.db.run(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
        with transaction.undone_if_refused():
            if of_visits := [part for part in parts if part.kind in OF_VISITS]:
                self._learn_visits(of_visits)
            for part in parts:
                if part.kind in FIGURES:
                    self._learn_figures(part)
                elif part.kind == "waitlist":
                    self._learn_waitlist(part)
                elif part.kind not in OF_VISITS:
                    self.changes.learn(part.facts, entry.number, part.extent.known_at, bar)

    def _learn_visits(self, parts: list[ImportPart]) -> None:
        """Several kinds tell of the same visits, whose timelines are worked out only once."""
        found = [each for p in parts for each in deletions(self._transaction, p, self.remarks)]
        listed = {fact[0] for fact in parts[0].facts} if found else set()
        gone = {each.visit: each for each in found if each.visit not in listed}
        facts = [*(fact for part in parts for fact in part.facts), *gone.values()]
        facts += (differing := differences(self._transaction, parts[0], self.remarks))
        unlisted = len(gone) + sum(type(each) is Absence for each in differing)
        self.changes.learn(facts, self._entry.number, parts[0].extent.known_at, self._bar)
        self.changes.stored += update_sight(self._transaction, parts, self._entry)
        self.withdrawn = len(gone)
        self.changes.tally["changed"] -= min(unlisted, self.changes.tally["changed"])

    def _learn_figures(self, part: ImportPart) -> None:
        new, changed, known = self._transaction.figures.add(self._entry.number, part.facts)
        self.changes.tally.update(new=new, changed=changed, known=known)
        self.changes.stored += new + changed

    def _learn_waitlist(self, part: ImportPart) -> None:
        changes, known_at, before = self.changes, part.extent.known_at, len(self.changes.due)
        has_stays = bool(self._transaction.spans) or any(each.extent.spans for each in self._parts)
        facts = waitlist_facts(self._transaction, part.facts, known_at, has_stays, self.remarks)
        changes.learn(facts, self._entry.number, known_at, self._bar)
        # Those who joined on one day stand in the order of their rows.
        rank = {fact[0]: row for row, fact in enumerate(part.facts)}
        changes.due[before:] = sorted(changes.due[before:], key=lambda due: rank.get(due[1], 0))

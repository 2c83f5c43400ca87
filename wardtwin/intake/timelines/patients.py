"""Which record numbers are one person's, and whose a visit is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bus_schemas.messages.facts import Merge, Movement, Stay
from wardtwin.intake.store.records import StoredFact


class People:
    """Merges and links join numbers, in chains of any shape, until an unlink parts them.

    A FHIR server's id belongs only to the record number that it was last seen with.
    """

    def __init__(self, said: Iterable[StoredFact]) -> None:
        merges = [(at, n, fact) for n, at, fact in said if isinstance(fact, Merge)]
        merges.sort(key=lambda each: (each[0] * (each[2].kind != "fhir"), each[1]))
        pairs: dict[object, Merge] = {}
        self._deleted: dict[str, int] = {}
        for known_at, _, merge in merges:
            key = merge.retired if merge.kind == "fhir" else frozenset(merge[:2])
            if merge.kind == "delete":
                self._deleted[merge.patient] = known_at
            elif merge.kind == "unlink":
                pairs.pop(key, None)
            else:
                pairs[key] = merge
        self._joined: defaultdict[str, set[str]] = defaultdict(set)
        for merge in pairs.values():
            self._joined[merge.retired].add(merge.patient)
            self._joined[merge.patient].add(merge.retired)
            self._deleted.pop(merge.retired, None)  # its visits live on under the other number

    def numbers(self, patient: str) -> set[str]:
        """All of the patient's record numbers."""
        found, new = {patient}, {patient}
        while new := {other for each in new for other in self._joined.get(each, ())} - found:
            found |= new
        return found

    def deleted_at(self, patient: str) -> int | None:
        """When the hospital deleted the record with this number, and so its visits, if it has."""
        return self._deleted.get(patient)


def patients_of(said: Sequence[StoredFact]) -> list[str]:
    """The record numbers under which a visit is known, the latest last.

    Those that it had before it was moved to another patient, or its row was corrected, are not.
    """
    named: dict[object, str] = {}
    moves = [at for _, at, f in said if isinstance(f, Movement) and f.kind == "reassign"]
    for _, known_at, fact in sorted(said, key=lambda each: each.known_at):
        if not (patient := getattr(fact, "patient", None)):
            continue
        if isinstance(fact, Movement):
            key: object = patient
            is_stale = known_at <= max(moves, default=known_at - 1) and fact.kind != "reassign"
            if fact.kind == "reassign":
                named.clear()
        else:
            key = fact.resource is None if isinstance(fact, Stay) else type(fact)
            is_stale = False
        if not is_stale:
            named.pop(key, None)
            named[key] = patient
    return list(named.values())

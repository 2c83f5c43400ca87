"""Which record numbers are one person's, and whose a visit is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bus_schemas.messages.facts import Merge, Movement, Renumbering, Stay, in_role
from wardtwin.intake.store.records import StoredFact
from wardtwin.intake.timelines.cancellations import without_resends

_WITHDRAWALS = ("cancel_admit", "cancel_pre_admit", "delete")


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

    Those that it had before it was moved to another patient, or its row or its messages were
    corrected, are not.
    """
    naming = [each for each in said if getattr(each.fact, "patient", None)]
    if len(patients := {getattr(each.fact, "patient", "") for each in naming}) < 2:
        return list(patients)
    sent = set(without_resends([each.fact for each in said if isinstance(each.fact, Movement)]))
    naming = [each for each in naming if each.fact in sent or not isinstance(each.fact, Movement)]
    named: dict[object, str] = {}
    moves = [at for _, at, f in said if isinstance(f, Movement) and f.kind == "reassign"]
    corrections = _Corrections(said)
    for _, known_at, fact in sorted(naming, key=_when_said):
        patient = getattr(fact, "patient", "")
        if isinstance(fact, Movement):
            key: object = patient
            is_stale = known_at <= max(moves, default=known_at - 1) and fact.kind != "reassign"
            if fact.kind == "reassign":
                named.clear()
            elif fact.kind in _WITHDRAWALS:  # it may name the patient whose visit this was not
                is_stale = is_stale or corrections.is_wrong(patient)
            if not is_stale and corrections.hear(fact):
                named = {k: each for k, each in named.items() if not corrections.is_wrong(each)}
        else:
            key = fact.resource is None if isinstance(fact, Stay) else type(fact)
            is_stale = False
        if not is_stale:
            named.pop(key, None)
            named[key] = patient
    return list(named.values())


def _when_said(said: StoredFact) -> tuple[int, int]:
    return said.known_at, getattr(said.fact, "sent", None) or said.known_at


class _Corrections:
    """Follows a visit's messages, and notes the numbers of a patient whom a later one replaces.

    It takes another number of the same series, in a message that has no number of the earlier
    patient's as its own or the reverse. A visit number that is used again after a discharge has
    had both patients.
    """

    def __init__(self, said: Sequence[StoredFact]) -> None:
        changes = (each.fact for each in said if isinstance(each.fact, Renumbering))
        self._retired = {each.retired for each in changes if each.retired != each.visit}
        self._heard: dict[object, Movement] = {}
        self._discharged: int | None = None
        self._wrong: set[str] = set()

    def is_wrong(self, patient: str) -> bool:
        return not self._wrong.isdisjoint(_forms(patient))

    def hear(self, message: Movement) -> bool:
        """Take the next message, and tell whether it replaces a patient."""
        if message.kind == "admit" and message.at >= (self._discharged or message.at + 1):
            self._heard, self._wrong, self._discharged = {}, set(), None
        elif message.kind in ("discharge", "cancel_discharge", "cancel_admit"):
            self._discharged = message.at if message.kind == "discharge" else None
        replaced = [key for key, each in self._heard.items() if self._replaces(message, each)]
        for old in map(self._heard.pop, replaced):
            self._wrong.update((str(old.patient), *old.other_numbers))
        if self._wrong:
            own = {*_forms(str(message.patient)), *message.other_numbers}
            self._wrong = {each for each in self._wrong if own.isdisjoint(_forms(each))}
        self._heard[message.visit, message.patient, message.series, message.other_numbers] = message
        return bool(replaced)

    def _replaces(self, new: Movement, old: Movement) -> bool:
        if not (new.series and old.series) or new.patient == old.patient:
            return False
        parts = 2 if new.series[0] else 3  # without a type, only its length shows a national one
        is_indirect = new.visit != old.visit and (new.by_account or new.visit in self._retired)
        return (
            new.series[:parts] == old.series[:parts]
            and not (is_indirect or new.kind in _WITHDRAWALS)
            and _forms(str(new.patient)).isdisjoint(old.other_numbers)
            and _forms(str(old.patient)).isdisjoint(new.other_numbers)
        )


def _forms(patient: str) -> set[str]:
    """A record number's pseudonym, and the one that it has beside another record number."""
    return {patient, in_role("other number", patient)}

"""Telling apart patients whose record numbers have the same digits under different types."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bus_schemas.messages.facts import Appointment, Merge, Movement, in_role
from wardtwin.intake.store.records import StoredFact

_TYPED = (Movement, Appointment, Merge)
_RANKS = {"MR": 0, "PI": 1}


class Namesakes:
    """A short number belongs to whoever has it as type MR, or else as PI, and to untyped facts.

    Under a lesser type it is somebody else's, unless a visit or a further number comes with both.
    That patient goes by the pseudonym which the number has beside a record number.
    """

    def __init__(self, said: Iterable[StoredFact] = ()) -> None:
        self._signs: defaultdict[str, dict[int, set[str]]] = defaultdict(dict)
        self._apart: set[tuple[str, int]] = set()
        self.numbers: dict[str, str] = {}  # the stored number behind each namesake's pseudonym
        self.note(said)

    def note(self, said: Iterable[StoredFact]) -> None:
        """Take in facts, which must be all that name a patient if any of them does."""
        patients = set()
        for _, _, fact in said:
            if isinstance(fact, _TYPED) and fact.patient and (rank := _rank(fact)) is not None:
                signs = self._signs[fact.patient].setdefault(rank, set())
                signs.update((fact[0], *fact.other_numbers))
                patients.add(fact.patient)
        for patient in patients:
            if len(ranks := self._signs[patient]) > 1:
                first, *lesser = sorted(ranks)
                self._apart -= {(patient, rank) for rank in ranks}
                self._apart |= {(patient, r) for r in lesser if ranks[r].isdisjoint(ranks[first])}
                self.numbers[in_role("other number", patient)] = patient

    def parted(self, said: Sequence[StoredFact]) -> Sequence[StoredFact]:
        """The facts, with each namesake under their own pseudonym."""
        return [self._parted(each) for each in said] if self._apart else said

    def _parted(self, said: StoredFact) -> StoredFact:
        fact = said.fact
        if not isinstance(fact, _TYPED) or (rank := _rank(fact)) is None:
            return said
        if isinstance(fact, Merge) and (fact.retired, rank) in self._apart:
            fact = fact._replace(retired=in_role("other number", fact.retired))
        if fact.patient and (fact.patient, rank) in self._apart:
            fact = fact._replace(patient=in_role("other number", fact.patient))
        return said._replace(fact=fact)


def _rank(fact: Movement | Appointment | Merge) -> int | None:
    """How good a claim the number's type gives. None if it has no type, or cannot be shared."""
    kind, _, is_unique = fact.series or ("", "", False)
    return _RANKS.get(kind, len(_RANKS)) if kind and not is_unique else None

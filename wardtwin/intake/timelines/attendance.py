"""How often a patient has kept and missed appointments before, for the no-show model."""

from bisect import bisect_left
from collections.abc import Iterable

from bus_schemas.messages.facts import Appointment, Fact
from wardtwin.intake.store.records import Records
from wardtwin.intake.timelines.appointments import settled, with_status
from wardtwin.intake.timelines.patients import People
from wardtwin.intake.vocabulary import Vocabulary

TRAITS = {"earlier_kept": ("arrived", "seen"), "earlier_missed": ("no_show",)}


class PastAttendance:
    """Draws on the records, and on new facts that are not in them yet."""

    def __init__(self, records: Records, new: Iterable[Fact], words: Vocabulary) -> None:
        self._records, self._words = records, words
        self._new: dict[str, list[Appointment]] = {}
        self._times: dict[str, dict[str, list[int]]] = {}
        for fact in new:
            if type(fact) is Appointment and fact.patient:
                self._new.setdefault(fact.patient, []).append(with_status(fact, words))

    def before(self, patient: str, at: int) -> dict[str, float]:
        times = self._times.get(patient) or self._look_up(patient)
        return {trait: bisect_left(instants, at) for trait, instants in times.items()}

    def _look_up(self, patient: str) -> dict[str, list[int]]:
        known: dict[str, Appointment] = {}
        for alias in People(self._records.merges(patient)).numbers(patient):
            for record in self._records.of_person(alias):
                if isinstance(record.said[0].fact, Appointment):
                    known[record.subject] = settled(record.said, self._words)[0]
            known |= {each.appointment: each for each in self._new.get(alias, ())}
        times = {
            trait: sorted(each.starts for each in known.values() if each.status in statuses)
            for trait, statuses in TRAITS.items()
        }
        if len(known) > 1:
            self._times[patient] = times
        return times

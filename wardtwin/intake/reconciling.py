"""Making the twin agree with the hospital's own list of who is in a bed."""

from collections import Counter
from collections.abc import Sequence

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Absence, Fact, Sighting
from bus_schemas.messages.wards import Admitted, Discharged, Transferred
from twin.calendar import DAY
from wardtwin.intake.extent import Extent
from wardtwin.intake.store.hours import HOUR
from wardtwin.intake.store.notes import Span
from wardtwin.intake.store.records import PAGE_RECORDS, Step
from wardtwin.intake.timelines.lengths import PastStays
from wardtwin.intake.transaction import Transaction

FEW_PATIENTS = 5
LEAST_SHARE, LEAST_SHARE_OF_UNIT = 0.8, 0.6  # of the patients expected, that a list must have


def is_cut_off(count: int, short: int, least: float = LEAST_SHARE) -> bool:
    """Whether a list of `count` patients, `short` of those expected, has too small a share."""
    return short > FEW_PATIENTS and count < least * (count + short)


class Reconciliation:
    """The differences at the instant of the list, as facts, and counted by kind in `found`.

    Unless it is given, that instant is the latest admission of anybody on the list: nobody who
    came or left after it is touched. A list that looks cut off is refused, unless it `is_whole`.
    """

    def __init__(
        self,
        transaction: Transaction,
        listed: Sequence[Sighting],
        as_of: int | None,
        *,
        is_whole: bool = False,
    ) -> None:
        self._transaction, self._stays = transaction, transaction.sequencer.state.wards.stays
        listed = [each for each in listed if transaction.words.unit(each.location)]
        self._timelines = self._load([*(each.visit for each in listed), *self._stays])
        known = [each for each in listed if self._timelines[each.visit]]
        if not listed or (self._stays and 2 * len(known) < min(len(listed), len(self._stays))):
            raise BadInput(
                f"the twin knows only {len(known):,} of the {len(listed):,} visits on this list: "
                "check that its id column holds the same visit numbers as the feed"
            )
        admissions = [self._timelines[each.visit][0][0] for each in known]
        admissions += [e.admitted for e in listed if e.admitted and not self._timelines[e.visit]]
        if as_of is None and not admissions:
            raise BadInput("nothing tells when this list was made: give --as-of")
        self.at = as_of - 1 if as_of else max(admissions)
        self.found: Counter[str] = Counter()
        self.facts: list[Fact] = [each for each in listed if self._differs(each)]
        units = {transaction.words.unit(each.location) for each in listed if each.location}
        others = {stay.unit for stay in self._stays.values()} - units
        self.units_left = sorted(others - {transaction.site.intake.default_unit}) if units else []
        absences = self._absences({each.visit for each in listed})
        if not is_whole:
            self._require_whole(listed, absences)
        self.facts += absences

    @property
    def extent(self) -> Extent:
        """A list of all units makes the census complete from its day on."""
        day = self._transaction.day(self.at)
        span = Span(first=day, until=self.at, since=day, through=day, whole=True)
        return Extent(known_at=self.at, spans=[] if self.units_left else [span])

    def _require_whole(self, listed: Sequence[Sighting], absences: Sequence[Absence]) -> None:
        """Missed discharges leave overdue patients behind, or come with missed admissions.

        A list that is far shorter than the twin's other patients, in all or in a unit, is cut off.
        """
        due_since = self.at - PastStays(self._transaction.db).longest_days * DAY // 3
        absent = [self._stays[each.visit] for each in absences]
        missing = Counter(stay.unit for stay in absent if stay.admitted > due_since)
        found = Counter(self._transaction.words.unit(each.location) for each in listed)
        counts = [("", len(listed), missing.total() - self.found["missed admissions"], LEAST_SHARE)]
        if any(each.location for each in listed):
            new = Counter(
                self._transaction.words.unit(e.location)
                for e in listed
                if e.visit not in self._stays
            )
            counts += [
                (f" in {u}", found[u], n - new[u], LEAST_SHARE_OF_UNIT) for u, n in missing.items()
            ]
        for where, count, short, least in counts:
            if is_cut_off(count, short, least):
                raise BadInput(
                    f"this list has {count:,} patients{where}, where the twin expects about "
                    f"{count + short:,}, so it may be cut off, and nobody was discharged: export "
                    "it again, or give --whole-list if it is complete"
                )

    def _load(self, subjects: list[str]) -> dict[str, list[Step]]:
        timelines: dict[str, list[Step]] = {}
        for start in range(0, len(subjects), PAGE_RECORDS):
            page = subjects[start : start + PAGE_RECORDS]
            for subject, record in zip(page, self._transaction.records.load(page), strict=True):
                timelines[subject] = record.timeline if record else []
        return timelines

    def _differs(self, sighting: Sighting) -> bool:
        timeline, unit = self._timelines[sighting.visit], None
        for at, data in timeline:
            if isinstance(data, Admitted | Transferred) and at <= self.at:
                unit = data.unit
            elif isinstance(data, Discharged) and at < self.at:
                unit = None
        if timeline and timeline[0][0] > self.at:
            raise BadInput("somebody on this list was admitted after --as-of: give the list's time")
        if unit is None:
            difference = "still in a bed" if timeline else "missed admissions"
        elif sighting.location and unit != self._transaction.words.unit(sighting.location):
            difference = "missed transfers"
        else:
            difference = "agreed"
        self.found[difference] += 1
        return difference != "agreed"

    def _absences(self, listed: set[str]) -> list[Absence]:
        """Each gets the median length of the stays that would fit between its last move and now.

        One who was in a bed and not overdue when a gap in the feed began did not leave before it.
        """
        lengths, absences = PastStays(self._transaction.db), []
        gaps = [gap.start * HOUR for gap in self._transaction.feed_gaps()]
        for subject, stay in self._stays.items():
            timeline = self._timelines[subject]
            if subject in listed or stay.unit in self.units_left or timeline[-1][0] > self.at:
                continue
            least, most = ((at - stay.admitted) // DAY for at in (timeline[-1][0], self.at))
            estimate = stay.admitted + DAY * lengths.median_between(least, most)
            overdue_at = min(self.at, stay.admitted + lengths.longest_days * DAY // 3)
            gap = next((at for at in gaps if timeline[-1][0] < at < overdue_at), estimate)
            absences.append(Absence(subject, min(max(estimate, gap), self.at)))
        self.found["missed discharges"] = len(absences)
        return absences

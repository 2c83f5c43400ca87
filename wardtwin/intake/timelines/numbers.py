"""Which visit a fact belongs to, when visits are renumbered, merged or named by their account."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter

from bus_schemas.messages.facts import Movement, Renumbering
from wardtwin.intake.store.records import StoredFact
from wardtwin.intake.timelines.cancellations import standing
from wardtwin.intake.timelines.patients import People

Visits = dict[str, list[StoredFact]]
_WITHDRAWS = ("cancel_admit", "delete")


def by_visit(stored: Mapping[str, Sequence[StoredFact]], people: People) -> Visits:
    """The facts of each visit under its present number. A retired number is left with none.

    `stored` has the facts under the numbers that they came with, which each fact keeps.
    """
    changes = [f for said in stored.values() for _, _, f in said if isinstance(f, Renumbering)]
    changes = sorted((c for c in changes if c.retired != c.visit), key=lambda c: (c.recorded, c))
    numbers = _Successors([each for each in changes if not each.of_account])
    accounts = _Successors([each for each in changes if each.of_account])
    visits: Visits = {subject: [] for subject in stored}
    by_account: list[tuple[str, StoredFact]] = []
    for subject, said in stored.items():
        is_a_number = any(_has_visit_number(each) for each in said)
        strangers = _strangers(said, numbers.change(subject), people)
        for each in said:
            home = subject if each in strangers else numbers.last(subject)
            if not is_a_number or (isinstance(each.fact, Movement) and each.fact.by_account):
                home = accounts.last(home)
            if isinstance(each.fact, Movement) and not _has_visit_number(each):
                by_account.append((home, each))
            else:
                visits.setdefault(home, []).append(each)
    if by_account:
        _lend(by_account, visits, accounts, people)
    for subject, said in visits.items():
        if any(each.fact[0] != subject for each in said):
            visits[subject] = _joined(subject, sorted(said, key=attrgetter("known_at")), changes)
    return visits


class _Successors:
    """What each retired number became. The last word counts, so a number can be given back."""

    def __init__(self, changes: Sequence[Renumbering]) -> None:
        self._next: dict[str, Renumbering] = {}
        for change in changes:
            self._next.pop(change.retired, None)
            if self.last(change.visit) == change.retired:
                self._next.pop(change.visit, None)
            self._next[change.retired] = change

    def change(self, number: str) -> Renumbering | None:
        return self._next.get(number)

    def last(self, number: str) -> str:
        while change := self._next.get(number):
            number = change.visit
        return number


def _has_visit_number(said: StoredFact) -> bool:
    """Format 1 did not store which field a message's number came from, nor when it was sent."""
    fact = said.fact
    return isinstance(fact, Movement) and not fact.by_account and fact.sent is not None


def _strangers(
    said: Sequence[StoredFact], change: Renumbering | None, people: People
) -> list[StoredFact]:
    """The facts of another patient's visit, which has since been given the retired number."""
    if change is None:
        return []
    named = [(each, p) for each in said if (p := getattr(each.fact, "patient", None))]
    own = {n for each, p in named if each.known_at <= change.recorded for n in people.numbers(p)}
    return [each for each, patient in named if own and patient not in own]


def _lend(
    by_account: list[tuple[str, StoredFact]], visits: Visits, accounts: _Successors, people: People
) -> None:
    """Give each message that has only an account to that account's visit of the time."""
    holders: defaultdict[str, defaultdict[str, list[Movement]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for visit, said in visits.items():
        for _, _, fact in said:
            if isinstance(fact, Movement) and fact.account:
                holders[accounts.last(fact.account)][visit].append(fact)
    for account, each in by_account:
        message = each.fact
        assert isinstance(message, Movement)
        held = dict(holders.get(account, {}))
        if not message.by_account:  # the same digits may be another patient's visit number
            same = people.numbers(message.patient) if message.patient else set()
            held = {v: told for v, told in held.items() if any(m.patient in same for m in told)}
        if held and message.kind != "reassign":
            homes = [min(held, key=lambda visit: (_distance(message, held[visit]), visit))]
        else:
            homes = list(held) or [account]
        for home in homes:
            visits.setdefault(home, []).append(each)


def _distance(message: Movement, visit: list[Movement]) -> tuple[bool, bool, int]:
    """A visit that is under way is nearest, then one to come, and last one that has ended."""
    began = min(each.at for each in visit)
    has_ended = any(each.kind == "discharge" and each.at < message.at for each in visit)
    return has_ended, began > message.at, abs(message.at - began)


def _joined(visit: str, said: list[StoredFact], changes: list[Renumbering]) -> list[StoredFact]:
    """Closing or cancelling a duplicate, before its merger or after, does not end the visit."""
    messages = [each.fact for each in said if isinstance(each.fact, Movement)]
    merged_at = {each.retired: each.recorded for each in changes}
    if not (mergers := [merged_at[each.visit] for each in messages if each.visit in merged_at]):
        return said
    merged_at[visit] = max(mergers)
    admits = [each for each in messages if each.kind == "admit"]

    def had_a_twin(message: Movement) -> bool:
        """Whether the visit was also admitted under a number that was still apart then."""
        others = (each for each in admits if each.visit != message.visit)
        return any(
            merged_at.get(each.visit, merged_at[visit]) > message.recorded for each in others
        )

    dropped: set[Movement] = set()
    for number in {each.visit for each in messages} & merged_at.keys():
        own = [each for each in messages if each.visit == number]
        before = [each for each in own if each.recorded < merged_at[number]]
        was_withdrawn = any(each.kind in _WITHDRAWS and had_a_twin(each) for each in before)
        if was_withdrawn and not any(m.kind == "admit" for m in standing(before).messages):
            dropped.update(before)
        if number != visit:
            first = min((each.at for each in admits if each.visit != number), default=0)
            dropped.update(m for m in own if m.kind in _WITHDRAWS and m not in before)
            dropped.update(
                m for m in before if m.kind == "discharge" and m.at > first and had_a_twin(m)
            )
    return [each for each in said if each.fact not in dropped]

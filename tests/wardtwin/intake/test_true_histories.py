"""A hospital's true history, written as a messy HL7 feed, gives its true census back."""

import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from bus_schemas.errors import Refusal
from replay.log.history import daily_census
from tests.support.hl7_feed import message, segment
from tests.support.real_data import live, load, site, state
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.readers.hl7.facts import USED_TYPES, facts_in
from wardtwin.intake.readers.hl7.message import Hl7Message

START, DAYS, PATIENTS = datetime(2024, 5, 1, tzinfo=UTC), 12, 70
END = START + timedelta(DAYS)
WARDS = ["Ash", "Elm", "Oak", "Yew"]
PATIENT_MERGES = ["A18", "A30", "A34", "A36", "A39", "A40", "A43", "A46", "A47", "A48"]


def stamp(moment):
    return f"{moment:%Y%m%d%H%M}"


class Patient:
    """Lives through a stay. `beds` is the truth, and `messages` what the hospital sends."""

    def __init__(self, number, chance):
        self.chance, self.messages, self.beds = chance, [], []
        self.now = START + timedelta(minutes=chance.randrange(8 * 1440))
        self._names = (f"{number}x{n}" for n in range(99))
        self.record, self.visit, self.account = (self.fresh(letter) for letter in "MVA")
        self.ward = self.another_ward(None)

    def fresh(self, letter):
        return letter + next(self._names)

    def another_ward(self, *others):
        return self.chance.choice([ward for ward in WARDS if ward not in others])

    def wait(self, most_hours=30):
        self.now += timedelta(minutes=self.chance.randrange(5, 60 * most_hours))

    def lie(self, ward):
        self.ward = ward
        self.beds.append((self.now, ward))

    def segments(self, fields=None, prior=None):
        pv1 = {1: "1", 2: "I", 3: self.ward or "", 19: self.visit} | (fields or {})
        pid = segment("PID", {1: "1", 3: self.record, 18: self.account})
        return [pid, *([segment("MRG", prior)] if prior else []), segment("PV1", pv1)]

    def send(self, event, fields=None, prior=None, at=None, more=()):
        """Every clock shows only minutes, so messages of one minute tie."""
        evn = segment("EVN", {1: event, 2: stamp(self.now), 6: stamp(at or self.now)})
        text = message(f"ADT^{event}", stamp(self.now), evn, *self.segments(fields, prior), *more)
        self.messages.append((self.now, text))

    def arrive(self):
        way = self.chance.randrange(7)
        if way == 0:
            self.send(self.chance.choice(["A05", "A14"]))
            self.wait()
            self.send("A08", {44: stamp(self.now)})
        elif way == 1:
            wrong = self.now
            self.send("A01", {3: self.another_ward(self.ward)})
            self.wait()
            self.send("A11", at=wrong)
        elif way in (2, 3):
            self.send("A04", {2: "E", 3: "ED"})
        self.wait()
        self.send({2: "A06", 3: "A08"}.get(way, "A01"))
        self.lie(self.ward)
        if way == 4:  # twice in one minute, and the next message shows which ward is right
            self.send("A01", {3: self.another_ward(self.ward)})
            self.wait(2)
            self.send("A08")
        elif way == 5:  # twice under two numbers
            duplicate, self.visit = self.visit, self.fresh("V")
            self.wait(2)
            self.send("A01")
            self.wait()
            self.send("A42", prior={1: self.record, 5: duplicate})

    def move(self):
        was = self.ward
        self.lie(self.another_ward(was))
        self.send("A02", {6: was})

    def move_twice(self):
        first, was = self.another_ward(self.ward), self.ward
        self.send("A02", {3: first, 6: was})
        self.lie(self.another_ward(first))
        self.send("A02", {6: first})

    def move_in_error(self):
        wrong = self.now
        self.send("A02", {3: self.another_ward(self.ward), 6: self.ward})
        self.wait()
        self.send("A12", at=wrong)

    def go_on_leave(self):
        self.send("A21", {3: ""})
        self.wait()
        if self.chance.random() < 0.5:
            wrong = self.now
            self.send("A22", {3: self.another_ward(self.ward)})
            self.wait()
            self.send("A53", at=wrong)
            self.wait()
        self.lie(self.another_ward())
        self.send("A22")

    def leave_in_error(self):
        wrong = self.now
        self.send("A03")
        self.lie(self.another_ward())
        self.wait()
        self.send("A13", at=wrong)

    def end_in_error(self):
        self.send("A08", {45: stamp(self.now)})
        self.wait()
        self.send("A08", {45: '""'})

    def renumber_visit(self):
        event = self.chance.choice(["A50", "A45"])
        old, self.visit = self.visit, self.fresh("V")
        self.send(event, prior={1: self.record, 5: old})

    def renumber_account(self):
        old, self.account = self.account, self.fresh("A")
        event = self.chance.choice(["A35", "A41", "A44", "A49"])
        self.send(event, {19: ""}, {1: self.record, 3: old})

    def merge_record(self):
        old, self.record = self.record, self.fresh("M")
        self.send(self.chance.choice(PATIENT_MERGES), prior={1: old})

    def change_nothing(self):
        event = self.chance.choice(["A09", "A15", "A16", "A21", "A24", "A37", "A51"])
        second = [segment("PID", {1: "2", 3: self.fresh("M")})] * (event in ("A24", "A37"))
        self.send(event, {3: self.another_ward()}, {6: self.fresh("X")}, more=second)

    def leave(self):
        way = self.chance.randrange(5)
        if way < 4:
            event, fields = [
                ("A03", {}),
                ("A03", {19: ""}),
                ("A07", {2: "O"}),
                ("A08", {45: stamp(self.now)}),
            ][way]
            self.send(event, fields)
            self.lie(None)

    def stay(self):
        turns = [self.move, self.move_twice, self.move_in_error, self.leave_in_error]
        turns += [self.end_in_error, self.renumber_visit, self.renumber_account]
        turns += [self.merge_record, self.merge_record, self.change_nothing, self.go_on_leave]
        self.arrive()
        for turn in self.chance.choices(turns, k=self.chance.randrange(6)):
            self.wait()
            turn()
        self.wait()
        self.leave()

    def never_come(self):
        first, last = self.chance.choice(
            [("A01", "A23"), ("A01", "A29"), ("A14", "A27"), ("A05", "A38"), ("A01", "A11")]
        )
        for event in (first, "A08", last):
            self.wait()
            self.send(event, {44: stamp(self.now)})


def swap(one, other):
    for each in (one, other):
        each.arrive()
    one.now = other.now = max(one.now, other.now) + timedelta(hours=1)
    wards = one.ward, other.ward
    one.lie(wards[1])
    other.lie(wards[0])
    one.send("A17", {6: wards[0]}, more=other.segments({6: wards[1]}))


def history(chance):
    """The messages in the order of sending, and the true census by day and ward."""
    patients = [Patient(number, chance) for number in range(PATIENTS)]
    swap(*patients[:2])
    for patient in patients[2:]:
        patient.never_come() if chance.random() < 0.15 else patient.stay()
    truth = {}
    for day in range(DAYS):
        midnight = START + timedelta(day + 1)
        wards = ([None, *(w for at, w in each.beds if at < midnight)][-1] for each in patients)
        truth[(START + timedelta(day)).date()] = Counter(filter(None, wards))
    sent = sorted((each for p in patients for each in p.messages), key=lambda each: each[0])
    in_beds = Counter(p.beds[-1][1] for p in patients if p.beds and p.beds[-1][1])
    return [text for _, text in sent], truth, in_beds


def messy(chance, messages):
    """With repeats, in any order, with a training message, and with one wild date."""
    stranger = Patient(PATIENTS, chance)
    stranger.send("A01")
    stranger.now = stranger.now.replace(year=2204)
    stranger.send("A08", {2: "O"})
    (_, training), (_, wild) = stranger.messages
    rest = [*messages, *chance.sample(messages, 40), training.replace("|P|", "|T|"), wild]
    return [messages[0], *chance.sample(rest, len(rest))]


def assert_true(home, truth, in_beds):
    with home.log() as log:
        told = {each.date: +Counter(each.units) for each in daily_census(log)}
    assert {day: told.get(day, Counter()) for day in truth} == truth
    assert max(told) < END.date() + timedelta(30)
    assert Counter(stay.unit for stay in state(home).wards.stays.values()) == in_beds


@pytest.mark.parametrize("seed", range(4))
def test_files(home, seed):
    chance = random.Random(seed)
    messages, truth, in_beds = history(chance)
    messages = messy(chance, messages)
    for part in range(3):
        load(home, "hl7", "".join(messages[part::3]))
    assert_true(home, truth, in_beds)


def test_a_live_feed(home):
    chance = random.Random(4)
    messages, truth, in_beds = history(chance)
    settings, pseudonyms = site(), pseudonyms_of(home)
    with live(home, settings, wall=f"{END + timedelta(10):%Y-%m-%dT%H:%M}") as feed:
        for text in messy(chance, messages):
            with suppress(Refusal):  # the wild date
                feed.send(*facts_in(Hl7Message(text), settings, pseudonyms))
    assert_true(home, truth, in_beds)


def test_the_histories_hold_every_event_that_is_read():
    sent = {Hl7Message(text).type for seed in range(4) for text in history(random.Random(seed))[0]}
    assert {name for name in USED_TYPES if name.startswith("ADT")} <= sent

"""A silence in a feed is a gap if it is implausible for its hours, and only then."""

import random
from datetime import datetime, timedelta

import pytest

from bus_schemas.messages.facts import Movement
from tests.support.hl7_feed import VISIT_PREFIX, adt
from tests.support.real_data import census, day, live, load, site
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit

MONDAY = 35  # the day on which the feed takes over from the table
START = datetime.fromisoformat(str(day(MONDAY)))


def hour(number):
    return START + timedelta(hours=number)


class Hospital:
    """Admits `per_day` at random, but moves nobody while it is not `open_at`."""

    def __init__(self, per_day=24, open_at=lambda time: True):
        draw, self.stays = random.Random(1), []
        came = hour(-24 * (MONDAY + 10))
        while came < hour(24 * 21):
            came += timedelta(seconds=1 + int(draw.expovariate(per_day / 86_400)))
            left = came + timedelta(seconds=draw.randrange(3600, 6 * 86_400))
            while not open_at(left):
                left += timedelta(hours=draw.randrange(1, 24))
            if open_at(came):
                self.stays.append((len(self.stays), came, left))

    def rows(self, until, stays, written=str):
        return "id,admitted,discharged\n" + "\n".join(
            f"{VISIT_PREFIX}{visit},{written(came)},{written(left) if left < until else ''}"
            for visit, came, left in stays
            if came < until
        )

    def table(self, home, since=0, through=MONDAY - 1, written=str, **options):
        stays = [each for each in self.stays if each[2].date() >= day(since)]
        rows = self.rows(hour(24 * (through + 1 - MONDAY)), stays, written)
        load(home, "stays", rows, since=day(since), as_of=day(through), **options)

    def moves(self, *periods):
        moves = [(came, "A01", visit) for visit, came, _ in self.stays]
        moves += [(left, "A03", visit) for visit, _, left in self.stays]
        return sorted(m for m in moves if any(hour(a) <= m[0] < hour(b) for a, b in periods))

    def right_days(self, home):
        """The feed's complete days, counted from its first. They must be right."""
        days = {(d - day(MONDAY)).days: n for d, n in census(home, complete=True).items()}
        days = {number: occupied for number, occupied in days.items() if number >= 0}
        for number, occupied in days.items():
            assert occupied == sum(a < hour(24 * number + 24) <= b for _, a, b in self.stays)
        return list(days)


def import_messages(home, moves):
    text = "\n".join(adt(event, visit, f"{time:%Y%m%d%H%M%S}") for time, event, visit in moves)
    return load(home, "hl7", text)


def send(home, feed, moves):
    names = pseudonyms_of(home)
    for time, event, visit in moves:
        at = int((time - datetime(1970, 1, 1)).total_seconds())
        kind = "admit" if event == "A01" else "discharge"
        feed.send(Movement(names.of("visit", f"{VISIT_PREFIX}{visit}"), kind, at, at, "North"))


@pytest.mark.parametrize(
    ("begins", "ends", "right", "gap_days"),
    [(28, 44, [0], 1), (28, 68, [0], 2), (40, 58, [0], 2), (0, 16, [], 1)],
    ids=["within a day", "forty hours", "over midnight", "a late start"],
)
def test_a_gap_spoils_its_days_until_the_messages_come(home, begins, ends, right, gap_days):
    hospital = Hospital()
    hospital.table(home)
    summary = import_messages(home, hospital.moves((0, begins), (ends, 106)))
    assert hospital.right_days(home) == right and summary.incomplete_days["gap"] == gap_days
    import_messages(home, hospital.moves((begins, ends)))
    assert hospital.right_days(home) == [0, 1, 2, 3]
    submit(home, Undo())
    assert hospital.right_days(home) == right


def test_the_quiet_evening_before_a_gap_is_complete(home):
    hospital = Hospital(100, lambda time: 8 <= time.hour < 18)
    hospital.table(home)
    import_messages(home, hospital.moves((0, 24), (40, 60)))
    assert hospital.right_days(home) == [0]


def test_a_gap_between_two_files_is_mended_by_a_table(home):
    hospital = Hospital()
    hospital.table(home)
    import_messages(home, hospital.moves((0, 28)))
    import_messages(home, hospital.moves((44, 106)))
    assert hospital.right_days(home) == [0]
    hospital.table(home, MONDAY + 1, MONDAY + 1)
    assert hospital.right_days(home) == [0, 1, 2, 3]


def test_a_bed_list_ends_a_gap(home):
    hospital = Hospital()
    hospital.table(home)
    import_messages(home, hospital.moves((0, 28), (44, 60)))
    in_bed = [each for each in hospital.stays if each[2] >= hour(60)]
    load(home, "bed list", hospital.rows(hour(60), in_bed), as_of=hour(60))
    import_messages(home, hospital.moves((60, 106)))
    assert hospital.right_days(home) == [0, 2, 3]


def test_a_live_gap_lasts_until_its_backlog_has_come(home):
    hospital = Hospital()
    hospital.table(home)
    with live(home) as feed:
        send(home, feed, hospital.moves((0, 28), (68, 80)))
    assert hospital.right_days(home) == [0]
    with live(home) as feed:
        send(home, feed, hospital.moves((28, 32)))
    assert hospital.right_days(home) == [0]
    with live(home) as feed:
        send(home, feed, hospital.moves((32, 68)))
    assert hospital.right_days(home) == [0, 1, 2]


def test_a_log_from_before_hours_were_counted_knows_its_usual_rate(home):
    hospital = Hospital()
    hospital.table(home)
    with home.sequencer() as sequencer:
        sequencer.log.db.run("DROP TABLE intake_hours")
        sequencer.commit()
    import_messages(home, hospital.moves((16, 60)))
    assert hospital.right_days(home) == []


@pytest.mark.parametrize(
    ("per_day", "open_at"),
    [
        (24, lambda time: True),
        (4, lambda time: True),
        (100, lambda time: 8 <= time.hour < 18),
        (50, lambda time: time.weekday() < 5 or time.hour == 10),
    ],
    ids=["steady", "a small ward", "quiet nights", "quiet weekends"],
)
def test_usual_silences_are_no_gaps(home, per_day, open_at):
    hospital = Hospital(per_day, open_at)
    hospital.table(home)
    import_messages(home, hospital.moves((0, 24 * 15)))
    assert hospital.right_days(home) == list(range(14))


def test_a_public_holiday_may_be_as_quiet_as_a_sunday(home):
    holiday = day(MONDAY + 1)  # Waitangi Day
    hospital = Hospital(50, lambda t: t.hour == 10 or (t.weekday() < 5 and t.date() != holiday))
    hospital.table(home, site=site(country="NZ"))
    import_messages(home, hospital.moves((0, 106)))
    assert hospital.right_days(home) == [0, 1, 2, 3]


def test_dates_without_times_make_no_hour_busy(home):
    hospital = Hospital(open_at=lambda time: not 9 <= time.hour < 15)
    hospital.table(home, written=datetime.date)
    import_messages(home, hospital.moves((0, 106)))
    assert hospital.right_days(home) == [0, 1, 2, 3]


def test_a_backlog_that_is_dated_by_its_sending_is_no_gap(home):
    hospital = Hospital()
    hospital.table(home)
    late = hospital.moves((28, 44))
    late = [(hour(44) + timedelta(seconds=n), *move[1:]) for n, move in enumerate(late)]
    import_messages(home, [*hospital.moves((0, 28)), *late])
    import_messages(home, [(max(t, hour(44.1)), *m) for t, *m in hospital.moves((44, 106))])
    assert hospital.right_days(home) == [0, 1, 2, 3]


def test_a_sparse_test_feed_has_no_gaps(home):
    Hospital().table(home)
    moves = [(hour(24 * n + at), "A01", f"T{n}x{at}") for n in range(4) for at in (16, 17)]
    assert import_messages(home, moves).complete_days == 3

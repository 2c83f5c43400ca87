"""The log's file: snapshots, past moments, transactions, and what can go wrong with a disk."""

import pytest

from agents.models import Model
from bus_schemas.errors import BadInput, WardtwinError
from bus_schemas.messages.wards import Admitted
from replay import sequencer
from replay.log import snapshots
from replay.log.backup import verify
from replay.log.database import Damaged
from tests.support.logs import DAYS, bodies, events, recorded, tamper
from tests.support.sites import small
from twin.state import Draft, State
from wardtwin.home import Home
from wardtwin.intake.backup import back_up
from wardtwin.services.runs import Run, simulate


@pytest.fixture
def home(tmp_path):
    return recorded(tmp_path)


@pytest.fixture
def snapshotted(home, monkeypatch):
    monkeypatch.setattr(sequencer, "SNAPSHOT_EVERY", 50)
    monkeypatch.setattr(snapshots, "MAX_SNAPSHOTS", 12)
    monkeypatch.setattr(snapshots, "KEPT_DENSE", 3)
    with home.sequencer():
        return home


def folded(home, through=None):
    state = State()
    for event in events(home)[:through]:
        state.apply(event)
    return state.dump()


def admit(writer, count):
    for number in range(count):
        writer.record(Draft(Admitted(unit="x"), writer.state.clock, f"{number:032x}"))


def test_snapshots_stay_few_and_spread_and_give_any_past_state(snapshotted):
    with snapshotted.log() as log:
        kept = [seq for (seq,) in log.db.rows("SELECT seq FROM snapshots")]
        assert len(kept) == 12
        assert max(b - a for a, b in zip([0, *kept], kept, strict=False)) < log.head / 4
        for through in (1, kept[4], kept[4] + 7, log.head):
            assert log.state(through).dump() == folded(snapshotted, through)


def test_a_damaged_snapshot_is_only_a_cache(snapshotted):
    tamper(snapshotted, """UPDATE snapshots SET state = replace(state, '"unit":"g', '"unit":"x')""")
    with snapshotted.sequencer() as writer:
        assert writer.state.dump() == folded(snapshotted)
        assert writer.log.snapshot_state(writer.log.head).seq > 0  # they were made again


def test_a_snapshot_of_another_release_is_passed_over(snapshotted, monkeypatch):
    with snapshotted.log() as log:
        assert log.snapshots.newest(log.head)
        monkeypatch.setattr(snapshots, "_fold_fingerprint", lambda: b"another fold")
        assert log.snapshots.newest(log.head) is None


def test_a_time_leads_to_the_last_event_by_then(home):
    logged = events(home)
    with home.log() as log:
        assert log.seq_at(logged[0].at - 1) == 0
        for event in logged[::97]:
            assert log.seq_at(event.at) == max(e.seq for e in logged if e.at <= event.at)


def test_a_long_transaction_holds_little_and_shows_nothing_until_it_ends(home):
    before = bodies(home)
    with pytest.raises(KeyboardInterrupt), home.sequencer() as writer, writer.all_or_nothing():
        admit(writer, 1200)
        assert len(writer.staged) < sequencer.SPILL_EVENTS
        assert bodies(home) == before
        raise KeyboardInterrupt
    assert bodies(home) == before
    with home.sequencer() as writer, writer.all_or_nothing():
        admit(writer, 1200)
    assert verify(home.log_path, home.models).events == len(before) + 1200


ALTERED = "event 40 was altered"
TAMPERINGS = {
    "UPDATE events SET body = replace(body, '2026', '2027') WHERE seq = 40": ALTERED,
    "UPDATE events SET body = x'00ff' WHERE seq = 40": ALTERED,
    "UPDATE events SET type = 'ward.other' WHERE seq = 40": ALTERED,
    "UPDATE events SET subject = 'ab' WHERE seq = 40": ALTERED,
    "UPDATE events SET clock = clock + 1 WHERE seq = 40": ALTERED,
    "UPDATE events SET received = 'never' WHERE seq = 40": ALTERED,
    "UPDATE events SET link = 7 WHERE seq = 40": ALTERED,
    "DELETE FROM events WHERE seq = 1": "event 1 is missing",
    "DELETE FROM events WHERE seq BETWEEN 40 AND 42": "events 40 to 42 are missing",
    "DELETE FROM events WHERE seq > 900": "events 901 to",
    "UPDATE notes SET value = '6' WHERE key = 'seed'": "seal",
    "DELETE FROM seal": "seal",
    "DROP TABLE events": "no such table",
}


@pytest.mark.parametrize("sql", TAMPERINGS)
def test_verify_finds_it_and_the_twin_will_not_write_on(home, sql):
    assert not verify(home.log_path, home.models).faults
    tamper(home, sql)
    assert TAMPERINGS[sql] in verify(home.log_path, home.models).faults[0]
    with pytest.raises(Damaged, match="restore it from a backup"):
        simulate(home, Run(days=DAYS + 1))


@pytest.mark.parametrize("harm", ["garbled", "cut short", "emptied", "another file"])
def test_a_damaged_file_is_named_as_such(home, harm):
    content = home.log_path.read_bytes()
    middle = len(content) // 2
    home.log_path.write_bytes(
        {
            "garbled": content[:middle] + b"\xff" * 40_000 + content[middle + 40_000 :],
            "cut short": content[:middle],
            "emptied": b"",
            "another file": b"id,admitted\n" * 100,
        }[harm]
    )
    assert verify(home.log_path, home.models).faults
    with pytest.raises(Damaged):
        simulate(home, Run(days=DAYS + 1))


def test_a_full_disk_stops_the_run_and_it_goes_on_as_if_nothing_had_happened(home, tmp_path):
    cramped = Home(tmp_path / "cramped")
    simulate(cramped, Run(small(), seed=5, days=1))
    with pytest.raises(WardtwinError, match="full"), cramped.sequencer() as writer:
        writer.log.db.run("PRAGMA max_page_count = 1")  # no more pages than it has
        admit(writer, 400)
        writer.commit()
    simulate(cramped, Run(days=DAYS))
    assert bodies(cramped) == bodies(home)


def test_a_newer_format_is_refused(home, monkeypatch):
    tamper(home, "PRAGMA user_version = 3")
    with pytest.raises(BadInput, match=r"log format 3.*upgrade"):
        home.log()
    with monkeypatch.context() as later:
        later.setattr("agents.models.FORMAT", 2)
        digest = home.models.save(Model({}))
    with pytest.raises(BadInput, match=r"model format 2.*upgrade"):
        home.models.load(digest)


def test_a_backup_taken_in_mid_write_goes_on_like_the_original(home, tmp_path):
    home.secret("pseudonym.key")
    backup = Home(tmp_path / "backups" / "first")
    with home.sequencer() as writer:
        writer.log.db.begin()
        admit(writer, 5)
        writer.log.append(writer.staged)
        back_up(home, backup.path)
        with pytest.raises(BadInput, match="not empty"):
            back_up(home, backup.path)
    assert not (backup.path / "secrets").exists()
    assert backup.log_path.stat().st_mode & 0o077 == backup.path.stat().st_mode & 0o077 == 0
    for each in (home, backup):
        simulate(each, Run(days=DAYS + 1))
    assert bodies(backup) == bodies(home)


def test_a_damaged_log_makes_no_backup(home, tmp_path):
    tamper(home, "DELETE FROM events WHERE seq = 40")
    with pytest.raises(Damaged):
        back_up(home, tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


def test_snapshots_are_void_after_a_change_in_any_folder_of_the_fold(tmp_path, monkeypatch):
    fingerprint = snapshots._fold_fingerprint.__wrapped__
    for package in (snapshots.twin, snapshots.bus_schemas):
        monkeypatch.setattr(package, "__path__", [str(tmp_path / package.__name__)])
        (source := tmp_path / package.__name__ / "any" / "new" / "rule.py").parent.mkdir(
            parents=True
        )
        before = fingerprint()
        source.write_text("beds = 1")
        assert fingerprint() != before


@pytest.mark.parametrize("events", [3, 601])
def test_all_or_nothing_publishes_only_what_is_small(home, events):
    with home.sequencer() as writer:
        head = writer.log.head
        with writer.all_or_nothing(publish_up_to=600):
            admit(writer, events)
        assert writer.log.head == head + events
        assert len(writer.commit()) == (events if events <= 600 else 0)
        assert not writer.commit()

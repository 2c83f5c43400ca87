"""`log prune` and `log erase`."""

import re
from datetime import date, timedelta

import pytest

from bus_schemas.errors import BadInput
from replay import sequencer
from replay.log.backup import intact_since, verify
from replay.log.database import Damaged
from replay.log.export import bundle, import_export
from replay.rerun import rerun
from replay.rerun.options import ReplayOptions
from tests.support.logs import DAYS, bodies, events, recorded, tamper
from tests.support.rig import wardtwin
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.retention import erase, prune
from wardtwin.services.runs import Run, simulate

CUT = date(2026, 1, 9)
TOTALS = ("census.taken", "clinic.closed")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A log that has patients in its snapshots, and in pages that are no longer in use."""
    monkeypatch.setattr(sequencer, "SNAPSHOT_EVERY", 200)
    home = recorded(tmp_path)
    with home.sequencer():
        pass
    tamper(
        home,
        "PRAGMA secure_delete = OFF; CREATE TABLE gone AS SELECT * FROM events; DROP TABLE gone",
    )
    return home


def on_disk(home):
    """Every pseudonym in any file of the directory."""
    content = b" ".join(path.read_bytes() for path in home.path.rglob("*") if path.is_file())
    return {found.decode() for found in re.findall(rb'"([0-9a-f]{16,32})"', content)}


def replayed(home):
    with home.log() as log:
        return rerun(log, home.models, ReplayOptions())


def test_prune_removes_finished_episodes_and_leaves_the_totals(home):
    before, totals, census = events(home), events(home, *TOTALS), home.state().census
    last = {event.subject: event for event in before if event.subject}
    ends = ("ward.discharged", "clinic.visit_started", "clinic.turned_away", "waitlist.left")
    over = {name for name, e in last.items() if e.type in ends and e.time.date() < CUT}
    kept = {name for name, e in last.items() if e.time.date() >= CUT}
    kept |= set(home.state().wards.stays)
    assert len(over) > 100 and over <= on_disk(home)

    record = prune(home, CUT)

    assert not over & on_disk(home)
    after = events(home)
    assert [e.seq for e in after if e.subject in kept] == [
        e.seq for e in before if e.subject in kept
    ]
    assert events(home, *TOTALS) == totals
    assert home.state().census == census
    verdict = verify(home.log_path, home.models)
    assert (verdict.faults, verdict.redactions) == ([], [record])
    found = replayed(home)
    assert [each.last_seq for each in found.inexact] == [record.inexact_through]
    assert found.skipped and not found.changes
    assert prune(home, CUT) is None
    with home.log() as log:
        assert intact_since(log) == intact_since(log, date.min) == CUT


def test_a_pruned_simulation_goes_on_with_the_same_patients(home, tmp_path):
    whole = recorded(tmp_path / "whole")
    for cut in (CUT, CUT + timedelta(2)):
        prune(home, cut)
    for each in (home, whole):
        simulate(each, Run(days=DAYS + 2))
    assert [e.data for e in events(home, *TOTALS)] == [e.data for e in events(whole, *TOTALS)]
    found = replayed(home)
    assert found.agents["admitter"].same >= 32 and not found.changes
    assert len(events(home, "log.checkpoint")) == 1


@pytest.mark.parametrize("who", ["left", "in bed", "in bed from the start", "listed", "booked"])
def test_erase_removes_one_patient_wherever_they_are(home, who):
    state, logged = home.state(), events(home)
    with_rows = {event.subject for event in logged}
    subject = {
        "left": events(home, "ward.discharged")[3].subject,
        "in bed": next(name for name in state.wards.stays if name in with_rows),
        "in bed from the start": next(name for name in state.wards.stays if name not in with_rows),
        "listed": next(
            e.subject for e in events(home, "waitlist.joined") if state.waitlist.class_of(e.subject)
        ),
        "booked": next(name for each in state.clinic.sessions.values() for name in each.expected),
    }[who]
    others = set(re.findall(r'"([0-9a-f]{16,32})"', "".join(bodies(home)))) - {subject}

    record = erase(home, subject)

    assert record.rows == sum(event.subject == subject for event in logged)
    assert subject not in on_disk(home)
    assert all(name in "".join(bodies(home)) for name in list(others)[::20])
    assert not verify(home.log_path, home.models).faults
    simulate(home, Run(days=DAYS + 1))
    assert not replayed(home).changes


def test_only_the_stay_of_an_erased_patient_is_no_longer_exact(home):
    admitted = {event.subject: event for event in events(home, "ward.admitted")}
    left = next(e for e in events(home, "ward.discharged") if e.subject in admitted)
    record = erase(home, left.subject)
    assert (record.inexact_from, record.inexact_through) == (admitted[left.subject].seq, left.seq)
    said = wardtwin("replay", "--data", home.path).stdout
    assert f"to {left.seq:,} (" in said and "no longer exact" in said
    assert "Every action is the same" in said


def test_an_unknown_patient_is_named_as_such_and_nothing_changes(home):
    before = bodies(home)
    with pytest.raises(BadInput, match="no patient"):
        erase(home, "ab" * 8)
    assert bodies(home) == before


def test_it_does_not_launder_a_damaged_log(home):
    tamper(home, "DELETE FROM events WHERE seq = 40")
    with pytest.raises(Damaged):
        prune(home, CUT)
    assert verify(home.log_path, home.models).faults == ["event 40 is missing"]


def test_a_row_lost_after_pruning_is_still_found(home):
    prune(home, CUT)
    tamper(home, "DELETE FROM events WHERE type = 'census.taken' AND body LIKE '%01-06\"%'")
    assert "missing" in verify(home.log_path, home.models).faults[0]


def test_a_pruned_log_survives_export_and_import(home, tmp_path):
    prune(home, CUT)
    file, copy = tmp_path / "export.jsonl", Home(tmp_path / "copy")
    with home.log() as log:
        file.write_text("\n".join(bundle(log, home.models)))
    with copy.sequencer() as writer:
        import_export(file, writer, copy.models)
    assert bodies(copy) == bodies(home)
    assert copy.state() == home.state()


STAYS = """id,patient,admitted,discharged,unit
V1,P1,2024-03-01,2024-03-04,west
V2,P2,2024-03-02,2024-03-05,west
V3,P1,2024-03-10,2024-03-12,west
V4,P3,2024-03-03,2024-03-11,west
V5,P4,2024-03-02,,west
V6,P5,2024-03-14,2024-03-16,west
"""


def test_real_patients_go_by_their_numbers_and_an_old_extract_cannot_bring_them_back(tmp_path):
    home, file = Home(tmp_path / "real"), tmp_path / "stays.csv"
    file.write_text(STAYS)
    load = ("import", "stays", file, "--data", home.path)
    wardtwin(*load)
    census, pseudonyms = home.state().census.days, pseudonyms_of(home)

    def left():
        content = home.log_path.read_bytes()
        names = [("visit", f"V{n}") for n in range(1, 7)] + [("patient", "P1"), ("patient", "P2")]
        return [name for scope, name in names if pseudonyms.of(scope, name).encode() in content]

    assert left() == ["V1", "V2", "V3", "V4", "V5", "V6", "P1", "P2"]
    assert erase(home, "P1").rows == 4
    assert left() == ["V2", "V4", "V5", "V6", "P2"]
    prune(home, date(2024, 3, 8))
    assert erase(home, "V6", "visit").rows == 2
    wardtwin(*load)
    assert left() == ["V4", "V5"]
    assert home.state().census.days == census
    assert not verify(home.log_path, home.models).faults

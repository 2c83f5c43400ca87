"""What prune and erase refuse, and the copies of a log that they must reach."""

import subprocess
import sys
from datetime import date, datetime

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.messages.intake import FeedHeard
from tests.support import rig
from tests.support.hl7_feed import adt, message, patient, segment
from tests.support.logs import bodies, tamper
from twin.state import Draft
from wardtwin.home import COPY
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.retention import erase, prune

STAYS = (
    "visit number,patient id,admitted,discharged\n"
    "V1,M1,2024-03-01 10:00,2024-03-03 10:00\nV2,M2,2024-03-20 10:00,2024-03-22 10:00\n"
)


@pytest.fixture(autouse=True)
def stays(home, tmp_path):
    (path := tmp_path / "stays.csv").write_text(STAYS)
    import_files(home, "stays", Files([path], as_of=date(2024, 3, 31)))
    return path


@pytest.mark.parametrize("before", [date(2206, 1, 20), date(2025, 3, 10), date(2024, 4, 3)])
def test_a_day_after_the_logs_last_prunes_nothing_unasked(home, before):
    logged = bodies(home)
    with pytest.raises(BadInput, match=r"the log ends on 2024-04-01.*--yes"):
        prune(home, before)
    assert bodies(home) == logged
    assert prune(home, before, everything=True).rows == 4


def test_nor_does_a_day_to_come_in_a_log_whose_clock_ran_away(home):
    with home.sequencer() as sequencer:
        sequencer.record(Draft(FeedHeard(), 7_400_000_000))  # in 2204
        sequencer.commit()
    with pytest.raises(BadInput, match="--yes"):
        prune(home, date(2106, 1, 20))


def test_a_number_that_is_not_utf_8_is_refused(home):
    with pytest.raises(BadInput, match="not UTF-8"):
        erase(home, b"M\xff".decode(errors="surrogateescape"))


KILLED = """
import os, sys
from pathlib import Path
from wardtwin.home import Home
from wardtwin.intake import backup, work, write_queue

home, die = Home(sys.argv[1]), lambda *_: os.kill(os.getpid(), 9)
if sys.argv[2] == "backup":
    Path.replace = die
    backup.back_up(home, home.path.parent / "backups" / "monday")
else:
    work.Undo.run = die
    write_queue.rehearse(home, work.Undo())
"""


@pytest.mark.parametrize("command", ["backup", "dry run"])
def test_erasure_reaches_the_copy_that_a_killed_command_left(home, tmp_path, command):
    def holders():
        files = (path for path in tmp_path.rglob("*") if path.is_file())
        return [path for path in files if visit in path.read_bytes()]

    visit = pseudonyms_of(home).of("visit", "V1").encode()
    arguments = [sys.executable, "-c", KILLED, home.path, command]
    assert subprocess.run(arguments, env=rig.environment()).returncode == -9
    assert len(holders()) == 2
    erase(home, "M1")
    assert not holders()


def test_erasure_waits_for_a_copy_that_is_in_use(home):
    with home.scratch(COPY) as folder, pytest.raises(BadInput, match="has a copy of the log"):
        try:
            erase(home, "M1")
        finally:
            assert folder.exists()
    assert erase(home, "M1").rows == 2


def test_erasure_writes_nothing_in_the_systems_temporary_folder(home, tmp_path):
    tamper(home, "CREATE TABLE ballast AS SELECT zeroblob(8000000)")  # more than SQLite's cache
    (temporary := tmp_path / "temporary").mkdir()
    untouched = temporary.stat().st_mtime_ns
    rig.wardtwin("log", "erase", "M1", "--data", home.path, env={"SQLITE_TMPDIR": str(temporary)})
    assert temporary.stat().st_mtime_ns == untouched


def hear(home, *messages):
    (path := home.path.parent / "messages.hl7").write_text("".join(messages))
    return import_files(home, "hl7", Files([path]))


def in_beds(home):
    of, stays = pseudonyms_of(home).of, home.state().wards.stays
    return {n: stays[s].unit for n in range(10) if (s := of("visit", f"VIS88{n}")) in stays}


EARLIER = {
    "pre-admitted": [adt("A05", 5, "202403021000")],
    "pending": [adt("A14", 5, "202403021000")],
    "an outpatient": [adt("A04", 5, "202403021000", fields={2: "O"})],
    "cancelled": [adt("A01", 5, "202403021000"), adt("A11", 5, "202403021000")],
    "discharged": [adt("A01", 5, "202403021000"), adt("A03", 5, "202403041000")],
}


@pytest.mark.parametrize("earlier", EARLIER)
@pytest.mark.parametrize("event", ["A01", "A06"])
def test_an_admission_after_a_prune_is_taken(home, earlier, event):
    for each in EARLIER[earlier]:
        hear(home, each)
    hear(home, adt("A01", 9, "202404012300"), adt("A03", 9, "202404020900"))
    prune(home, date(2024, 3, 10))
    assert pseudonyms_of(home).of("patient", "MRN775").encode() not in home.log_path.read_bytes()
    hear(home, adt(event, 5, "202404021000"))
    hear(home, adt("A02", 5, "202404031000", "South"), *EARLIER[earlier])
    assert in_beds(home) == {5: "South"}
    hear(home, adt("A03", 5, "202404051000"))
    assert in_beds(home) == {}


def test_a_pruned_stay_stays_out_until_a_bed_list_has_it(home, tmp_path):
    hear(home, *EARLIER["discharged"], adt("A01", 6, "202403251000"))
    prune(home, date(2024, 3, 10))
    again = hear(home, EARLIER["discharged"][0], adt("A08", 5, "202404011000"))
    assert again.left_out == {"erased or pruned before": 1} and in_beds(home) == {6: "North"}
    (listed := tmp_path / "beds.csv").write_text("id,unit\nVIS885,North\nVIS886,North\n")
    import_files(home, "bed list", Files([listed], as_of=datetime(2024, 4, 2, 8)))
    assert in_beds(home) == {5: "North", 6: "North"}


def test_an_erased_stay_stays_out_whatever_more_is_said_of_it(home):
    hear(home, admission := adt("A01", 5, "202404021000"))
    erase(home, "MRN775")
    hear(home, admission, *(adt(event, 5, "202404031000") for event in ("A02", "A06", "A08")))
    assert pseudonyms_of(home).of("visit", "VIS885").encode() not in home.log_path.read_bytes()


def test_a_prune_keeps_what_an_open_stay_was_told_under_its_old_number(home):
    fields = segment("PV1", {2: "I", 19: "VIS886"}), segment("MRG", {1: "MRN775", 5: "VIS885"})
    renumbered = message("ADT^A50", "202403031000", patient(5), *reversed(fields))
    hear(home, adt("A01", 5, "202403021000"), renumbered)
    (before,) = home.state().wards.stays.values()
    prune(home, date(2024, 3, 10))
    hear(home, adt("A02", 6, "202404031000", "South"))
    (after,) = home.state().wards.stays.values()
    assert (after.unit, after.admitted) == ("South", before.admitted)


@pytest.mark.parametrize("event", ["A13", "A02"])
def test_a_pruned_stay_that_goes_on_is_in_its_bed_until_its_discharge(home, event):
    def later(event, when, occurred=""):
        fields = {2: "I", 3: "South", 19: "VIS885", 44: "202403021000"}
        happened = segment("EVN", {2: when, 6: occurred})
        return message(f"ADT^{event}", when, happened, patient(5), segment("PV1", fields))

    old = adt("A01", 5, "202403021000"), adt("A03", 5, "202403051000")
    hear(home, *old, adt("A01", 6, "202403251000"))
    prune(home, date(2024, 3, 10))
    hear(home, later(event, "202404021000", "202403051000" * (event == "A13")), *old)
    assert in_beds(home) == {5: "South", 6: "North"}
    hear(home, later("A03", "202404031000"))
    assert in_beds(home) == {6: "North"}

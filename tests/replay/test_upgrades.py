"""A log of real-style data that the first release wrote: `format-1-real/make.sh` says how."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.messages import facts
from bus_schemas.site.file import changed
from bus_schemas.stored_facts import KINDS, fact_from
from bus_schemas.upgrades import FACTS, FORMAT, upgraded
from replay.log.backup import verify
from replay.log.database import Damaged
from tests.support.episodes import erasable, load_fhir
from tests.support.hl7_feed import adt
from tests.support.logs import bodies, tamper
from tests.support.rig import environment
from wardtwin.api.census import census_days, is_complete
from wardtwin.home import Home
from wardtwin.intake import retention
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.store.notes import Sources
from wardtwin.intake.work import Remap
from wardtwin.intake.write_queue import submit

SIMULATED, REAL = (Path(__file__).parent / name for name in ("format-1", "format-1-real"))


@pytest.fixture
def old(tmp_path):
    return Home(shutil.copytree(REAL / "data", tmp_path / "data"))


def census(home):
    return [
        {"date": str(day.date), "occupied": day.occupied, "complete": is_complete(day)}
        for day in census_days(home)
    ]


def dump(home):
    with closing(sqlite3.connect(home.log_path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


@pytest.mark.parametrize(
    ("data", "released"),
    [(REAL / "data", REAL / "census.json"), (SIMULATED, SIMULATED / "census.json")],
)
def test_format_1_verifies_and_gives_its_census_before_and_after_migration(
    tmp_path, data, released
):
    home, expected = (
        Home(shutil.copytree(data, tmp_path / "data")),
        json.loads(released.read_text()),
    )
    before, events = dump(home), bodies(home)
    assert expected and census(home) == expected
    assert not verify(home.log_path, home.models).faults
    assert dump(home) == before and before[0] == 1  # reading changes nothing

    with home.sequencer():
        pass
    assert dump(home)[0] == FORMAT
    assert census(home) == expected and bodies(home) == events
    assert not verify(home.log_path, home.models).faults


def test_the_notes_can_be_read_before_migration(old):
    with old.log() as log:
        sources = Sources.load(log.db)
    assert [each.undone for each in sources.imports] == [n == 5 for n in range(1, 11)]
    assert {each.format for each in sources.imports} == {1}


def test_it_takes_an_import_ends_an_old_stay_by_hl7_and_erases_an_old_patient(old, tmp_path):
    long_stay, counted = pseudonyms_of(old).of("visit", "VIS8871"), census(old)
    assert long_stay in old.state().wards.stays

    (stays := tmp_path / "stays.csv").write_text(
        "visit number,admitted,discharged,ward\nVIS88999,2024-04-10 10:00,2024-04-12 10:00,ELM\n"
    )
    summary = import_files(old, "stays", Files([stays]))
    assert (summary.number, summary.new, summary.changed) == (11, 1, 0)
    rises = {
        now["date"]: now["occupied"] - was["occupied"]
        for was, now in zip(counted, census(old), strict=True)
        if now["occupied"] != was["occupied"]
    }
    assert rises == {"2024-04-10": 1, "2024-04-11": 1}

    (messages := tmp_path / "more.hl7").write_text(adt("A03", 71, "202404231200"))
    assert import_files(old, "hl7", Files([messages])).changed == 1
    assert long_stay not in old.state().wards.stays

    merged = [pseudonyms_of(old).of("visit", f"VIS88{number}") for number in (40, 304)]
    assert all(any(visit in body for body in bodies(old)) for visit in merged)
    retention.erase(old, "MRN7740")
    assert not any(visit.encode() in old.log_path.read_bytes() for visit in merged)
    assert not verify(old.log_path, old.models).faults


def test_old_rows_are_known_and_the_erased_and_pruned_stay_out(old):
    stays = import_files(old, "stays", Files([REAL / "inputs" / "stays-later.csv"]))
    assert (stays.new, stays.changed, stays.known) == (0, 0, 9)
    messages = import_files(old, "hl7", Files([REAL / "inputs" / "messages.hl7"]))
    assert (messages.new, messages.changed) == (0, 0)
    assert messages.left_out["erased or pruned before"] == 1
    assert import_files(old, "stays", Files([REAL / "inputs" / "stays.csv"])).new == 0


def test_a_pre_admission_that_format_1_pruned_shuts_out_no_admission(old, tmp_path):
    visit = pseudonyms_of(old).of("visit", "VIS88777")
    digest = int.from_bytes(sha256(visit.encode()).digest()[:8], signed=True)
    tamper(old, f"INSERT INTO intake_forgotten VALUES ({digest})")
    (messages := tmp_path / "more.hl7").write_text(adt("A01", 777, "202404231200"))
    import_files(old, "hl7", Files([messages]))
    assert visit in old.state().wards.stays


def test_working_every_old_record_out_again_changes_no_count(old):
    counted = [day["occupied"] for day in census(old)]
    site = changed(old.state().site, {"intake": {"default_unit": "elsewhere"}}, "the test")
    submit(old, Remap(site=site))
    assert [day["occupied"] for day in census(old)] == counted


KILLED_IN_MIGRATION = """
import os, sys
from replay.log import migration
from wardtwin.home import Home

migration._migrate_notes = lambda *_: os.kill(os.getpid(), 9)
with Home(sys.argv[1]).sequencer():
    pass
"""


def test_a_migration_that_is_killed_leaves_format_1_whole(old):
    before = dump(old)
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_IN_MIGRATION, old.path], env=environment()
    )
    assert killed.returncode == -9 and dump(old) == before
    with old.sequencer():
        assert dump(old)[0] == FORMAT


def test_a_migration_that_meets_damage_changes_nothing(old):
    tamper(old, "UPDATE intake_records SET facts = '[[1,2,\"Stay\",[]]]' WHERE rowid % 50 = 0")
    before = dump(old)
    with pytest.raises(Damaged, match="not of format 1"), old.sequencer():
        pass
    assert dump(old) == before


def test_a_renamed_key_in_a_record_or_a_note_is_an_error(old):
    with old.sequencer():
        pass
    tamper(old, "UPDATE intake_records SET facts = replace(facts, 'discharged', 'ended')")
    with pytest.raises(BadInput, match="records cannot be read"):
        import_files(old, "stays", Files([REAL / "inputs" / "stays-later.csv"]))
    tamper(old, "UPDATE intake_notes SET value = replace(value, '\"imports\"', '\"loads\"')")
    with old.log() as log, pytest.raises(Damaged, match="note 'sources'"):
        Sources.load(log.db)


STORED_BY_FORMAT_1 = {
    "Stay": "admitted discharged location route patient_class patient dates_only moves cancelled",
    "Placement": "entered left location patient",
    "Movement": "kind at recorded location bed route patient_class patient prior_location admitted "
    "discharged",
    "Sighting": "location admitted patient",
    "Absence": "estimate",
    "Merge": "patient",
    "Appointment": "status starts provider walk_in dates_only recorded booked arrived seen "
    "cancelled patient traits",
    "Listing": "joined patient_class admitted left patient",
}


@pytest.mark.parametrize("kind", STORED_BY_FORMAT_1)
@pytest.mark.parametrize("value", ["given", None, "", False, []])
def test_each_value_of_a_format_1_fact_comes_back_in_its_field(kind, value):
    fields = STORED_BY_FORMAT_1[kind].split()
    values = [f"{field} given" if value == "given" else value for field in fields]
    ((_, _, name, stored),) = upgraded([[1, 2, kind, values]], FACTS, 1)
    fact = fact_from(name, "subject", stored)
    assert [getattr(fact, field) for field in fields] == [() if v == [] else v for v in values]


def test_every_kind_of_fact_has_a_stored_name():
    assert set(facts.Fact.__args__) == set(KINDS.values())


def test_a_fhir_servers_id_is_no_record_number(old):
    visits = ["VIS88501", "VIS88502"]
    assert erasable(old, "2001", visits) == []
    assert erasable(old, "2001", visits, "fhir-patient") == ["VIS88501"]
    load_fhir(old, {"resourceType": "Patient", "id": "2002", "identifier": [{"value": "2001"}]})
    assert erasable(old, "2001", visits) == ["VIS88502"]

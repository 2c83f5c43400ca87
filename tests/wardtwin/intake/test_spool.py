"""What a live feed says while the twin is busy or down."""

from threading import Event, Thread
from time import monotonic
from types import SimpleNamespace

import pytest

from bus_schemas.errors import BadInput, WardtwinError
from bus_schemas.replies import Confirmed, Refused
from bus_schemas.site import Site
from replay.runner import Pace
from tests.support import rig
from tests.support.hl7_feed import RECORD_PREFIX, SURNAME, VISIT_PREFIX, adt, send
from tests.support.logs import events
from wardtwin.home import Home
from wardtwin.intake import retention
from wardtwin.intake import spool as spooling
from wardtwin.intake.backup import back_up
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.live import Live
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.readers.hl7.facts import facts_in
from wardtwin.intake.readers.hl7.message import Hl7Message
from wardtwin.intake.spool import Spool
from wardtwin.intake.work import Load
from wardtwin.services.hl7 import handover
from wardtwin.services.hl7.mllp import MllpOptions
from wardtwin.services.processes import Controls, Network, serve_twin
from wardtwin.services.runs import Run

QUIET = Site(agents={"planner": "off"})


@pytest.fixture
def stays(tmp_path):
    (path := tmp_path / "stays.csv").write_text("id,admitted,discharged\n1,2024-03-01,2024-03-03\n")
    return Files([path], QUIET)


@pytest.fixture
def spool(home, stays, monkeypatch):
    monkeypatch.setattr(handover, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(handover, "RESEND_SECONDS", 0.05)
    import_files(home, "stays", stays)
    with Spool(home) as spool:
        yield spool


def report(home, spool, event, visit, reply=None):
    """Deliver a message to a twin that gives this reply."""
    message = Hl7Message(adt(event, visit, "202403051430" if event == "A01" else "202403051800"))
    deliver = handover.deliverer(home, spool, lambda *_: reply)
    deliver(facts_in(message, QUIET, pseudonyms_of(home)))


def everything_in(home):
    return b"".join(path.read_bytes() for path in home.path.rglob("*") if path.is_file())


def in_beds(home, keys=None):
    of, stays = pseudonyms_of(keys or home).of, home.state().wards.stays
    return {visit for visit in range(10) if of("visit", f"{VISIT_PREFIX}{visit}") in stays}


def test_hl7_is_acknowledged_during_an_import_and_logged_after_it(
    home, spool, stays, mosquitto, monkeypatch
):
    began, may_end, started, run = Event(), Event(), [], Load.run

    def slowly(*arguments):
        began.set()
        may_end.wait(rig.PATIENCE_SECONDS)
        return run(*arguments)

    monkeypatch.setattr(Load, "run", slowly)
    controls, network = Controls(on_start=started.append), Network(mosquitto, hl7=MllpOptions(0))
    twin = Thread(target=serve_twin, args=(home, Run(live_feed=True), Pace(), network, controls))
    twin.start()
    try:
        address = rig.wait_for(lambda: started)[0].hl7
        (importing := Thread(target=import_files, args=(home, "stays", stays))).start()
        assert began.wait(rig.PATIENCE_SECONDS)
        messages = [adt("A01", visit, "202403051430") for visit in (2, 3, 4)]
        answers = send(address, [*messages, adt("A03", 3, "202403051800")])
        assert [code for code, _ in answers] == ["AA"] * 4
        assert (spool.count(), in_beds(home)) == (4, set())
        stored = everything_in(home).decode("latin-1")
        assert not any(secret in stored for secret in (SURNAME, RECORD_PREFIX, VISIT_PREFIX))
        may_end.set()
        importing.join()
        rig.wait_for(lambda: not spool.count())
    finally:
        may_end.set()
        controls.stop.set()
        twin.join()
    assert in_beds(home) == {2, 4} and len(events(home, "ward.admitted")) == 4
    assert spool.path.stat().st_mode & 0o077 == 0


def test_no_message_overtakes_those_that_wait(home, spool):
    confirmed = Confirmed(id="any", seq=0)
    report(home, spool, "A01", 2, confirmed)
    assert not spool.path.exists()
    report(home, spool, "A01", 3)
    report(home, spool, "A03", 3, confirmed)
    assert spool.count() == 2


def test_erasure_reaches_a_patient_who_is_only_in_the_spool(home, spool):
    for visit in (2, 3):
        report(home, spool, "A01", visit)
    of = pseudonyms_of(home).of
    theirs = [of("visit", f"{VISIT_PREFIX}2").encode(), of("patient", f"{RECORD_PREFIX}2").encode()]
    assert all(pseudonym in everything_in(home) for pseudonym in theirs)
    retention.erase(home, f"{RECORD_PREFIX}2")
    assert not any(pseudonym in everything_in(home) for pseudonym in theirs)
    assert in_beds(home) == {3}


def test_a_backup_has_what_waits_and_a_failed_commit_loses_none_of_it(home, spool, tmp_path):
    def full_disk():
        raise WardtwinError("full")

    report(home, spool, "A01", 2)
    back_up(home, tmp_path / "backup")
    backup = Home(tmp_path / "backup")
    with Spool(backup) as copy:
        with pytest.raises(WardtwinError, match="full"), backup.sequencer() as sequencer:
            copy.drain(Live(sequencer, backup.models, None), full_disk)
        with backup.sequencer() as sequencer:
            copy.drain(Live(sequencer, backup.models, None), sequencer.commit)
        assert (copy.count(), in_beds(backup, keys=home)) == (0, {2})


def test_a_fault_of_ours_is_no_refusal(home, spool, monkeypatch):
    forbidden = Refused(code="forbidden", reason="this twin takes no live feed")
    monkeypatch.setattr(spooling, "MAX_MESSAGES", 0)
    for reply in (forbidden, None):
        with pytest.raises(WardtwinError, match=r"no live feed|wait for the twin") as raised:
            report(home, spool, "A01", 2, reply)
        assert raised.type is WardtwinError


def test_messages_under_another_key_stop_the_twin_and_are_kept(home, spool, tmp_path):
    report(Home(tmp_path / "other"), spool, "A01", 2)
    with home.sequencer() as sequencer, pytest.raises(BadInput, match="another key"):
        spool.drain(Live(sequencer, home.models, None), sequencer.commit)
    assert spool.count() == 1


def test_a_steady_sender_leaves_the_spool_once_the_twin_takes_from_it(home, spool, monkeypatch):
    def take_one(*_):
        spool._rows("DELETE FROM reports WHERE number = (SELECT min(number) FROM reports)")

    for visit in (2, 3, 4):
        report(home, spool, "A01", visit)
    take_one()
    monkeypatch.setattr(spooling, "DRAIN_SECONDS", rig.PATIENCE_SECONDS)
    monkeypatch.setattr(spooling, "time", SimpleNamespace(monotonic=monotonic, sleep=take_one))
    report(home, spool, "A01", 5, Confirmed(id="1", seq=0))
    assert spool.count() == 0

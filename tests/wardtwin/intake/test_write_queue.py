"""Commands that a running twin carries out."""

import signal

import pytest

from bus_schemas.errors import BadInput
from tests.support import rig
from tests.support.logs import tamper
from wardtwin.home import Home
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import WriteQueue, submit

STAYS = "id,admitted,discharged,unit\n1,2024-03-01,2024-03-03,east\n2,2024-03-02,,east\n"
SITE = """
wards.east.beds = 9

[waitlist]
unit = "west"
pools.all.beds = 4
classes.routine = { pool = "all", arrivals_per_day = 1, stay = { mean_days = 3, sd_days = 1 } }
"""


def test_a_refused_import_leaves_the_site_as_it_was(tmp_path, mosquitto):
    stays, listings, site = (tmp_path / name for name in ("stays.csv", "list.csv", "site.toml"))
    stays.write_text(STAYS)
    listings.write_text("id,joined,class\n7,2024-03-02,urgent\n")
    site.write_text(SITE)
    data = ("--data", tmp_path / "data")

    def sites():
        events = rig.messages(data[1])
        return [event["data"]["site"] for event in events if event["type"] == "site.configured"]

    rig.wardtwin("import", "stays", stays, *data)
    with rig.Service("serve", "twin", *data, "--broker", mosquitto, "--port", 0) as twin:
        twin.says("Ctrl-C")
        before = sites()
        done = rig.wardtwin("import", "waitlist", listings, "--site", site, *data, status=2)
        assert "urgent" in done.stderr
        assert sites() == before
        rig.wardtwin("import", "stays", stays, "--site", site, *data)
        assert sites()[-1]["wards"]["east"]["beds"] == 9


@pytest.fixture
def imported(home, tmp_path):
    """A log with the two stays, and a file with a third."""
    (stays := tmp_path / "stays.csv").write_text(STAYS)
    import_files(home, "stays", Files([stays]))
    stays.write_text(STAYS + "3,2024-03-02,,east\n")
    return stays


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGKILL])
def test_the_import_of_a_command_that_has_gone_is_never_applied(home, imported, how):
    with home.sequencer() as twin:
        with rig.Service("import", "stays", imported, "--data", home.path) as command:
            rig.wait_for(lambda: list(home.path.glob("orders/*/work.json")))
            command.process.send_signal(how)
            command.wait()
        WriteQueue(home, twin)(twin.commit)
    assert len(home.state().wards.stays) == 1 and not list(home.path.glob("orders/*"))


def test_an_order_that_the_first_release_left_is_deleted(home, imported):
    (home.folder("orders") / "1-a.order").write_text('{"work": "undo"}')
    (home.folder("orders/tmpab") / "log.sqlite").write_text("a dry run's copy")
    with home.sequencer() as twin:
        WriteQueue(home, twin)(twin.commit)
    assert len(home.state().wards.stays) == 1 and not list(home.path.glob("orders/*"))


def test_a_twin_of_the_first_release_is_not_waited_for(home, imported):
    with home.sequencer(), pytest.raises(BadInput, match="earlier release, restart it"):
        tamper(home, "PRAGMA user_version = 1")
        submit(home, Undo())


def test_a_dry_run_leaves_no_data_directory(tmp_path):
    (stays := tmp_path / "stays.csv").write_text(STAYS)
    assert import_files(Home(tmp_path / "a" / "b"), "stays", Files([stays]), dry_run=True).new == 2
    assert list(tmp_path.iterdir()) == [stays]

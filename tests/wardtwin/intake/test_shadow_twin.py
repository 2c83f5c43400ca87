"""Whole commands, on a simulated hospital that passes for a real one."""

import json
from collections import Counter

from bus_schemas.site.reading import TableFormat
from tests.support import rig
from tests.support.hl7_feed import RECORD_PREFIX, SURNAME, VISIT_PREFIX, adt, send
from tests.support.logs import bodies, events
from tests.support.real_data import census, day, steady
from tests.support.shadowing import Shadowing
from tests.support.sites import small
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate


def leaks(home, *texts):
    files = [path.read_bytes() for path in home.path.rglob("*") if path.is_file()]
    everything = b"".join([*files, *(text.encode() for text in texts)])
    return [each for each in (SURNAME, RECORD_PREFIX, VISIT_PREFIX) if each.encode() in everything]


def test_a_week_of_hl7_gives_the_same_census_and_visits_and_all_agents_advise(tmp_path, mosquitto):
    """`benchmarks.shadow_month` does this for a month of the whole reference hospital."""
    story = Shadowing(tmp_path, small(), days=7)
    answers, output = story.run("--broker", mosquitto, "--deadline", 60)
    assert {answer[0] for answer in answers} == {"AA"}
    assert story.census(story.shadow) == story.census(story.simulated)
    assert len(story.census(story.shadow)) == 49
    assert story.visits(story.shadow) == story.visits(story.simulated) != Counter()
    types = Counter(event.type for event in events(story.shadow))
    assert types["action.slot_decided"] == 5 * 16 and types["action.occupancy_planned"] >= 6
    assert types["action.delay_predicted"] >= 5
    assert {event.data.outcome for event in events(story.shadow, "action.settled")} == {"shadowed"}
    assert not leaks(story.shadow, output)


def test_commands_work_through_a_running_twin_and_no_identifier_gets_out(home, tmp_path, mosquitto):
    data, extract, beds = ("--data", home.path), tmp_path / "stays.csv", tmp_path / "beds.csv"
    extract.write_text(
        "Visit number,MRN,Name,Admitted,Discharged\n"
        + "".join(
            f"{VISIT_PREFIX}{n},{RECORD_PREFIX}{n},{SURNAME},2024-01-0{n},\n" for n in (1, 2, 3)
        )
    )
    beds.write_text(f"Visit number\n{VISIT_PREFIX}2\n{VISIT_PREFIX}3\n{VISIT_PREFIX}4\n")
    (other_zone := tmp_path / "site.toml").write_text('timezone = "Asia/Kolkata"')
    twin = "--live-feed", "--port", 0, "--broker", mosquitto, "--deadline", 0.01, *data
    with (
        Link(login(mosquitto, home, "dashboard"), ["wardtwin/#"]) as spy,
        rig.Service("serve", "twin", *twin) as served,
    ):
        served.says("Broker")
        printed = rig.wardtwin("import", "stays", extract, *data).stdout
        refused = rig.wardtwin("import", "remap", "--site", other_zone, *data, status=2)
        assert "timezone" in refused.stderr
        with rig.Service("serve", "hl7", "--hl7-port", 0, "--broker", mosquitto, *data) as listener:
            address = listener.says(r"HL7: +([\d.:]+)")[1]
            assert send(address, [adt("A01", 4, "202401041000")] * 2) == [("AA", "1")] * 2
        assert len(home.state().wards.stays) == 4
        reconciled = json.loads(rig.wardtwin("reconcile", beds, "--json", *data).stdout)
        assert reconciled["found"] == {"agreed": 3, "missed discharges": 1}
        assert served.interrupt() == 0
        bus = b"".join(content for _, content in spy.receive(1)).decode()
    assert "feed.reported" in bus and "ward.admitted" in bus and len(home.state().wards.stays) == 3
    assert not leaks(home, bus, printed, refused.stderr, served.output, listener.output)
    assert not list((home.path / "orders").iterdir())


def play(home, path, days=None):
    simulate(home, Run(feed={"stays": ([path], TableFormat())}, days=days))


def test_an_interrupted_file_goes_on_and_a_longer_one_loses_nothing(tmp_path):
    (short := tmp_path / "short.csv").write_text(steady(range(20), per_day=4))
    (longer := tmp_path / "longer.csv").write_text(steady(range(30), per_day=5))
    whole, halted, swapped, plain = (Home(tmp_path / name) for name in "abcd")
    key = whole.secret("pseudonym.key")
    (halted.folder("secrets") / "pseudonym.key").write_text(key)
    play(whole, short)
    play(halted, short, days=9)
    assert max(census(halted)) == day(8)
    play(halted, short)
    assert bodies(halted) == bodies(whole)

    play(swapped, short, days=9)
    play(swapped, longer)
    play(whole, longer)
    play(plain, longer)
    assert census(swapped) == census(whole) == census(plain)
    assert census(whole, complete=True) == census(plain, complete=True) != {}

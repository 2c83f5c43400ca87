from threading import Event
from urllib.request import urlopen

import pytest

from bus_schemas.errors import BadInput, WardtwinError
from bus_schemas.site import Site
from tests.support import rig
from tests.support.hl7_feed import RECORD_PREFIX, SURNAME, VISIT_PREFIX, adt, send
from wardtwin.home import Home
from wardtwin.intake.importing import Files, import_files
from wardtwin.services.hl7.mllp import MllpOptions
from wardtwin.services.hl7.service import Health, serve_hl7
from wardtwin.services.processes import Network


def test_it_is_not_ready_while_it_cannot_store():
    def silent(_):
        raise WardtwinError("the disk is full")

    health = Health()
    assert health.ready()
    with pytest.raises(WardtwinError):
        health.watch(silent, [])
    assert not health.ready()
    health.watch(list, [])
    assert health.ready()


@pytest.mark.parametrize(
    ("site", "words"),
    [
        (Site(timezone="Asia/Kolkata"), "timezone Asia/Kolkata, and the log has Europe/London"),
        (Site(), "timezone UTC, and the log has Europe/London"),
        (Site(name="other", timezone="Europe/London"), "name other, and the log has hospital"),
    ],
)
def test_a_site_file_that_is_not_the_logs_is_refused(tmp_path, site, words):
    home, stays = Home(tmp_path / "data"), tmp_path / "stays.csv"
    stays.write_text("id,admitted,discharged\n1,2024-03-01,2024-03-03\n")
    import_files(home, "stays", Files([stays], timezone="Europe/London"))
    with pytest.raises(BadInput, match=words):
        serve_hl7(home, site, Network(), MllpOptions(0), Event(), print)


def test_serve_hl7_waits_for_the_twin_and_what_it_accepts_survives_a_kill(tmp_path, mosquitto):
    data = tmp_path / "data"
    common = "--data", data, "--broker", mosquitto, "--port", 0
    with rig.Service("serve", "hl7", *common, "--hl7-port", 0) as listener:
        listener.says("Waiting for a twin")
        zone = "--timezone", "Asia/Kolkata"
        with rig.Service("serve", "twin", *common, "--live-feed", *zone) as twin:
            address = listener.says(r"HL7: +(\S+:\d+)")[1]
            twin.says("Ctrl-C")
            answers = send(address, [adt("A01", 1, "202403051430"), adt("A03", 1, SURNAME)])
        with urlopen(listener.says(r"Metrics: (\S+)")[1]) as page:
            metrics = page.read().decode()
        assert listener.interrupt() == 0
    assert [answer[0] for answer in answers] == ["AA", "AE"]
    assert 'wardtwin_hl7_messages_total{outcome="accepted",type="ADT_A01"} 1' in metrics
    (admitted,) = (event for event in rig.messages(data) if event["type"] == "ward.admitted")
    assert admitted["time"] == "2024-03-05T14:30:00+05:30"
    stored = b"".join(path.read_bytes() for path in data.rglob("*") if path.is_file())
    shown = stored.decode("latin-1") + listener.output + twin.output + metrics + repr(answers)
    assert not any(secret in shown for secret in (SURNAME, RECORD_PREFIX, VISIT_PREFIX))

"""The pseudonym key, and the other secrets of a data directory."""

import pytest

from bus_schemas.errors import BadInput
from replay.runner import Pace
from tests.support.logs import tamper
from tests.support.real_data import load, steady
from wardtwin.intake.pseudonyms import Pseudonyms, pseudonyms_of
from wardtwin.network.access import Access
from wardtwin.services.hl7.mllp import MllpOptions
from wardtwin.services.processes import Controls, Network, serve_twin, up
from wardtwin.services.runs import Run


@pytest.fixture
def key(home):
    load(home, "stays", steady(range(2)))
    return home.path / "secrets" / "pseudonym.key"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot read the pseudonym key"),
        (b"", "is empty"),
        (b" \n", "is empty"),
        (b"\xff" * 40, "is not text"),
        (b"x" * 40, "another key"),
    ],
)
def test_a_twin_does_not_listen_without_the_logs_key(home, key, content, words):
    key.unlink() if content is None else key.write_bytes(content)
    controls = Controls(on_start=lambda _: pytest.fail("it started"))
    with pytest.raises(BadInput, match=words):
        up(home, Run(live_feed=True), Pace(), Network(hl7=MllpOptions(0)), controls)
    with pytest.raises(BadInput, match=words):
        serve_twin(home, Run(live_feed=True), Pace(), Network(), controls)
    with pytest.raises(BadInput, match=words):
        load(home, "stays", steady(range(3)))
    assert key.exists() == (content is not None)


@pytest.mark.parametrize("content", ["", "short"])
def test_a_weak_key_begins_no_log(home, content):
    (home.folder("secrets") / "pseudonym.key").write_text(content)
    with pytest.raises(BadInput, match=r"is empty|32 characters"):
        load(home, "stays", steady(range(2)))


def test_a_log_that_was_begun_with_an_empty_key_can_only_be_searched(home, key):
    key.write_text("")
    key_id = Pseudonyms("").key_id
    tamper(home, f"UPDATE intake_notes SET value = json_replace(value, '$.key_id', '{key_id}')")
    assert pseudonyms_of(home, to_look_up=True).key_id == key_id
    with pytest.raises(BadInput, match="import into a new --data"):
        pseudonyms_of(home)


def test_an_empty_token_is_refused(home):
    (home.folder("secrets") / "web.token").write_text("\n")
    with pytest.raises(BadInput, match=r"web\.token is empty"):
        Access.on("0.0.0.0", home)

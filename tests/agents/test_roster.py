"""Third-party policies, by way of the example in the docs."""

import re
import tomllib

import pytest

from agents.roster import policy, policy_at
from bus_schemas.errors import BadInput
from replay.rerun import rerun
from replay.rerun.options import ReplayOptions
from tests.support.logs import events
from tests.support.plugins import install
from tests.support.rig import ROOT
from tests.support.sites import small
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The example, laid out as pip would install it."""
    page = (ROOT / "docs" / "agents.md").read_text()
    code, project = (
        re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "toml")
    )
    (tmp_path / "room_left.py").write_text(code)
    install(tmp_path, tomllib.loads(project)["project"]["entry-points"])
    monkeypatch.syspath_prepend(tmp_path)


def test_the_example_is_found_acts_and_replays(installed, tmp_path):
    home = Home(tmp_path / "data")
    simulate(home, Run(small(agents={"admitter": "room_left"}), days=2))
    assert {event.data.admit for event in events(home, "action.slot_decided")} == {True, False}
    with home.log() as log:
        found = rerun(log, home.models, ReplayOptions())
    assert found.agents["admitter"].same == 32 and not found.changes


def test_a_name_in_a_log_is_never_an_import_path(installed):
    with pytest.raises(BadInput, match=r"no policy 'room_left:POLICY'; use .*room_left or off"):
        policy("admitter", "room_left:POLICY")


@pytest.mark.parametrize(
    ("path", "words"), [("no_such:POLICY", "cannot load"), ("room_left:decide", "not a policy")]
)
def test_a_wrong_path_is_explained(installed, path, words):
    with pytest.raises(BadInput, match=words):
        policy_at(path)

"""`log export` and `log import`, and the log that every later release must open."""

import json
import shutil
from pathlib import Path

import pytest

from bus_schemas.errors import BadInput
from replay.log.backup import verify
from replay.log.export import bundle, import_export, opened_export
from replay.rerun import rerun
from replay.rerun.options import ReplayOptions
from tests.support.logs import DAYS, bodies, recorded, tamper
from tests.support.rig import wardtwin
from wardtwin.cli.app import site_of
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def kept(tmp_path):
    return Home(shutil.copytree(FORMAT_1, tmp_path / "kept"))


def imported(tmp_path, text):
    file, home = tmp_path / "export.jsonl", Home(tmp_path / "imported")
    file.write_bytes(text.encode())
    with home.sequencer() as writer:
        import_export(file, writer, home.models)
    return home


def test_a_log_of_format_1_opens_verifies_replays_and_goes_on(kept):
    verdict = verify(kept.log_path, kept.models)
    assert verdict.models and verdict.redactions and not verdict.faults
    with kept.log() as log:
        found, head = rerun(log, kept.models, ReplayOptions()), log.head
    slots = [change for change in found.changes if change.agent == "admitter"]
    assert {each.field for change in slots for each in change.differences} == {"reason"}
    assert all(change.releases for change in found.changes)
    assert simulate(kept, Run(site_of(kept.path / "site.toml"), days=3)).seq > head


def test_a_bundle_round_trips_exactly(kept, tmp_path):
    file, copy = tmp_path / "bundle.jsonl", Home(tmp_path / "copy")
    file.write_text(wardtwin("log", "export", "--models", "--data", kept.path).stdout)
    wardtwin("log", "import", file, "--data", copy.path)
    with copy.log() as log:
        assert list(bundle(log, copy.models)) == file.read_text().splitlines()
    for home in (kept, copy):
        simulate(home, Run(days=3))
    assert bodies(copy) == bodies(kept)
    with copy.sequencer() as writer, pytest.raises(BadInput, match="has a log already"):
        import_export(file, writer, copy.models)


def test_a_plain_export_comes_back_from_windows_and_asks_for_its_seed(tmp_path):
    lines = bodies(recorded(tmp_path))
    home = imported(tmp_path, "\ufeff" + "\r\n\r\n".join(lines))
    assert bodies(home) == lines
    with pytest.raises(BadInput, match="give --seed"):
        simulate(home, Run(days=DAYS + 1))


def with_field(line, **fields):
    return json.dumps(json.loads(line) | fields)


SPOILT = {
    "lacks some of its events": lambda lines: lines[:-1],
    "lacks some": lambda lines: [line for line in lines if '"type":"clinic.closed"' not in line],
    "must rise": lambda lines: [*lines, lines[-1]],
    "line 3: message: Invalid JSON": lambda lines: [*lines[:2], lines[2][:50]],
    "does not match its hash": lambda lines: [lines[0], with_field(lines[1], base64="AAAA")],
    "line 2: the bundle is damaged": lambda lines: [lines[0], "{}"],
    "log format 3": lambda lines: [with_field(lines[0], bundle=3)],
    "begins with site.configured": lambda lines: lines[3:],
    "has no events": lambda lines: [],
}


@pytest.mark.parametrize("words", SPOILT)
def test_a_spoilt_export_is_refused_and_leaves_no_events(kept, tmp_path, words):
    with kept.log() as log:
        lines = list(bundle(log, kept.models))
    with pytest.raises(BadInput, match=words):
        imported(tmp_path, "\n".join(SPOILT[words](lines)))
    assert not bodies(Home(tmp_path / "imported"))


def test_verify_finds_an_altered_model(kept):
    model = next(kept.models.folder.glob("*.safetensors"))
    model.write_bytes(model.read_bytes() + b" ")
    assert f"{model} is damaged" in wardtwin("log", "verify", "--data", kept.path, status=1).stdout


def test_a_reader_ignores_unknown_fields_and_a_writer_refuses_them(kept, tmp_path):
    lines = [with_field(line, traceparent="00-01") for line in bodies(kept)]
    with pytest.raises(BadInput, match="line 1: traceparent"):
        imported(tmp_path, "\n".join(lines))
    with opened_export(tmp_path / "export.jsonl", kept.models) as (log, _):
        assert log.state() == kept.state()


def test_a_reader_stops_at_a_type_that_it_cannot_fold(kept):
    tamper(kept, "UPDATE events SET body = json_set(body, '$.type', 'ward.new') WHERE seq = 100")
    with pytest.raises(BadInput, match=r"event 100 has the type 'ward.new'.*upgrade"):
        kept.state()

"""The schema of `log.checkpoint`."""

import json
import shutil
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import pytest

from bus_schemas.errors import Refusal
from bus_schemas.messages import decode
from bus_schemas.messages.redaction import Checkpoint
from bus_schemas.messages.saved_state import SavedState
from tests.support.logs import recorded
from twin.state import Draft, State
from wardtwin.home import Home


def mismatches(kept, saved, path="state"):
    """Each place where a type of the state differs from the one in the schema."""
    if is_dataclass(kept):
        ours, theirs = get_type_hints(kept), get_type_hints(saved)
        for name in sorted({each.name for each in fields(kept)} | set(saved.model_fields)):
            if name in ours and name in theirs:
                yield from mismatches(ours[name], theirs[name], f"{path}.{name}")
            else:
                yield f"{path}.{name}"
    elif kept != saved:
        parts = get_args(kept), get_args(saved)
        if parts[0] and get_origin(kept) == get_origin(saved) and len(parts[0]) == len(parts[1]):
            for pair in zip(*parts, strict=True):
                yield from mismatches(*pair, path)
        else:
            yield path


def test_every_field_of_the_state_has_its_place_in_the_schema():
    unsaved = list(mismatches(State, SavedState))
    assert unsaved == ["state.recent"], "see bus_schemas/messages/saved_state.py"


def test_a_state_survives_a_checkpoint(tmp_path):
    state, restored = recorded(tmp_path).state(), State()
    restored.recent = state.recent
    checkpoint = Checkpoint(state=SavedState.model_validate(state.saved()))
    event = State(seq=state.seq - 1).number(Draft(checkpoint, state.clock))
    restored.apply(decode(event.encode()))
    assert state.wards.stays and restored == state


@pytest.fixture(scope="module", params=[1, 2])
def checkpoint(request, tmp_path_factory):
    """A checkpoint of the first release, as it is stored or in today's format."""
    data = Path(__file__).parents[1] / "replay" / "format-1-real" / "data"
    with Home(shutil.copytree(data, tmp_path_factory.mktemp("old") / "data")).log() as log:
        *_, body = log.bodies(types=[Checkpoint.TYPE])
    return body if request.param == 1 else decode(body).encode()


@pytest.mark.parametrize("tolerant", [False, True])
@pytest.mark.parametrize("key", ["wards", "stays", "beds", "days", "admitted", "plan", "sessions"])
def test_a_checkpoint_with_a_renamed_key_is_an_error(checkpoint, key, tolerant):
    assert decode(checkpoint, tolerant=tolerant).data.state.wards.stays
    start = checkpoint.index('"clinic":{"sessions"')
    spoilt = checkpoint[:start] + checkpoint[start:].replace(f'"{key}":', f'"{key}_2":', 1)
    assert spoilt != checkpoint
    with pytest.raises(Refusal, match="data"):
        decode(spoilt, tolerant=tolerant)


def test_a_checkpoint_with_a_missing_key_or_a_newer_format_is_an_error(checkpoint):
    event = json.loads(checkpoint)
    with pytest.raises(Refusal, match="up to format 2"):
        decode(json.dumps(event | {"data": event["data"] | {"format": 3}}))
    del event["data"]["state"]["waitlist"]["queues"]
    with pytest.raises(Refusal, match="queues: Field required"):
        decode(json.dumps(event))

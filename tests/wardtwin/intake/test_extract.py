"""One import of several kinds."""

import pandas as pd
import pytest

from bus_schemas.errors import BadInput
from replay.log.history import standing_imports
from tests.support.real_data import site, state
from wardtwin.intake.importing import Files, import_extract
from wardtwin.intake.readers.source import Frame
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit


def frames(**tables):
    return {kind: Files([Frame(kind, pd.DataFrame(rows))], site()) for kind, rows in tables.items()}


STAYS = {
    "id": [1, 2],
    "admitted": pd.to_datetime(["2024-03-01 10:00", "2024-03-02 11:00"]),
    "discharged": pd.to_datetime(["2024-03-03 09:00", None]),
    "ward": ["Elm", "Elm"],
}
MOVES = {
    "id": [2.0, 2.0],
    "ward": ["Elm", "Oak"],
    "entered": ["2024-03-02 11:00", "2024-03-03 08:00"],
}


def test_dataframes_of_several_kinds_are_one_import_and_one_undo(home):
    beds = {"ward": ["Elm", "Oak"], "beds": [20, 10]}
    summary = import_extract(home, frames(capacity=beds, transfers=MOVES, stays=STAYS))

    assert (summary.kind, summary.number, summary.read, summary.new) == ("extract", 1, 6, 4)
    assert state(home).wards.occupied() == {"Elm": 0, "Oak": 1}
    with home.log() as log:
        kinds = [(each.number, each.kind) for each in standing_imports(log)]
    assert kinds == [(1, "stays"), (1, "transfers"), (1, "capacity")]

    submit(home, Undo())

    assert not state(home).wards.stays
    with home.log() as log:
        assert not standing_imports(log)


def test_a_bad_table_keeps_the_others_out(home):
    with pytest.raises(BadInput, match="capacity has no column for beds"):
        import_extract(home, frames(stays=STAYS, capacity={"ward": ["Elm"], "size": [3]}))

    assert home.state().seq == 0

"""The fault run of `benchmarks.faults`, cut short: each process is killed once."""

import pytest

from benchmarks.faults import feed_scene, lockstep_scene
from tests.brokers import BROKERS


@pytest.mark.parametrize("broker", BROKERS)
def test_lockstep_writes_the_same_log_whatever_is_killed(tmp_path, broker):
    found = lockstep_scene(tmp_path, broker, kills=5, seed=1)
    assert len(found["kills"]) == 5 and found["confirmed"] and found["identical"]
    assert (found["lost"], found["doubled"], found["faults"]) == (0, 0, [])


@pytest.mark.parametrize("broker", BROKERS)
def test_no_acknowledged_admission_is_lost_or_doubled(tmp_path, broker):
    found = feed_scene(tmp_path, broker, kills=3, seed=1)
    assert len(found["kills"]) == 3 and found["confirmed"]
    assert (found["lost"], found["doubled"], found["faults"]) == (0, 0, [])

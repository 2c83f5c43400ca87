"""The examples of docs/python.md."""

import doctest

from tests.support.hospitals import BEDS, invented_stays
from tests.support.rig import ROOT


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invented_stays().to_csv("stays.csv", index=False)
    BEDS.to_csv("beds.csv", index=False)
    failed, tried = doctest.testfile(
        str(ROOT / "docs/python.md"),
        module_relative=False,
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
    )
    assert tried > 10 and not failed

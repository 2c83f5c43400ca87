"""`Hospital`: its help, its examples, and the commands that give the same rows."""

import doctest
import inspect
import json
import re
import subprocess
import sys

import pandas as pd
import pytest

import wardtwin
from tests.support.hospitals import command, invented_stays

pytestmark = pytest.mark.xdist_group("api")
MEMBERS = {"Hospital": wardtwin.Hospital} | {
    name: member for name, member in inspect.getmembers(wardtwin.Hospital) if name[0] != "_"
}


@pytest.mark.parametrize("name", MEMBERS)
def test_help_explains_every_parameter_and_its_example_runs(
    name, hospital, simulated, tmp_path, monkeypatch
):
    member, text = MEMBERS[name], inspect.getdoc(MEMBERS[name])
    parameters = set(inspect.signature(member).parameters) if callable(member) else set()
    headings = re.findall(r"^\w+(?:, \w+)*$", text, re.MULTILINE)
    assert parameters - {"self"} <= set(", ".join(headings).split(", "))

    monkeypatch.chdir(tmp_path)
    names = {"hospital": hospital, "simulated": simulated}
    examples = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert tried and not failed


def test_the_command_line_starts_without_the_api():
    code = "import sys, wardtwin.cli; sys.exit(bool({'pandas', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("which", "words", "ask"),
    [
        ("hospital", "census", lambda h: h.census()),
        ("hospital", "import list", lambda h: h.imports()),
        ("hospital", "forecast --backtest", lambda h: h.backtest()),
        ("hospital", "capacity", lambda h: h.capacity()),
        ("hospital", "forecast", lambda h: h.forecast()),
        ("hospital", "plan", lambda h: h.plan()),
        ("simulated", "waits", lambda h: h.waits()),
        ("simulated", "waits --class glioma", lambda h: h.waits("glioma")),
        ("simulated", "scorecard", lambda h: h.scorecard()),
    ],
)
def test_csv_has_the_rows_of_the_api(which, words, ask, request, tmp_path):
    asked, path = request.getfixturevalue(which), tmp_path / "rows.csv"
    command(*words.split(), "--data", asked.home.path, "--csv", path)
    frame = ask(asked)
    assert len(frame)
    pd.testing.assert_frame_equal(pd.read_csv(path).astype(frame.dtypes), frame)


def test_a_csv_file_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    with pytest.raises(wardtwin.BadInput, match="there is no folder"):
        command("census", "--data", tmp_path, "--csv", tmp_path / "absent" / "rows.csv")


def test_the_census_opens_with_the_last_complete_day(hospital):
    in_bed = invented_stays().discharged.isna().sum()
    text = command("census", "--data", hospital.home.path)
    assert text.startswith(f"The last complete census is {in_bed}, at the end of Wed 2025-04-30.")


def test_each_units_census_is_that_of_the_stays(hospital):
    stays, census = invented_stays(), hospital.census()
    assert len(census) == 2 * 120
    for day, unit, occupied, _ in census.itertuples(index=False):
        midnight = day + pd.Timedelta(days=1)
        inside = (stays.admitted < midnight) & ~(stays.discharged < midnight)
        assert occupied == (inside & (stays.ward == unit)).sum()
    days = json.loads(command("census", "--data", hospital.home.path, "--json"))
    assert [count for day in days for count in day["units"].values()] == census.occupied.tolist()

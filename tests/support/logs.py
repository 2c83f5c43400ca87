"""Small logs for tests, made in this process."""

import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.sites import small
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

DAYS = 9
_SCRATCH = TemporaryDirectory()


@cache
def _original():
    home = Home(Path(_SCRATCH.name) / "data")
    simulate(home, Run(small(), seed=5, days=DAYS))
    return home


def recorded(folder):
    """A data directory of its own, with some days of the small hospital in live mode."""
    return Home(shutil.copytree(_original().path, folder / "data"))


def bodies(home):
    with home.log() as log:
        return list(log.bodies())


def events(home, *types):
    with home.log() as log:
        return list(log.events(types=types))


def tamper(home, sql):
    """Change the file behind the log's back."""
    with closing(sqlite3.connect(home.log_path)) as db:
        db.executescript(sql)

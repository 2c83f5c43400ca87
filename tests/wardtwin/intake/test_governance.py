"""The page for an information-governance review lists every stored field, and no other."""

import re
from typing import get_args

from bus_schemas.messages import PAYLOADS, Message
from bus_schemas.messages.facts import Personal
from tests.support.real_data import load, steady
from tests.support.rig import ROOT

NEVER_LOGGED = {"feed.reported", "request.page", "request.snapshot"}
SIMULATED_ONLY = {"site.opened", "ward.postponed"}


def test_the_page_is_complete(home):
    load(home, "stays", steady(range(2)))
    with home.log() as log:
        tables = [
            name for (name,) in log.db.rows("SELECT name FROM sqlite_schema WHERE type='table'")
        ]
        stored = {t: {row[1] for row in log.db.rows(f"PRAGMA table_info({t})")} for t in tables}
    stored |= {fact.__name__: set(fact._fields) for fact in get_args(Personal)}
    stored["Message"] = set(Message.model_fields)
    for name in PAYLOADS.keys() - NEVER_LOGGED - SIMULATED_ONLY:
        stored[name] = set(PAYLOADS[name].model_fields)

    listed = {}
    page = (ROOT / "docs" / "governance.md").read_text().partition("## Tables")[2]
    for names, fields in re.findall(r"^\| (`.*?) \|(.*?)\|", page, re.MULTILINE):
        for name in names.replace("`", "").split():
            listed[name] = set(fields.replace("`", "").split())
    assert listed == stored

"""Names in the source."""

import re
from collections import defaultdict

from tests.support.rig import ROOT


def test_no_public_class_name_is_defined_twice():
    files = defaultdict(list)
    for package in ("bus_schemas", "twin", "agents", "replay", "wardtwin"):
        for path in (ROOT / package).rglob("*.py"):
            for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(), re.MULTILINE):
                files[name].append(str(path.relative_to(ROOT)))
    assert len(files) > 100
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}

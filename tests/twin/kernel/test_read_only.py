"""The kernel in an install where numba can keep no cache."""

import shutil
import subprocess
import sys

from tests.support import rig

IMPORT_ALL = """
import importlib, pkgutil, twin.kernel
for module in pkgutil.iter_modules(twin.kernel.__path__):
    importlib.import_module(f"twin.kernel.{module.name}")
print(twin.kernel.__file__)
"""


def test_it_loads_without_a_folder_for_the_cache(tmp_path):
    shutil.copytree(rig.ROOT / "twin", tmp_path / "twin", ignore=shutil.ignore_patterns("__py*"))
    (
        blocked := tmp_path / "twin" / "kernel" / "__pycache__"
    ).touch()  # a file, which stops root too
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    command, env = [sys.executable, "-c", IMPORT_ALL], rig.environment(**folders)
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and str(tmp_path) in done.stdout, done.stderr

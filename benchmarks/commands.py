"""How soon commands answer: every `--help`, the first event of `up`, and a study."""

import time
from statistics import median
from tempfile import TemporaryDirectory

from typer.main import get_command

from tests.support.rig import ROOT, Service, wardtwin
from wardtwin.cli import app


def paths(command=None, path=()):
    command = command or get_command(app)
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from paths(inner, (*path, name))


def seconds(*arguments, **options):
    began = time.perf_counter()
    wardtwin(*arguments, **options)
    return time.perf_counter() - began


def main():
    helps = {path: median(seconds(*path, "--help") for _ in range(3)) for path in paths()}
    print(f"the slowest of {len(helps)} --help: {max(helps.values()):.2f} s (target 0.5)")
    with TemporaryDirectory() as folder:
        cold = {"NUMBA_CACHE_DIR": folder}
        began = time.perf_counter()
        with Service("up", "--data", f"{folder}/data", "--port", 0, env=cold) as twin:
            twin.says("opening")
            waited = time.perf_counter() - began
            print(f"first event, with compiling: {waited:.1f} s (target 15)")
        study = ("compare", ROOT / "examples/no-held-beds.toml")
        first, *later = (seconds(*study, cwd=folder, env=cold) for _ in range(4))
    print(f"study of held beds: {median(later):.1f} s, the first time {first:.1f} s (target 10)")


if __name__ == "__main__":
    main()

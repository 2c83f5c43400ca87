"""The command line. Each module here adds its commands, and imports the rest only when run."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules

from bus_schemas.errors import WardtwinError
from wardtwin.cli.app import app

# These add no command, and would load NumPy before `--help` and before `main` limits its threads.
_OUTPUT_MODULES = ("narrator", "run_output")

for _module in iter_modules(__path__):
    if _module.name not in _OUTPUT_MODULES:
        import_module(f"{__name__}.{_module.name}")


def main() -> None:
    # The arrays are small, and BLAS threads only fight over them, and change the last digits.
    for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(threads, "1")
    if isinstance(sys.stdout, TextIOWrapper):  # a ward's name may not fit the stream's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="wardtwin")
    except WardtwinError as error:
        print(f"wardtwin: {error}", file=sys.stderr)
        sys.exit(error.exit_status)

"""How long the district's forecast takes, with a quarter of a year and with ten times that."""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.forecast_wards import import_district
from tests.support.rig import wardtwin
from twin.forecast.site import forecast


def seconds(*arguments):
    """Of the wall clock and of CPU, in a new process."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    wardtwin(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{time.perf_counter() - started:.1f} s ({cpu:.1f} of CPU)"


def measure(hospital):
    data, past = ("--data", hospital.home.path), ("--at", "2026-10-20 12:00")
    state = hospital.home.state()
    print(f"{state.seq:,} events: forecast from cold {seconds('forecast', *data)}")
    print(f"  a past moment {seconds('forecast', *past, *data)} the first time,")
    print(f"  and then {seconds('forecast', *past, *data)}")
    for name in ("an agent's first forecast", "its next"):
        started = time.process_time()
        forecast(state)
        print(f"  {name} {time.process_time() - started:.2f} s of CPU")


def main() -> None:
    for since in ("2026-09-01", "2024-06-01"):
        with TemporaryDirectory() as folder:
            measure(import_district(Path(folder), since))


if __name__ == "__main__":
    main()

"""`wardtwin import stays` on a million rows, and how it grows from a tenth of that."""

import json
import random
import resource
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import rig


def write_stays(path: Path, rows: int) -> None:
    """Ten years of stays as a British system writes them: day first, to the second, local."""
    draws, first = random.Random(1), datetime.fromisoformat("2012-01-01")
    with path.open("w") as file:
        file.write("Visit number,Patient ID,Admitted,Discharged,Ward,Admission type\n")
        for row in range(rows):
            admitted = first + timedelta(days=3650 * row / rows)
            discharged = admitted + timedelta(days=0.1 + draws.expovariate(1 / 5))
            file.write(
                f"V{row:08},P{draws.randrange(rows):08},{admitted:%d/%m/%Y %H:%M:%S},"
                f"{discharged:%d/%m/%Y %H:%M:%S},Ward {row % 40},emergency\n"
            )


def imported(folder: Path, rows: int) -> tuple[float, float]:
    """Print the figures of one import, and return its seconds and gigabytes."""
    write_stays(path := folder / "stays.csv", rows)
    data, before = folder / str(rows), resource.getrusage(resource.RUSAGE_CHILDREN)
    began = time.perf_counter()
    done = subprocess.run(
        rig.command(
            "import", "stays", path, "--timezone", "Europe/London", "--data", data, "--json"
        ),
        capture_output=True,
        check=True,
        env=rig.environment(),
    )
    seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    summary = json.loads(done.stdout)  # a few stays lie within another of the same patient
    assert summary["new"] + sum(summary["left_out"].values()) == rows
    cpu = used.ru_utime + used.ru_stime - before.ru_utime - before.ru_stime
    memory, disk = used.ru_maxrss / 2**20, (data / "log.sqlite").stat().st_size / 2**30
    print(
        f"{rows:>9,} rows: {seconds:.0f} s ({cpu:.0f} s of CPU), {memory:.2f} GB, log {disk:.2f} GB"
    )
    return seconds, memory


def main() -> None:
    with TemporaryDirectory() as folder:
        tenth, _ = imported(Path(folder), 100_000)
        whole, memory = imported(Path(folder), 1_000_000)
    print(f"a million rows: {whole:.0f} s (target: under 120), {memory:.2f} GB (target: under 2)")
    print(f"ten times the rows take {whole / tenth:.1f} times as long (target: about 10)")


if __name__ == "__main__":
    main()

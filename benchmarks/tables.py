"""How long the table reader takes over a million stays, and how it grows from a tenth of that."""

import random
import resource
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from bus_schemas.site import Site
from wardtwin.intake.pseudonyms import Pseudonyms
from wardtwin.readers.source import Source
from wardtwin.readers.stays import read_stays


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


def main() -> None:
    seconds = []
    with TemporaryDirectory() as folder:
        for rows in (100_000, 1_000_000):
            write_stays(path := Path(folder) / "stays.csv", rows)
            began = time.process_time()
            batch = read_stays(Source([path], Site(timezone="Europe/London"), Pseudonyms("key")))
            seconds.append(time.process_time() - began)
            print(f"{len(batch.facts):,} stays read in {seconds[-1]:.1f} s of CPU")
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"a million rows: {seconds[1]:.1f} s (target: about 20), {gigabytes:.2f} GB at the peak")
    print(f"ten times the rows take {seconds[1] / seconds[0]:.1f} times as long (target: about 10)")


if __name__ == "__main__":
    main()

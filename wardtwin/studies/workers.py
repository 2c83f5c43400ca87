"""Where replications run: this machine's cores, or a Dask cluster.

A replication is a pure function of its seed, so one that is lost is simply run again.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial

from joblib import Parallel, delayed

from bus_schemas.errors import BadInput, WardtwinError
from wardtwin.studies.metrics import Measurements

Task = Callable[[], Measurements]
RunAll = Callable[[Sequence[Task]], Iterator[Measurements]]  # yields in the order of the tasks
MAX_LOSSES = 3


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[RunAll]:
    """Yield a function that runs tasks: on `jobs` cores, by default all, or at a scheduler."""
    if scheduler is None:
        yield partial(_on_cores, jobs or -1)
        return
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--scheduler needs Dask: install wardtwin with its [dask] extra") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            raise BadInput(f"the Dask scheduler at {scheduler} has no workers: start some")
        yield lambda tasks: (
            future.result() for future in [client.submit(task, pure=False) for task in tasks]
        )


def _on_cores(jobs: int, tasks: Sequence[Task]) -> Iterator[Measurements]:
    done = 0
    for _ in range(MAX_LOSSES + 1):
        try:
            for result in Parallel(jobs, return_as="generator")(delayed(t)() for t in tasks[done:]):
                done += 1
                yield result
            return
        except BrokenExecutor:
            continue
    raise WardtwinError("the workers keep dying, perhaps for lack of memory: try --jobs 1")

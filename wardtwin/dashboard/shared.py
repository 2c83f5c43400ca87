"""One computation for all viewers."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")
REST_PER_WORK = 9  # so that keeping a value fresh takes at most a tenth of a core


class Shared(Generic[T]):
    """A value that is worked out on a thread when someone asks, and then kept for a while.

    So is a failure, or each viewer would set off the same work again. Without `rest_seconds`
    only those who ask during the work share it.
    """

    def __init__(self, compute: Callable[[], T], rest_seconds: float | None) -> None:
        self._compute, self._rest = compute, rest_seconds
        self._worker, self._turn = ThreadPoolExecutor(1, "page"), Lock()
        self._round: Future[T] | None = None
        self._due = self._took = 0.0

    async def get(self) -> T:
        return await asyncio.shield(asyncio.wrap_future(self.refresh()))

    def refresh(self) -> Future[T]:
        """Start a round of work if one is due, and return the newest."""
        with self._turn:
            if self._round is None or (self._round.done() and time.monotonic() >= self._due):
                self._round = self._worker.submit(self._timed)
            return self._round

    def _timed(self) -> T:
        began = time.monotonic()
        try:
            return self._compute()
        finally:
            took = time.monotonic() - began
            # The lesser of two rounds, since an import or a catch-up makes one of them slow.
            rest = REST_PER_WORK * min(took, self._took)
            self._due = 0 if self._rest is None else began + took + max(self._rest, rest)
            self._took = took

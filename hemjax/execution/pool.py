"""Long-lived worker processes, in which a crash or a hang costs one job."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, Protocol, Self

import cloudpickle
import pebble
from loky import cpu_count
from loky.backend.context import LokyContext

from hemjax.execution import worker
from hemjax.execution.budget import Budget

LOSSES = (pebble.ProcessExpired, TimeoutError, MemoryError)


class Workers(Protocol):
    """Processes on this machine, or a Dask cluster."""

    @property
    def workers(self) -> int: ...

    def submit[T](
        self, function: Callable[..., T], *arguments: Any, timeout: float | None = None, file: Path | None = None
    ) -> Future[T]:
        """The future raises one of `LOSSES` if the worker dies or overruns. Cancelling it ends a running job.

        If the function reads `file`, a worker on another machine adds the path of its copy to the arguments.
        """


class _Spawner(LokyContext):
    """loky's way of spawning does not run the user's script again, so that needs no `__main__` guard."""

    def __init__(self) -> None:
        self._locks: list[Any] = []

    def RLock(self) -> Any:
        """Pebble drops its locks before it stops the workers, and one that is just starting would print an error."""
        self._locks.append(super().RLock())
        return self._locks[-1]


class Pool:
    """By default, one worker per core that the process may use."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or cpu_count()
        self._scratch = TemporaryDirectory(prefix="hemjax-")
        self._pool = pebble.ProcessPool(
            self.workers, initializer=worker.start, initargs=(os.getpid(), self._scratch.name), context=_Spawner()
        )

    def submit[T](
        self, function: Callable[..., T], *arguments: Any, timeout: float | None = None, file: Path | None = None
    ) -> Future[T]:
        return self._pool.schedule(worker.call, [cloudpickle.dumps((function, arguments))], timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.stop()
        self._pool.join()
        self._scratch.cleanup()


def keep_busy[Key](
    pool: Workers, jobs: Iterable[tuple[Key, Future] | None], budget: Budget
) -> Iterator[tuple[Key, Future]]:
    """Each job's key and future as it ends. Whatever has not ended with the budget is cancelled.

    A list holds jobs that have started. A generator is asked for one whenever a worker is about to run out, and may
    yield None to be asked again after the next job ends.
    """
    pending: dict[int, tuple[Key, Future]] = {}
    ended: SimpleQueue[int] = SimpleQueue()  # `concurrent.futures.wait` would visit every pending job each time.
    source, started = enumerate(jobs), isinstance(jobs, Sequence)
    try:
        while True:
            while started or (len(pending) <= pool.workers and budget.left):
                number, job = next(source, (0, None))
                if job is None:
                    break
                pending[number] = job
                job[1].add_done_callback(partial(lambda number, _: ended.put(number), number))
            if not pending:
                return
            try:
                number = ended.get(timeout=min(budget.left, 3600))
            except Empty:
                if not budget.left:
                    return
            else:
                yield pending.pop(number)
    finally:
        for _, future in reversed(pending.values()):  # Last first, or workers would start jobs only to be killed.
            future.cancel()


def describe_loss(error: BaseException) -> str:
    if isinstance(error, pebble.ProcessExpired):
        return f"the worker crashed (exit code {error.exitcode})"
    return "the worker ran out of memory" if isinstance(error, MemoryError) else "the worker hung"

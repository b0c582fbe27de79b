"""Long-lived worker processes, in which a crash or a hang costs one job."""

import atexit
import math
import os
import pickle
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import Any, NamedTuple, Protocol, Self

import cloudpickle
from loky import cpu_count
from loky.backend.process import LokyProcess

from hemjax.execution import worker
from hemjax.execution.budget import Budget
from hemjax.execution.worker import Reply

_LOOK_SECONDS = 0.1  # A cancelled job that ends within this time spares its worker.
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows has only the second, which kills outright there.
_CHILDREN = Lock()  # Starting a process also reaps the others, which would mislead a thread that is ending one.


class WorkerCrashed(Exception):
    """Its argument is the exit code."""


LOSSES = (WorkerCrashed, TimeoutError, MemoryError)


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


class _Call(NamedTuple):
    pickled: bytes
    timeout: float
    future: Future


class _Process:
    """One worker. loky's way of spawning does not run the user's script again, so that needs no `__main__` guard."""

    def __init__(self, scratch: str) -> None:
        self.connection, far_end = Pipe()
        self._process = LokyProcess(target=worker.serve, args=(far_end, os.getpid(), scratch))
        with _CHILDREN, far_end:
            self._process.start()

    def is_alive(self) -> bool:
        with _CHILDREN:
            return self._process.is_alive()

    def end(self) -> int:
        """Gives the exit code."""
        with _CHILDREN:
            if self._process.is_alive():
                os.kill(self._process.pid, _KILL)
            self._process.join()
        self.connection.close()
        return self._process.exitcode


class Pool:
    """By default, one worker per core that the process may use.

    Each worker has a thread and a pipe of its own, and holds one job at a time. Pools whose workers share a queue can
    kill a worker for a cancelled job after it has taken the next one, which then never ends.
    """

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or cpu_count()
        self._scratch = TemporaryDirectory(prefix="hemjax-")
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()
        self._is_closing = False
        self._threads = [Thread(target=self._feed_worker, daemon=True) for _ in range(self.workers)]
        for thread in self._threads:
            thread.start()
        atexit.register(self.__exit__)  # Python would wait for the workers of a pool that was left open.

    def submit[T](
        self, function: Callable[..., T], *arguments: Any, timeout: float | None = None, file: Path | None = None
    ) -> Future[T]:
        if self._is_closing:
            raise RuntimeError("the pool is closed")
        future: Future[T] = Future()  # It stays pending while the job runs, as only then can it be cancelled.
        self._calls.put(_Call(cloudpickle.dumps((function, arguments)), timeout or math.inf, future))
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        atexit.unregister(self.__exit__)
        self._is_closing = True
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads:
            thread.join()
        self._scratch.cleanup()

    def _feed_worker(self) -> None:
        process = None
        while (call := self._calls.get()) is not None:
            reply = Reply()
            if self._is_wanted(call):
                try:
                    if process is None or not process.is_alive():
                        process = _Process(self._scratch.name)
                    reply = self._run(call, process)
                except Exception as error:
                    reply = Reply(error=error)
            if self._is_closing:
                call.future.cancel()
            settle(call.future, reply)
        if process is not None:
            process.end()

    def _is_wanted(self, call: _Call) -> bool:
        return not (self._is_closing or call.future.cancelled())

    def _run(self, call: _Call, process: _Process) -> Reply:
        deadline = time.monotonic() + call.timeout
        try:
            process.connection.send_bytes(call.pickled)
            while not process.connection.poll(_LOOK_SECONDS):
                if time.monotonic() > deadline or not self._is_wanted(call):
                    process.end()
                    return Reply(error=TimeoutError())
            pickled = process.connection.recv_bytes()
        except EOFError, OSError:
            return Reply(error=WorkerCrashed(process.end()))
        return pickle.loads(pickled)


def settle(future: Future, reply: Reply) -> None:
    """Give a pending future its outcome, unless it was cancelled."""
    if not future.set_running_or_notify_cancel():
        return
    if reply.error is None:
        future.set_result(reply.value)
        return
    if reply.traceback:
        reply.error.__cause__ = RuntimeError(reply.traceback)
    future.set_exception(reply.error)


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
    if isinstance(error, WorkerCrashed):
        return f"the worker crashed (exit code {error})"
    return "the worker ran out of memory" if isinstance(error, MemoryError) else "the worker hung"

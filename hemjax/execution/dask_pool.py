"""Solves on a Dask cluster, with no shared disk.

Each Dask thread runs its job in a local `Pool`, so that a crash or a hang costs one job and never a Dask worker.
"""

import logging
import multiprocessing
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import cloudpickle
from distributed import Client, WorkerPlugin, get_client, get_worker
from distributed.scheduler import KilledWorker

from hemjax.data.errors import InputError
from hemjax.data.storage import write_atomically
from hemjax.execution import worker
from hemjax.execution.pool import Pool, settle
from hemjax.execution.worker import Reply
from hemjax.solvers.files.model_text import require_small

CONNECT_SECONDS, FIRST_WORKER_SECONDS = 10, 3600
_LOOK_SECONDS = 0.25
_CREDENTIALS = "set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__CLIENT__CERT and ...__CLIENT__KEY to the cluster's files"
log = logging.getLogger(__name__)


class DaskPool:
    """Has the interface of `Pool`. A file goes to the scheduler once, and from there once to each worker."""

    def __init__(self, address: str, workers: int | None = None) -> None:
        self._client = _connect(address)
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s.", address)
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        self.workers = workers or sum(self._client.nthreads().values())
        self._name = f"hemjax-{uuid.uuid4().hex}"
        self._datasets: dict[Path, str] = {}
        self._client.register_plugin(_Station(), name=self._name)

    def submit[T](
        self, function: Callable[..., T], *arguments: Any, timeout: float | None = None, file: Path | None = None
    ) -> Future[T]:
        shipped = None if file is None else (self._publish(file), file)
        task = cloudpickle.dumps((function, arguments))
        remote = self._client.submit(_run, self._name, task, timeout, shipped, key=f"solve-{uuid.uuid4().hex}")
        future: Future[T] = Future()
        self._client.loop.add_callback(self._fetch, remote, future)
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._client.unregister_worker_plugin(self._name)
            for dataset in self._datasets.values():
                self._client.unpublish_dataset(dataset)
        self._client.close()

    def _publish(self, file: Path) -> str:
        file = file.absolute()
        if file not in self._datasets:
            require_small(file)
            self._datasets[file] = f"{self._name}-{len(self._datasets)}"
            self._client.publish_dataset(file.read_bytes(), name=self._datasets[file])
        return self._datasets[file]

    async def _fetch(self, remote: Any, future: Future) -> None:
        """Dask runs a lost worker's jobs again elsewhere."""
        future.add_done_callback(lambda _: remote.release())  # Dask stops a job whose result nobody wants.
        try:
            reply = await remote
        except KilledWorker:
            reply = Reply(error=TimeoutError())
        except BaseException as error:  # A job that was released ends here too.
            reply = Reply(error=ConnectionError(f"the Dask cluster lost a job: {error!r}"))
        settle(future, reply)


class _Client(Client):
    def start(self, **options: Any) -> None:
        """Dask leaves a refused client for the garbage collector to close, which can deadlock the next client."""
        try:
            super().start(**options)
        except Exception:
            self.close()
            raise


def _connect(address: str) -> Client:
    """Dask finds the credentials for a tls:// address in its own configuration."""
    secured = address.startswith("tls://")
    try:
        return _Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except TypeError:  # Dask's way of saying that it has no credentials.
        if not secured:
            raise
        raise InputError(f"{address}: this needs TLS credentials; {_CREDENTIALS}") from None
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error) or repr(error.__cause__)
        if secured:
            raise InputError(f"{address}: no TLS connection ({cause}); check the address, and {_CREDENTIALS}") from None
        raise InputError(f"{address}: no Dask scheduler answers there ({cause}); a secured one needs tls://") from None


class _Station(WorkerPlugin):
    """A Dask worker's solver processes, and its copies of the files."""

    def setup(self, worker: Any) -> None:
        multiprocessing.current_process().daemon = False  # A nanny's child is a daemon, which may have no children.
        self.pool = Pool(worker.state.nthreads)
        self._folder = TemporaryDirectory(prefix="hemjax-", dir=worker.local_directory)
        self._lock = threading.Lock()

    def teardown(self, worker: Any) -> None:
        self.pool.__exit__()
        self._folder.cleanup()

    def copy_of(self, dataset: str, file: Path) -> Path:
        copy = Path(self._folder.name, dataset, file.name)
        with self._lock:
            if not copy.exists():
                copy.parent.mkdir(exist_ok=True)
                write_atomically(copy, get_client().get_dataset(dataset))
        return copy


def _run(name: str, task: bytes, timeout: float | None, shipped: tuple[str, Path] | None) -> Reply:
    host = get_worker()
    station, state = host.plugins[name], host.state.tasks[host.get_current_task()]
    copies = [station.copy_of(*shipped)] if shipped else []
    future = station.pool.submit(worker.call, task, *copies, timeout=timeout)
    while not wait([future], _LOOK_SECONDS).done:
        if state.state == "cancelled" or name not in host.plugins:
            future.cancel()
            return Reply(error=TimeoutError())
    error = future.exception()
    if isinstance(error, InputError) and shipped:
        error = InputError(str(error).replace(str(copies[0]), str(shipped[1])))
    return Reply(future.result()) if error is None else Reply(error=error, traceback=str(error.__cause__ or ""))

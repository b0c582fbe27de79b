"""The inside of a worker process. It imports nothing heavy, so that `serve` runs before NumPy and JAX load."""

import os
import pickle
import signal
import tempfile
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from hemjax.policy.portfolio.processes import end_with

_ONE_CORE = {
    "JAX_PLATFORMS": "cpu",
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0",
    "PJRT_NPROC": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class Reply(NamedTuple):
    """How a job ended."""

    value: Any = None
    error: BaseException | None = None
    traceback: str = ""  # of the error, as pickling drops it


def use_compilation_cache() -> None:
    """Keep compiled networks between processes, unless the user has a cache. Call it before JAX loads."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(caches / "hemjax" / "jax")
        os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**28)  # A limit also makes JAX lock the folder.
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"


def serve(connection: Connection, parent: int, scratch: str) -> None:
    """Answer each job with a `Reply`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers.
    tempfile.tempdir = scratch  # The pool removes it, as a worker that is killed cannot tidy up.
    os.environ.update(_ONE_CORE)
    use_compilation_cache()
    end_with(parent)
    with suppress(EOFError, ConnectionError):
        while True:
            pickled = connection.recv_bytes()
            try:
                reply = cloudpickle.dumps(Reply(call(pickled)))
            except BaseException as error:
                reply = cloudpickle.dumps(Reply(error=error, traceback=traceback.format_exc()))
            connection.send_bytes(reply)


def call(pickled: bytes, *more: Any) -> Any:
    function, arguments = pickle.loads(pickled)
    return function(*arguments, *more)

"""The inside of a worker process. It imports nothing heavy, so that `start` runs before NumPy and JAX load."""

import os
import pickle
import signal
import tempfile
from pathlib import Path
from typing import Any

from hemjax.policy.portfolio.processes import end_with

_ONE_CORE = {
    "JAX_PLATFORMS": "cpu",
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0",
    "PJRT_NPROC": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def use_compilation_cache() -> None:
    """Keep compiled networks between processes, unless the user has a cache. Call it before JAX loads."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(caches / "hemjax" / "jax")
        os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**28)  # A limit also makes JAX lock the folder.
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"


def start(parent: int, scratch: str) -> None:
    tempfile.tempdir = scratch  # The pool removes it, as a worker that is killed cannot tidy up.
    os.environ.update(_ONE_CORE)
    use_compilation_cache()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A Python handler would wait for the solver to return.
    end_with(parent)


def call(pickled: bytes, *more: Any) -> Any:
    function, arguments = pickle.loads(pickled)
    return function(*arguments, *more)

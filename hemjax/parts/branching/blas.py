"""Keeping OpenBLAS on one thread while the network runs.

On a CPU, JAX factorises with SciPy's OpenBLAS. Its threads gain nothing on small matrices, and they go on spinning
from one node to the next, which costs more CPU time than the solve itself.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def one_blas_thread() -> Iterator[None]:
    get_threads, set_threads = thread_controls()
    threads = get_threads()
    set_threads(1)
    try:
        yield
    finally:
        set_threads(threads)


@cache
def thread_controls() -> tuple[Callable[[], int], Callable[[int], None]]:
    """OpenBLAS's getter and setter, or stand-ins where SciPy has another library."""
    from scipy.linalg import cython_blas

    library = ctypes.CDLL(cython_blas.__file__)
    for prefix in ("scipy_openblas", "openblas"):  # in SciPy's wheels, and elsewhere
        if hasattr(library, f"{prefix}_get_num_threads"):
            return library[f"{prefix}_get_num_threads"], library[f"{prefix}_set_num_threads"]
    return lambda: 1, lambda threads: None

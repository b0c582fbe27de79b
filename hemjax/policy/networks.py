"""Running a network for one decision, on the CPU, with JAX's import and its compilation set apart."""

import os
import sys
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from pyscipopt import Model

from hemjax.policy.clock import Clock

_LOADING_SECONDS, _WORTHWHILE_SECONDS = 3.0, 20.0  # to import JAX and compile; of a solve that wins that back
_FORECAST_SECONDS = 8.0  # Before this, SCIP's estimate of the tree's size is too wild to go by.
_COMPILED: dict[Hashable, Callable[..., Any]] = {}
_WEIGHTS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_forked_from_jax = False


class ForkedError(RuntimeError):
    """JAX's threads do not survive a fork, and it would wait for them for ever."""


def on_host(arrays: Any, clock: Clock) -> Any:
    """A tree of arrays on the CPU: one decision is a chain of small steps, which an accelerator only slows down.

    Call this before importing any module that needs JAX.
    """
    require_unforked()
    with clock.compiling():
        is_first = "jax" not in sys.modules
        import jax

        if is_first:  # Handing a call to another thread and waiting for it takes longer than a small network does.
            jax.config.update("jax_cpu_enable_async_dispatch", False)
        host = jax.devices("cpu")[0]
    return jax.device_put(arrays, host)


def weights_on_host(part: Any, clock: Clock) -> Any:
    """The part's `params`, which are copied once."""
    require_unforked()
    if part not in _WEIGHTS:
        with clock.compiling():
            _WEIGHTS[part] = on_host(part.params, clock)
    return _WEIGHTS[part]


def require_unforked() -> None:
    if _forked_from_jax:
        raise ForkedError("JAX cannot run in a process forked from one that has used it; start the process by spawn")


def is_long(model: Model, seconds: float) -> bool:
    """Whether a solve that has taken `seconds` so far will last long enough to repay loading JAX."""
    growth = model.getTreesizeEstimation() / model.getNNodes() if seconds >= _FORECAST_SECONDS else 1
    return min(seconds * max(growth, 1), model.getParam("limits/time") - _LOADING_SECONDS) >= _WORTHWHILE_SECONDS


def call_on_host(function: Callable[..., Any], architecture: Hashable, arguments: tuple, clock: Clock) -> Any:
    """`function(architecture, *arguments)`, where the first argument is the weights. Each new shape compiles once."""
    import jax

    leaves, structure = jax.tree.flatten(arguments)
    signature = function, architecture, structure, tuple(leaf.shape for leaf in leaves)
    if signature not in _COMPILED:
        with clock.compiling():
            _COMPILED[signature] = jax.jit(partial(function, architecture)).lower(*arguments).compile()
            jax.block_until_ready(_COMPILED[signature](*arguments))  # The first call loads the kernels.
    return _COMPILED[signature](*arguments)


def _note_fork() -> None:
    global _forked_from_jax
    bridge = sys.modules.get("jax._src.xla_bridge")
    _forked_from_jax = bridge is not None and bool(getattr(bridge, "_backends", True))  # Importing alone is harmless.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)

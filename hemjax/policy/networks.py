"""Running a network for one decision, on the CPU, with its compilation set apart."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import jax

from hemjax.models.hem import Params
from hemjax.policy.policy import Network

_COMPILED: dict[Hashable, Callable[..., Any]] = {}
_WEIGHTS: WeakKeyDictionary[Network, Params] = WeakKeyDictionary()


def on_host(network: Network) -> Params:
    """One decision is a chain of small steps, which an accelerator only slows down."""
    if network not in _WEIGHTS:
        _WEIGHTS[network] = jax.device_put(network.params, _host())
    return _WEIGHTS[network]


def call_on_host(
    function: Callable[..., Any],
    architecture: Hashable,
    arguments: tuple,
    compiling: Callable[[], AbstractContextManager],
) -> Any:
    """`function(architecture, *arguments)`, where the first argument is the weights. Each new shape compiles once."""
    shapes = tuple(None if one is None else tuple(leaf.shape for leaf in jax.tree.leaves(one)) for one in arguments[1:])
    signature = function, architecture, shapes
    if signature not in _COMPILED:
        with compiling():
            _COMPILED[signature] = jax.jit(partial(function, architecture)).lower(*arguments).compile()
            jax.block_until_ready(_COMPILED[signature](*arguments))  # The first call loads the kernels.
    return _COMPILED[signature](*arguments)


@cache
def _host() -> jax.Device:
    return jax.devices("cpu")[0]

"""Where gradients and batched samples are computed: one example at a time on a CPU, in sharded batches elsewhere."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from hemjax.models.hem import Params

LARGEST_BATCH = 64
_BATCH_BYTES = 2**26  # of the examples in one batch; the activations are some thirty times that
PerExample = Callable[[Any, Params, Any], Any]  # (architecture, params, example) -> arrays


def is_batched() -> bool:
    return jax.default_backend() != "cpu" or jax.local_device_count() > 1


def describe_devices() -> str:
    devices = jax.local_devices()
    return f"{len(devices)} x {devices[0].device_kind}"


def gradient_of(loss: PerExample, architecture: Hashable, params: Params, examples: Sequence[Any]) -> Params:
    """The gradient of the sum of the examples' losses. An example is a tree of padded arrays."""
    total, params = jax.tree.map(np.zeros_like, params), jax.device_put(params, _sharding() if is_batched() else None)
    if not is_batched():  # A CPU is faster this way, as loops end at each example's true length.
        total = jax.device_put(total)
        for example in examples:
            total = _add_one(loss, architecture, params, example, total)
        return total
    total = jax.device_put(total, _sharding())
    for _, batch, real in _batches(examples):
        total = _add_batch(loss, architecture, params, batch, real, total)
    return total


def map_over(function: PerExample, architecture: Hashable, params: Params, examples: Sequence[Any]) -> list[Any]:
    """The function's result for each example, as NumPy arrays."""
    params = jax.device_put(params, _sharding() if is_batched() else None)
    if not is_batched():
        return jax.device_get([_call_one(function, architecture, params, example) for example in examples])
    results: dict[int, Any] = {}
    for indices, batch, _ in _batches(examples):
        stacked = jax.device_get(_call_batch(function, architecture, params, batch))
        results |= {index: jax.tree.map(lambda leaf, row=row: leaf[row], stacked) for row, index in enumerate(indices)}
    return [results[index] for index in range(len(examples))]


def _batches(examples: Sequence[Any]) -> Iterator[tuple[list[int], Any, Array]]:
    """Examples of one shape, stacked. Copies fill a batch up, so that the count never causes a compilation."""
    by_shape, devices = defaultdict(list), jax.local_device_count()
    for index, example in enumerate(examples):
        by_shape[tuple(np.shape(leaf) for leaf in jax.tree.leaves(example))].append(index)
    for indices in by_shape.values():
        fitting = _BATCH_BYTES // sum(np.asarray(leaf).nbytes for leaf in jax.tree.leaves(examples[indices[0]]))
        size = devices * max(min(fitting, LARGEST_BATCH // devices), 1)
        for start in range(0, len(indices), size):
            chunk = indices[start : start + size]
            batch = jax.tree.map(
                lambda *leaves: np.stack(leaves), *(examples[index] for index in np.resize(chunk, size))
            )
            batch, real = jax.device_put((batch, np.arange(size) < len(chunk)), _sharding("batch"))
            yield chunk, batch, real


@cache
def _sharding(*axes: str) -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.local_devices()), ("batch",)), PartitionSpec(*axes))


@partial(jax.jit, static_argnums=(0, 1))
def _add_one(loss: PerExample, architecture: Hashable, params: Params, example: Any, total: Params) -> Params:
    return jax.tree.map(jnp.add, total, jax.grad(partial(loss, architecture))(params, example))


@partial(jax.jit, static_argnums=(0, 1))
def _add_batch(
    loss: PerExample, architecture: Hashable, params: Params, batch: Any, real: Array, total: Params
) -> Params:
    def summed(params: Params) -> Array:
        return jnp.sum(jax.vmap(partial(loss, architecture, params))(batch), where=real)

    return jax.tree.map(jnp.add, total, jax.grad(summed)(params))


@partial(jax.jit, static_argnums=(0, 1))
def _call_one(function: PerExample, architecture: Hashable, params: Params, example: Any) -> Any:
    return function(architecture, params, example)


@partial(jax.jit, static_argnums=(0, 1))
def _call_batch(function: PerExample, architecture: Hashable, params: Params, batch: Any) -> Any:
    return jax.vmap(partial(function, architecture, params))(batch)

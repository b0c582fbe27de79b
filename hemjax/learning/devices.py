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
    return gradient_and_sums(loss, architecture, params, examples)[0]


def gradient_and_sums(
    loss: PerExample, architecture: Hashable, params: Params, examples: Sequence[Any]
) -> tuple[Params, list[Array]]:
    """`loss` may return a vector, whose first entry is the loss. The vectors in the list add up to their sum."""
    place, sums = _sharding() if is_batched() else None, []
    total, params = jax.device_put((jax.tree.map(np.zeros_like, params), params), place)
    if is_batched():
        steps = (partial(_add_batch, batch=batch, real=real) for _, batch, real in _batches(examples))
    else:  # A CPU is faster this way, as loops end at each example's true length.
        steps = (partial(_add_one, example=example) for example in examples)
    for step in steps:
        total, figures = step(loss, architecture, params, total)
        sums.append(figures)
    return total, sums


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


def _add_gradient(figures_of: Callable[[Params], Array], params: Params, total: Params) -> tuple[Params, Array]:
    def loss_and_figures(params: Params) -> tuple[Array, Array]:
        figures = jnp.atleast_1d(figures_of(params))
        return figures[0], figures

    gradient, figures = jax.grad(loss_and_figures, has_aux=True)(params)
    return jax.tree.map(jnp.add, total, gradient), figures


@partial(jax.jit, static_argnums=(0, 1))
def _add_one(loss: PerExample, architecture: Hashable, params: Params, total: Params, example: Any) -> tuple:
    return _add_gradient(lambda params: loss(architecture, params, example), params, total)


@partial(jax.jit, static_argnums=(0, 1))
def _add_batch(
    loss: PerExample, architecture: Hashable, params: Params, total: Params, batch: Any, real: Array
) -> tuple:
    def summed(params: Params) -> Array:
        return jnp.sum(jax.vmap(partial(loss, architecture, params))(batch).T, axis=-1, where=real)

    return _add_gradient(summed, params, total)


@partial(jax.jit, static_argnums=(0, 1))
def _call_one(function: PerExample, architecture: Hashable, params: Params, example: Any) -> Any:
    return function(architecture, params, example)


@partial(jax.jit, static_argnums=(0, 1))
def _call_batch(function: PerExample, architecture: Hashable, params: Params, batch: Any) -> Any:
    return jax.vmap(partial(function, architecture, params))(batch)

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

BATCH_SIZES = (1, 4, 16, 64)
"""Examples on each device. Each size compiles anew, so there are few, and copies fill a batch up."""

_HOST_BYTES = 2**32  # for devices that do not tell their memory
PerExample = Callable[[Any, Params, Any], Any]  # (architecture, params, example) -> arrays


def is_batched() -> bool:
    return jax.default_backend() != "cpu" or jax.local_device_count() > 1


def describe_devices() -> str:
    devices = jax.local_devices()
    return f"{len(devices)} x {devices[0].device_kind}"


def memory_allowance() -> int:
    """The bytes that one computation, or one set of examples, may take on each device: a third of its memory."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", _HOST_BYTES) // 3


def full_precision() -> Any:
    """A context. By default accelerators round the factors of a product, and would disagree with the workers."""
    return jax.default_matmul_precision("highest")


def gradient_and_sums(
    loss: PerExample, architecture: Hashable, params: Params, examples: Sequence[Any]
) -> tuple[Params, list[Array]]:
    """The gradient of the sum of the examples' losses. An example is a tree of padded arrays.

    `loss` may return a vector, whose first entry is the loss. The vectors in the list add up to their sum.
    """
    if is_batched() and examples:
        total, sums = None, []
        for _, (gradient, figures) in _in_batches(_batch_gradient, loss, architecture, params, examples):
            total = gradient if total is None else _added(total, gradient)
            sums.append(figures)
        return total, sums  # type: ignore[return-value]
    (total, params), sums = jax.device_put((jax.tree.map(np.zeros_like, params), params)), []
    for example in examples:  # A CPU is faster this way, as loops end at each example's true length.
        total, figures = _add_gradient(loss, architecture, params, total, example)
        sums.append(figures)
    return total, sums  # type: ignore[return-value]


def map_over(function: PerExample, architecture: Hashable, params: Params, examples: Sequence[Any]) -> list[Any]:
    """The function's result for each example, as NumPy arrays."""
    if not is_batched():
        params = jax.device_put(params)
        return jax.device_get([_call_one(function, architecture, params, example) for example in examples])
    results: dict[int, Any] = {}
    for indices, outputs in _in_batches(_batch_results, function, architecture, params, examples):
        stacked = jax.device_get(outputs)
        results |= {index: jax.tree.map(lambda leaf, row=row: leaf[row], stacked) for row, index in enumerate(indices)}
    return [results[index] for index in range(len(examples))]


def by_shape(examples: Sequence[Any]) -> list[list[int]]:
    """The indices of the examples that can be stacked together."""
    groups = defaultdict(list)
    for index, example in enumerate(examples):
        groups[tuple(np.shape(leaf) for leaf in jax.tree.leaves(example))].append(index)
    return list(groups.values())


def stacked(examples: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *examples)


def _in_batches(
    step: Callable[..., Any], function: PerExample, architecture: Hashable, params: Params, examples: Sequence[Any]
) -> Iterator[tuple[list[int], Any]]:
    """The indices in each batch, with what `step` makes of it. A batch is as large as is needed, and as fits."""
    params, devices = jax.device_put(params, _sharding()), jax.local_device_count()
    for indices in by_shape(examples):
        layout = _layout((params, examples[indices[0]]))
        needed = next((size for size in BATCH_SIZES if size * devices >= len(indices)), BATCH_SIZES[-1])
        for each in reversed([size for size in BATCH_SIZES if size <= needed]):
            compiled, memory = _compiled(step, function, architecture, layout, size := each * devices)
            if memory <= memory_allowance():
                break
        for start in range(0, len(indices), size):
            chunk = indices[start : start + size]
            batch = stacked([examples[index] for index in np.resize(chunk, size)]), np.arange(size) < len(chunk)
            yield chunk, compiled(params, *jax.device_put(batch, _sharding("batch")))


def _layout(tree: Any) -> Hashable:
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple((np.shape(leaf), jnp.result_type(leaf)) for leaf in leaves)


@cache
def _compiled(
    step: Callable[..., Any], function: PerExample, architecture: Hashable, layout: Any, size: int
) -> tuple[Callable[..., Any], int]:
    """With the bytes that a call takes on each device, by the compiler's own account."""
    structure, leaves = layout
    params, example = structure.unflatten(jax.ShapeDtypeStruct(*leaf) for leaf in leaves)
    batch = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((size, *leaf.shape), leaf.dtype), example)
    shardings = _sharding(), _sharding("batch"), _sharding("batch")
    with full_precision():
        traced = jax.jit(partial(step, partial(function, architecture)), in_shardings=shardings)
        compiled = traced.lower(params, batch, jax.ShapeDtypeStruct((size,), bool)).compile()
    memory: Any = compiled.memory_analysis()
    return compiled, memory.temp_size_in_bytes + memory.argument_size_in_bytes + memory.output_size_in_bytes


@cache
def _sharding(*axes: str) -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.local_devices()), ("batch",)), PartitionSpec(*axes))


def _gradient(figures_of: Callable[[Params], Array], params: Params) -> tuple[Params, Array]:
    def loss_and_figures(params: Params) -> tuple[Array, Array]:
        figures = jnp.atleast_1d(figures_of(params))
        return figures[0], figures

    return jax.grad(loss_and_figures, has_aux=True)(params)


def _batch_results(function: Callable[..., Any], params: Params, batch: Any, real: Array) -> Any:
    return jax.vmap(partial(function, params))(batch)


def _batch_gradient(loss: Callable[..., Array], params: Params, batch: Any, real: Array) -> tuple[Params, Array]:
    return _gradient(lambda params: jnp.sum(_batch_results(loss, params, batch, real).T, axis=-1, where=real), params)


@jax.jit
def _added(one: Params, other: Params) -> Params:
    return jax.tree.map(jnp.add, one, other)


@partial(jax.jit, static_argnums=(0, 1))
def _add_gradient(loss: PerExample, architecture: Hashable, params: Params, total: Params, example: Any) -> tuple:
    gradient, figures = _gradient(lambda params: loss(architecture, params, example), params)
    return _added(total, gradient), figures


@partial(jax.jit, static_argnums=(0, 1))
def _call_one(function: PerExample, architecture: Hashable, params: Params, example: Any) -> Any:
    return function(architecture, params, example)

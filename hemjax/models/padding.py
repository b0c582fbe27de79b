"""Every new array shape compiles anew, so inputs are padded to a few sizes."""

import jax
import numpy as np
from jax import Array

SMALL_SIZES = (32, 128, 256, 512)


def padded_size(size: int) -> int:
    """32, 128, 256, 512, and from there two sizes per doubling: 768, 1024, 1536, 2048 and so on.

    Past a million, memory counts for more than compilation, and there are eight.
    """
    for small in SMALL_SIZES:
        if size <= small:
            return small
    power = 1 << (size - 1).bit_length()
    step = power // (4 if size <= 2**20 else 16)
    return -(-size // step) * step


def pad(array: np.ndarray, length: int | None = None, fill: int = 0) -> np.ndarray:
    """Append zeros or `fill` along the first axis, up to `length` or else to the next padded size."""
    padded = np.empty((length or padded_size(len(array)), *array.shape[1:]), array.dtype)
    padded[: len(array)], padded[len(array) :] = array, fill
    return padded


@jax.custom_batching.custom_vmap
def longest(length: Array) -> Array:
    """`length` itself, or under `vmap` the batch's largest, as one number for all.

    If the examples of a batch differ in when a loop ends, JAX copies all of its state at every step. If they differ in
    a condition, it runs both branches.
    """
    return length


@longest.def_vmap
def _longest_of_batch(batch_size: int, is_batched: list[bool], lengths: Array) -> tuple[Array, bool]:
    return longest(lengths.max(0) if is_batched[0] else lengths), False

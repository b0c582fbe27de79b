"""Every new array shape compiles anew, so inputs are padded to a few sizes."""

import numpy as np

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

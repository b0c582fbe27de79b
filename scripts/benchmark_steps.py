"""Time both models' training steps on JAX's default device: sampling a batch, and its gradient.

For the one-core figure beside an accelerator's, run it again with: JAX_PLATFORMS=cpu taskset -c 0
"""

import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import tyro

from hemjax.data.generators import load_balancing
from hemjax.learning.devices import describe_devices, map_over
from hemjax.learning.gradient import Example, policy_gradient
from hemjax.learning.optimizer import initial_graph_params, initialise
from hemjax.models import Architecture, GraphArchitecture, init_params
from hemjax.parts.cuts.inference import Choice, act, level_log_probs, state_of, trimmed
from hemjax.parts.order.inference import order_log_probs, padded, sample_orders
from hemjax.parts.order.observation import observe


def report(label: str, work: Callable[[], object], repeats: int) -> None:
    times = []
    for _ in range(1 + repeats):  # The first call compiles.
        started = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - started)
    print(f"{label}: {np.median(times[1:]):.3f} s")


def main(batch: int = 64, cuts: int = 1000, graphs: int = 4, repeats: int = 2) -> None:
    print(f"On {describe_devices()}")
    rng, selector = np.random.default_rng(0), Architecture()
    features = rng.normal(size=(batch, cuts, 13)).astype(np.float32)
    params = initialise(init_params, features[0], selector, 0)
    sample = partial(
        map_over, act, selector, params, [state_of(one, cuts // 5, (n, n)) for n, one in enumerate(features)]
    )
    examples = [
        Example(Choice(one, trimmed(action)).padded(), np.ones(2), 1)
        for one, action in zip(features, sample(), strict=True)
    ]
    report(f"HEM, sampling {batch} decisions of up to {cuts // 5} of {cuts} cuts", sample, repeats)
    report(
        "HEM, their gradient",
        partial(policy_gradient, (level_log_probs, selector, None), params, examples, params),
        repeats,
    )

    network = GraphArchitecture()
    seen = observe(load_balancing(rng).relaxed(), network)
    params, state = initial_graph_params([seen.graph], network, 0), padded(seen, network)
    sample = partial(map_over, sample_orders, network, params, [(state, np.arange(8, dtype=np.uint32))] * graphs)
    orders = [Example((state, drawn), np.ones(8), 1) for drawn in sample()]
    report(f"GCNN on load balancing, sampling 8 orders for each of {graphs} graphs", sample, repeats)
    report(
        "GCNN, their gradient",
        partial(policy_gradient, (order_log_probs, network, None), params, orders, params),
        repeats,
    )


if __name__ == "__main__":
    tyro.cli(main)

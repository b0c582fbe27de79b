"""Time features, decisions and gradients on one core, and the learner's peak memory."""

import os
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

if hasattr(os, "sched_setaffinity"):  # Before JAX sizes its thread pool.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import numpy as np

import hemjax
from hemjax.learning.gradient import Example, policy_gradient
from hemjax.models import Architecture, init_params
from hemjax.parts.cuts.inference import NetworkSelector, level_log_probs
from hemjax.parts.cuts.part import Cuts
from hemjax.parts.cuts.rounds import CutRound
from hemjax.parts.cuts.selector import CutSelector
from hemjax.policy.clock import Clock
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.scip.events import RootStop
from hemjax.solvers.scip.parameters import PROTOCOLS

RNG = np.random.default_rng(0)


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    """The median wall time, after a first call that compiles."""
    times = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - started)
    return 1000 * float(np.median(times[1:]))


def network(**options: Any) -> Cuts:
    """Both levels, with a ratio head that asks for more cuts than the limits here allow."""
    architecture = Architecture(**options)
    params = jax.jit(partial(init_params, architecture=architecture))(jax.random.key(0), RNG.normal(size=(99, 13)))
    params["upper"]["output"]["bias"] = np.array([9, 0, 0], np.float32)
    return Cuts(architecture, jax.device_get(params))


def selector_of(net: Cuts, noise: tuple[int, int] | None = None) -> NetworkSelector:
    assert net.architecture is not None
    return NetworkSelector(
        net.architecture, jax.device_put(net.params), hemjax.SolveContext(Clock(), print, noise=noise)
    )


def random_round(cuts: int, chosen: int) -> CutRound:
    return CutRound(RNG.normal(size=(cuts, 13)).astype(np.float32), np.zeros(4, np.float32), chosen)


class RepeatedSelector(CutSelector):
    """Times the whole callback, from SCIP's rows to the reply."""

    def cutselselect(self, cuts: list, forcedcuts: list, root: bool, maxnselectedcuts: int) -> dict[str, Any]:
        call = partial(super().cutselselect, cuts, forcedcuts, root, 200)
        self.label = f"200 of {len(cuts)} cuts with {sum(cut.getNNonz() for cut in cuts):,} non-zeros"
        self.milliseconds = milliseconds(call, 20)
        return call()


def time_callback(paper: Cuts) -> tuple[str, float]:
    with TemporaryDirectory() as folder:
        [path] = hemjax.generate("setcover", Path(folder), count=1, rows=500, columns=1000)
        with open_model(path) as model:
            model.setParams(PROTOCOLS["single-round"])
            selector = RepeatedSelector(selector_of(paper), hemjax.SolveContext(Clock(), print))
            selector.include(model)
            RootStop().include(model)
            model.optimize()
            return selector.label, selector.milliseconds


def time_gradient(net: Cuts, cuts: int, chosen: int, repeats: int) -> float:
    """Per sample, over a batch of 16 different states, for both levels."""
    selector = selector_of(net, noise=(0, 0))
    for _ in range(16):
        selector(random_round(cuts, chosen))
    examples = [Example(choice.padded(), np.ones(2), 1) for choice in selector.choices]
    objective = level_log_probs, net.architecture, None
    return milliseconds(partial(policy_gradient, objective, net.params, examples, net.params), repeats) / 16


def main() -> None:
    paper, dot = network(), network(attention="dot")
    label, callback = time_callback(paper)
    print(f"Features and decision, {label}: {callback:.1f} ms")
    print(f"Decision, 20 of 100: {milliseconds(partial(selector_of(paper), random_round(100, 20)), 300):.2f} ms")
    print(f"Gradient per sample, 200 of 1,000, additive: {time_gradient(paper, 1000, 200, 3):.1f} ms")
    print(f"Gradient per sample, 200 of 1,000, dot product: {time_gradient(dot, 1000, 200, 5):.1f} ms")
    print(f"Gradient per sample, 1,000 of 2,000, additive: {time_gradient(paper, 2000, 1000, 1):.1f} ms")
    print(f"Peak memory after that batch of 16: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()

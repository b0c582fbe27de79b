import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import hemjax
from hemjax.data.generators import item_placement
from hemjax.execution import budget
from hemjax.execution.pool import Pool
from hemjax.execution.runner import Runner
from hemjax.execution.worker import use_compilation_cache
from hemjax.parts.cuts.observation import input_width
from hemjax.parts.cuts.part import Cuts
from hemjax.solvers.solver import solver_of

use_compilation_cache()
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # The tests spend far longer compiling networks than running them.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C, and so would its children.
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def graphs(tmp_path_factory):
    """Small independent-set instances, on which SCIP separates cuts."""
    folder = tmp_path_factory.mktemp("graphs")
    hemjax.generate("indset", folder, count=24, seed=1, nodes=70, affinity=6)
    return folder


@pytest.fixture(scope="session")
def graph(tmp_path_factory):
    """One instance that needs several rounds of cuts, and branching without them."""
    return hemjax.generate("indset", tmp_path_factory.mktemp("graph"), count=1, seed=2, nodes=120, affinity=7)[0]


@pytest.fixture(scope="session")
def placements(tmp_path_factory):
    """Small item-placement instances, whose relaxations are sensitive to order."""
    folder = tmp_path_factory.mktemp("placements")
    hemjax.generate("item-placement", folder, count=30, seed=1, items=63, bins=6)
    return folder


@pytest.fixture(scope="session")
def placement():
    return item_placement(np.random.default_rng(0)).relaxed()


@pytest.fixture(scope="session")
def pool():
    with Pool(2) as workers:
        yield workers


@pytest.fixture(scope="session")
def network():
    """Makes an untrained cut selector."""
    import jax

    def make(**options):
        architecture = hemjax.models.Architecture(**{"width": 8, **options})
        examples = np.random.default_rng(0).normal(size=(50, input_width(architecture)))
        init = jax.jit(hemjax.models.init_params, static_argnames="architecture")
        key = jax.random.key(0, impl="unsafe_rbg")
        return Cuts(architecture, jax.device_get(init(key, examples, architecture=architecture)))

    return make


@pytest.fixture(scope="session")
def styles():
    """The parameters of SCIP's starting points, by name."""
    space = solver_of("scip").milp_space
    return {name: space.parameters(candidate) for name, candidate in space.starts.items()}


@pytest.fixture
def solves_per_minute(monkeypatch):
    """Makes training's clock count solves, so that what a run gets done does not hang on the machine's speed."""

    def use(rate):
        elapsed, receive = [0.0], Runner._receive

        def counted(runner, ticket):
            elapsed[0] += 60 / rate
            return receive(runner, ticket)

        monkeypatch.setattr(Runner, "_receive", counted)
        monkeypatch.setattr(budget, "clock", lambda: elapsed[0])

    return use


@pytest.fixture(scope="session")
def command():
    """Runs the command line in a process of its own."""

    def run(*arguments, wait=True):
        line = [sys.executable, "-m", "hemjax", *map(os.fspath, arguments)]
        if wait:
            return subprocess.run(line, capture_output=True, text=True, timeout=300)
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True)

    return run

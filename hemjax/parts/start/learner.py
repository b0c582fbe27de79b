"""Teaching the GCNN the optimal basis, which it then predicts as a start."""

import logging
from concurrent.futures import wait
from pathlib import Path

import jax.numpy as jnp
import jraph
import numpy as np
from jax import Array

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.solution import FREE
from hemjax.execution.budget import Budget
from hemjax.learning.optimizer import fit
from hemjax.learning.task import Setting
from hemjax.models import formulation, pad
from hemjax.models.gcnn import pad_graphs
from hemjax.models.hem import Params
from hemjax.parts.order.observation import label_file
from hemjax.parts.order.task import initial_params
from hemjax.policy.policy import Network

MOST_INSTANCES, MOST_STEPS = 100, 3000
_LABELLING_SHARE = 0.4
_RATE = 1e-2
_UNLABELLED = FREE
log = logging.getLogger(__name__)


def train_start(setting: Setting, architecture: GraphArchitecture, budget: Budget) -> Network | None:
    """None if no instance was solved in time."""
    lessons = _lessons(setting, architecture, budget.share(_LABELLING_SHARE))
    if not lessons:
        return None
    graphs = [(pad_graphs([graph]), states) for graph, states in lessons]
    examples = [(graph, pad(states, len(graph.nodes), _UNLABELLED)) for graph, states in graphs]  # type: ignore[arg-type]
    params = fit(
        start_loss,
        architecture,
        initial_params([graph for graph, _ in lessons], architecture, setting.seed),
        lambda rng: [examples[rng.integers(len(examples))]],
        rates={"gcnn": _RATE, "start": _RATE},
        steps=MOST_STEPS,
        budget=budget,
    )
    return Network(architecture, params)


def start_loss(architecture: GraphArchitecture, params: Params, example: tuple[jraph.GraphsTuple, Array]) -> Array:
    """The mean cross-entropy of the optimal basis."""
    graph, states = example
    logits = formulation.start_logits(params, graph, formulation.embed(params, graph, architecture=architecture))
    right = jnp.sum(logits, axis=1, where=states[:, None] == jnp.arange(formulation.STATES))
    return -jnp.mean(right, where=states != _UNLABELLED)


def _lessons(setting: Setting, architecture: GraphArchitecture, budget: Budget) -> list[tuple]:
    runner, futures = setting.runner, []
    for instance in setting.training[:MOST_INSTANCES]:
        path, request = (
            Path(instance.path),
            (setting.base.kinds[0].settings, instance.seed("training"), setting.time_limit),
        )
        futures.append(
            runner.pool.submit(label_file, path, runner.relax, architecture, runner.backend, *request, file=path)
        )
    wait(futures, min(budget.left, 86_400))
    for future in reversed(futures):
        future.cancel()
    ended = [future.result() for future in futures if not future.cancelled() and future.exception() is None]
    runner.solves += len(ended)
    return [lesson for lesson in ended if lesson is not None and np.any(lesson[1] != _UNLABELLED)]

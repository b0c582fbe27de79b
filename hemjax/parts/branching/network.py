"""The network as a function of a node's table, for training and for solving alike."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import jax
import numpy as np
from jax import Array

from hemjax.models.branching import BranchingNetwork
from hemjax.models.hem import Params
from hemjax.parts.branching.architecture import BranchingArchitecture
from hemjax.parts.branching.blas import one_blas_thread
from hemjax.parts.branching.features import spring_graph


def init_params(key: Array, table: Array, architecture: BranchingArchitecture) -> Params:
    return {"network": BranchingNetwork(**asdict(architecture)).init(key, spring_graph(table)[0])["params"]}


def log_gains(architecture: BranchingArchitecture, params: Params, table: Array) -> Any:
    """[columns, 2]"""
    return BranchingNetwork(**asdict(architecture)).apply({"params": params["network"]}, spring_graph(table)[0])


def compiled_log_gains(
    architecture: BranchingArchitecture, unflattened: Callable[[Array], Params], weights: Array, table: np.ndarray
) -> Callable[..., Any]:
    """For flat weights and tables of this size, on the device that holds the weights."""
    traced = jax.jit(lambda weights, table: log_gains(architecture, unflattened(weights), table))
    function = traced.lower(weights, table).compile()

    def call(weights: Array, table: np.ndarray) -> np.ndarray:
        with one_blas_thread():
            return np.asarray(function(weights, table))

    call(weights, table)  # The first call loads the kernels.
    return call

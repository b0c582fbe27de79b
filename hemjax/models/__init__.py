"""Pure Flax networks. They work under `jit`, `vmap` and `grad`, and load no solver."""

from hemjax.data.architecture import Architecture, GraphArchitecture
from hemjax.data.graph import graph_of
from hemjax.models import formulation
from hemjax.models.branching import BranchingNetwork, SpringGraph
from hemjax.models.encoders import SetEncoder
from hemjax.models.gcnn import GCNN, pad_graphs
from hemjax.models.hem import Action, LogProbs, decide, init_params, log_probs
from hemjax.models.padding import pad, padded_size
from hemjax.models.pointer import PointerNetwork
from hemjax.models.ratio import RatioHead
from hemjax.models.scorer import ScoreNetwork
from hemjax.models.solution import SolutionNetwork

__all__ = [
    "GCNN",
    "Action",
    "Architecture",
    "BranchingNetwork",
    "GraphArchitecture",
    "LogProbs",
    "PointerNetwork",
    "RatioHead",
    "ScoreNetwork",
    "SetEncoder",
    "SolutionNetwork",
    "SpringGraph",
    "decide",
    "formulation",
    "graph_of",
    "init_params",
    "log_probs",
    "pad",
    "pad_graphs",
    "padded_size",
]

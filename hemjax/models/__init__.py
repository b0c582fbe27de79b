"""Pure Flax networks. They work under `jit`, `vmap` and `grad`, and load no solver."""

from hemjax.data.architecture import Architecture
from hemjax.models.hem import Action, LogProbs, decide, init_params, log_probs
from hemjax.models.padding import pad, padded_size
from hemjax.models.pointer import PointerNetwork
from hemjax.models.ratio import RatioHead

__all__ = [
    "Action",
    "Architecture",
    "LogProbs",
    "PointerNetwork",
    "RatioHead",
    "decide",
    "init_params",
    "log_probs",
    "pad",
    "padded_size",
]

"""The named method `reorder`, and the options that only it has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hemjax.data.errors import require
from hemjax.learning.options import DEFAULTS

_CLUSTERS = {"axes": "both", "split": None, "clusters": 20, "cluster_file": None, "pooling": "mean"}
_NETWORK = {"width": 128, "attention": "additive", "encoder": "lstm", "graph_width": 32, "layers": 1}
_TRAINING = {
    "reward": "iterations",
    "solves": 40_000,
    "orders": 8,
    "validate_every": 10,
    "window": 5,
    "upper_rate": 0.08,
    "lower_rate": 1e-3,
}
METHODS = {"reorder": DEFAULTS | _CLUSTERS | _NETWORK | _TRAINING}


@dataclass(frozen=True, kw_only=True)
class Options:
    axes: Literal["columns", "rows", "both"] | None = None
    """reorder: what to reorder. (both)"""
    split: Literal["blocks", "names", "file", "structure", "hypergraph", "single"] | None = None
    """reorder: how to form clusters. `single` gives each column and row a score of its own. (blocks)"""
    clusters: int | None = None
    """reorder: the most clusters on each side. (20)"""
    cluster_file: Path | None = None
    """reorder: a CSV file of names or patterns, each with its cluster."""
    pooling: Literal["mean", "max", "min"] | None = None
    """reorder: how a cluster's embeddings become one. (mean)"""
    graph_width: int | None = None
    """reorder: size of the GCNN's embeddings. (32)"""
    layers: int | None = None
    """reorder: the GCNN's layers. (1)"""

    def check(self: Any) -> None:
        if self.method in METHODS:
            require(self.reward != "bound", "method reorder cannot learn from the reward bound")
            require(isinstance(self.encoder, str), "your own encoder is for cut selection")
            file = self.cluster_file and Path(self.cluster_file)
            vars(self).update(cluster_file=file, split=self.split or ("file" if file else "blocks"))

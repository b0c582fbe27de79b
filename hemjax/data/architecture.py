"""The shapes of the networks. Kept apart from the networks so that reading a policy needs no JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from hemjax.data.errors import require, require_choices
from hemjax.data.own_code import OwnCode

Attention = Literal["additive", "dot"]
Encoder = Literal["lstm", "set", "alone"] | Callable  # or a Flax module of your own
Axes = Literal["columns", "rows", "both"]
Split = Literal["blocks", "names", "file", "structure", "hypergraph"]
Pooling = Literal["mean", "max", "min"]
MAX_WIDTH = 1024
MAX_CLUSTERS = 1024
MAX_LAYERS = 8


@dataclass(frozen=True)
class Architecture:
    """The network that selects cuts. The defaults are the paper's."""

    width: int = 128
    """Size of every hidden state."""
    attention: Attention = "additive"
    """The paper's additive attention, or the cheaper dot product."""
    encoder: Encoder = "lstm"
    """The paper's LSTM, a cheaper encoder that ignores the candidates' order, or one that sees each alone."""
    ratio: float | None = None
    """Take this share of the cuts, in place of learning how many."""
    sequential: bool = False
    """Let the network see how far separation has come, and end it."""
    decoder: Literal["pointer", "scores"] | Callable = "pointer"
    """The paper's pointer network, one score for each cut, or a Flax module of your own."""
    context: bool = False
    """Also see each cut's separator, rank and overlap."""
    end_token: bool = False
    """In place of the upper level, point until the last item, which stands for the end, is chosen."""
    ordered: bool = True
    """Add the cuts in the order chosen, and not in the solver's."""
    features: tuple[Callable, ...] = ()
    """Further features of your own, each from a `CutRound` to an array [cuts]."""

    def __post_init__(self) -> None:
        require_choices(self)
        for name in ("encoder", "decoder"):
            if callable(getattr(self, name)):
                object.__setattr__(self, name, OwnCode(getattr(self, name)))
        object.__setattr__(self, "features", tuple(map(OwnCode, self.features)))
        require(1 <= self.width <= MAX_WIDTH, f"width must be between 1 and {MAX_WIDTH}")
        require(self.ratio is None or 0 <= self.ratio <= 1, "ratio must be between 0 and 1")
        plain = self.ratio is None and self.decoder == "pointer"
        require(plain or not self.end_token, "an end token needs the pointer network, and no ratio")

    @property
    def has_upper_level(self) -> bool:
        return self.ratio is None and not self.end_token


@dataclass(frozen=True)
class GraphArchitecture:
    """The network that reformulates an LP."""

    order: Literal["clusters", "scores", "none"] = "clusters"
    """The paper's pointer network over clusters, a score for each column and row, or the file's order."""
    start: bool = False
    """Predict a starting basis."""
    axes: Axes = "both"
    split: Split = "blocks"
    clusters: int = 20
    """The most clusters on each side."""
    groups: tuple[tuple[str, str], ...] = ()
    """For the split `file`: names or patterns, each with its cluster."""
    pooling: Pooling = "mean"
    width: int = 32
    """Size of the GCNN's embeddings."""
    layers: int = 1
    pointer_width: int = 128
    attention: Attention = "additive"
    encoder: Encoder = "lstm"

    def __post_init__(self) -> None:
        require_choices(self)
        for name, most in (("width", MAX_WIDTH), ("pointer_width", MAX_WIDTH), ("clusters", MAX_CLUSTERS)):
            require(1 <= getattr(self, name) <= most, f"{name} must be between 1 and {most}")
        require(0 <= self.layers <= MAX_LAYERS, f"layers must be between 0 and {MAX_LAYERS}")
        require(bool(self.groups) == (self.split == "file"), "the split `file` and a cluster file go together")
        named = len({cluster for _, cluster in self.groups})
        require(
            named < self.clusters, f"the file's {named} clusters and one for the rest are more than {self.clusters}"
        )

    @property
    def sides(self) -> tuple[int, ...]:
        """Those that are reordered: 0 is the columns, and 1 the rows."""
        return {"columns": (0,), "rows": (1,), "both": (0, 1)}[self.axes]

    @property
    def uses_gcnn(self) -> bool:
        return self.start or self.order == "clusters"

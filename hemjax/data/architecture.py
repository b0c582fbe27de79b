"""The shape of a cut-selection network. Kept apart from the network so that reading a policy needs no JAX."""

from dataclasses import dataclass
from typing import Literal

from hemjax.data.errors import require, require_choices

Attention = Literal["additive", "dot"]
Encoder = Literal["lstm", "set"]
MAX_WIDTH = 1024


@dataclass(frozen=True)
class Architecture:
    """The network. The defaults are the paper's."""

    width: int = 128
    """Size of every hidden state."""
    attention: Attention = "additive"
    """The paper's additive attention, or the cheaper dot product."""
    encoder: Encoder = "lstm"
    """The paper's LSTM, or a cheaper encoder that ignores the candidates' order."""
    ratio: float | None = None
    """Take this share of the cuts, in place of learning how many."""
    sequential: bool = False
    """Let the network see how far separation has come, and end it."""

    def __post_init__(self) -> None:
        require_choices(self)
        require(1 <= self.width <= MAX_WIDTH, f"width must be between 1 and {MAX_WIDTH}")
        require(self.ratio is None or 0 <= self.ratio <= 1, "ratio must be between 0 and 1")

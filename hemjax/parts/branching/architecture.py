"""The branching network's options."""

from dataclasses import dataclass

from hemjax.data.architecture import MAX_LAYERS, MAX_WIDTH
from hemjax.data.errors import require


@dataclass(frozen=True)
class BranchingArchitecture:
    width: int = 16
    """Size of the GCNN's embeddings."""
    rounds: int = 1
    """Rounds of messages, from the columns to the rows and back."""
    linear: bool = False
    """In place of the GCNN, a linear model on the same features."""

    def __post_init__(self) -> None:
        require(1 <= self.width <= MAX_WIDTH, f"width must be between 1 and {MAX_WIDTH}")
        require(0 <= self.rounds <= MAX_LAYERS, f"rounds must be between 0 and {MAX_LAYERS}")


LINEAR = BranchingArchitecture(linear=True)

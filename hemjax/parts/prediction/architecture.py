"""The shape of the network, apart from it so that reading a policy needs no JAX."""

from dataclasses import dataclass

from hemjax.data.architecture import MAX_LAYERS, MAX_WIDTH
from hemjax.data.errors import require


@dataclass(frozen=True)
class PredictionArchitecture:
    width: int = 16
    layers: int = 2

    def __post_init__(self) -> None:
        require(1 <= self.width <= MAX_WIDTH, f"width must be between 1 and {MAX_WIDTH}")
        require(0 <= self.layers <= MAX_LAYERS, f"layers must be between 0 and {MAX_LAYERS}")

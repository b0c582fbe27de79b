"""Wall-time budgets."""

import math
import time
from dataclasses import dataclass

clock = time.monotonic  # All of training's plans go by this, so a test can count solves in place of seconds.


def now() -> float:
    return clock()


class OutOfTime(Exception):
    """The budget ended before the work did."""


@dataclass(frozen=True)
class Budget:
    end: float = math.inf  # by `now`

    @classmethod
    def of(cls, seconds: float) -> Budget:
        return cls(now() + seconds)

    @property
    def left(self) -> float:
        return max(self.end - now(), 0.0)

    def share(self, fraction: float) -> Budget:
        """That much of what is left now."""
        return Budget.of(self.left * fraction)

    def split(self, parts: int) -> list[Budget]:
        """Equal stretches, one after another. What one leaves unused passes to the next."""
        return [self.share((part + 1) / parts) for part in range(parts)]

    def minus(self, seconds: float) -> Budget:
        return Budget(self.end - seconds)


UNLIMITED = Budget()

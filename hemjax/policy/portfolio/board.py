"""Memory that the members share, with each one's best solution.

There is no lock, which a killed member could hold for ever. A solver checks what it is given, so a solution that was
read while it changed does no harm.
"""

import mmap

import numpy as np


class Board:
    """Make it ahead of the forks. `cost` [columns] is that of the minimisation."""

    def __init__(self, members: int, cost: np.ndarray) -> None:
        numbers = np.frombuffer(mmap.mmap(-1, 8 * (1 + members * (1 + len(cost)))))
        self.cost, self._is_over, self.best = cost, numbers[:1], numbers[1 : 1 + members]
        self.solutions = numbers[1 + members :].reshape(members, len(cost))
        self.best[:] = np.inf

    @property
    def is_over(self) -> bool:
        return bool(self._is_over[0])

    def end(self) -> None:
        self._is_over[0] = 1


class Seat:
    """One member's `Exchange`."""

    def __init__(self, board: Board, place: int) -> None:
        self._board, self._place, self._known = board, place, np.inf

    @property
    def is_over(self) -> bool:
        return self._board.is_over

    def publish(self, values: np.ndarray) -> None:
        board = self._board
        if (cost := board.cost @ values) < board.best.min():
            board.solutions[self._place], board.best[self._place] = values, cost
        self._known = min(self._known, cost)

    def fetch(self) -> np.ndarray | None:
        leader = self._board.best.argmin()
        if (cost := self._board.best[leader]) >= self._known:
            return None
        self._known = cost
        return self._board.solutions[leader].copy()

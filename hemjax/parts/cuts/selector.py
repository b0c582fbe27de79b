"""The plug-in that lets a plain function choose SCIP's cuts."""

from typing import Any, NamedTuple

import numpy as np
from pyscipopt import SCIP_RESULT, Model
from pyscipopt.scip import Cutsel, Row

from hemjax.parts.cuts.rounds import CutRound, Selection, Selector, cut_features
from hemjax.parts.cuts.view import ScipCuts
from hemjax.policy.part import Handle, SolveContext
from hemjax.solvers.scip.events import plugin_name

_PRIORITY = 1_000_000
_LEAVE_TO_SCIP = {"result": SCIP_RESULT.DIDNOTFIND}
_END_SEPARATION = {"separating/maxcutsroot": 0, "separating/maxrounds": 0}
_MOST_CHOICES = 32


class Episode(NamedTuple):
    choices: list[Any]  # a uniform sample of the network's, if it made many
    weight: float = 1.0  # rounds per choice kept


class CutSelector(Cutsel, Handle):
    """Calls `select` once per separation round. An exception in it interrupts the solve and is kept in `error`."""

    def __init__(self, select: Selector, solve: SolveContext) -> None:
        self.error: Exception | None = None
        self._select, self._solve, self._is_on = select, solve, True
        self._objective = np.zeros(0)
        self._node: tuple[int, int] | None = None
        self._bounds: list[float] = []

    def include(self, model: Model) -> None:
        model.includeCutsel(self, plugin_name(self), "a learned cut selector", _PRIORITY)

    def stand_down(self) -> None:
        self._is_on = False

    def report(self) -> Episode:
        choices = getattr(self._select, "choices", [])
        kept = np.sort(np.random.default_rng(self._solve.noise).permutation(len(choices))[:_MOST_CHOICES])
        return Episode([choices[index] for index in kept], len(choices) / max(len(kept), 1))

    def cutselinitsol(self) -> None:
        self._objective = np.zeros(0)  # A restart changes the columns.

    def cutselselect(self, cuts: list[Row], forcedcuts: list[Row], root: bool, maxnselectedcuts: int) -> dict[str, Any]:
        if not self._is_on or not cuts:
            return _LEAVE_TO_SCIP
        try:
            with self._solve.clock.deciding():
                limit, view = min(len(cuts), maxnselectedcuts), ScipCuts(self.model, cuts)
                selection = self._choose(CutRound(self._features(view), self._progress(len(cuts)), limit, view))
                return _LEAVE_TO_SCIP if selection is None else self._reply(cuts, selection, limit)
        except Exception as error:
            self.error = error
            self._solve.fail(error)
            return _LEAVE_TO_SCIP

    def _choose(self, cuts: CutRound) -> Selection | None:
        solve = self._solve
        if solve.siblings is None:
            return self._select(cuts)

        def draw(noise: tuple[int, int]) -> Selection | None:
            solve.noise = noise
            self._select.choices.clear()  # type: ignore[attr-defined]
            return self._select(cuts)

        self._is_on = False  # A sibling could not run the network again.
        selection = solve.siblings.choose(draw, solve.clock)
        if selection is None:
            self.model.interruptSolve()  # Each sibling has finished it.
        return selection

    def _reply(self, cuts: list[Row], selection: Selection, limit: int) -> dict[str, Any]:
        chosen = _checked(selection, len(cuts))[:limit]
        if selection.stop:
            self._solve.overrides.apply(_END_SEPARATION)
        rest = np.ones(len(cuts), dtype=bool)
        rest[chosen] = False
        order = chosen.tolist() + np.flatnonzero(rest).tolist()
        return {"cuts": [cuts[index] for index in order], "nselectedcuts": len(chosen), "result": SCIP_RESULT.SUCCESS}

    def _features(self, view: ScipCuts) -> np.ndarray:
        if len(self._objective) != self.model.getNVars():
            self._objective = np.array([variable.getObj() for variable in self.model.getVars(transformed=True)])
        return cut_features(view.rows, self._objective)

    def _progress(self, candidates: int) -> np.ndarray:
        model = self.model
        node = model.getNRuns(), model.getNNodes()
        if node != self._node:
            self._node, self._bounds = node, []
        bounds = self._bounds
        bounds.append(model.getLPObjVal())
        last_gain_share = (bounds[-1] - bounds[-2]) / max(bounds[-1] - bounds[0], 1e-9) if len(bounds) > 1 else 1.0
        return np.array([model.getDepth(), len(bounds) - 1, candidates, last_gain_share], dtype=np.float32)


def _checked(selection: Selection, candidates: int) -> np.ndarray:
    """SCIP segfaults on a repeated row or on one past the end."""
    order = np.asarray(selection.order)
    if order.ndim != 1 or (order.size and order.dtype.kind not in "iu"):
        raise ValueError(f"a selection must be a flat list of integers, not {selection.order!r}")
    if order.size and not 0 <= order.min() <= order.max() < candidates:
        raise ValueError(f"a selection must name cuts from 0 to {candidates - 1}, not {order.min()} to {order.max()}")
    if len(set(order.tolist())) != len(order):
        raise ValueError("a selection must not name a cut twice")
    return order.astype(int)

"""The plug-in that lets a plain function choose SCIP's cuts."""

import logging
import time
from typing import Any

import numpy as np
from pyscipopt import SCIP_RESULT, Model
from pyscipopt.scip import Cutsel, Row

from hemjax.parts.cuts.rounds import CutRound, Selection, Selector, cut_features
from hemjax.parts.cuts.view import ScipCuts
from hemjax.solvers.scip.parameters import END_SEPARATION, Overrides

_PRIORITY = 1_000_000
_LEAVE_TO_SCIP = {"result": SCIP_RESULT.DIDNOTFIND}
log = logging.getLogger(__name__)


class CutSelector(Cutsel):
    """Calls `select` once per separation round. An exception in it interrupts the solve and is kept in `error`."""

    def __init__(self, select: Selector, overrides: Overrides) -> None:
        self.select: Selector | None = select
        self.seconds = 0.0
        self.first_bound: float | None = None
        self.error: Exception | None = None
        self.log_errors = True
        self._overrides = overrides
        self._objective = np.zeros(0)
        self._node: tuple[int, int] | None = None
        self._bounds: list[float] = []

    def include(self, model: Model) -> None:
        model.includeCutsel(self, f"hemjax{id(self)}", "a learned cut selector", _PRIORITY)

    def cutselinitsol(self) -> None:
        self._objective = np.zeros(0)  # A restart changes the columns.

    def cutselselect(self, cuts: list[Row], forcedcuts: list[Row], root: bool, maxnselectedcuts: int) -> dict[str, Any]:
        if self.select is None or not cuts:
            return _LEAVE_TO_SCIP
        started = time.process_time()
        try:
            limit, view = min(len(cuts), maxnselectedcuts), ScipCuts(self.model, cuts)
            selection = self.select(CutRound(self._features(view), self._progress(len(cuts)), limit, view))
            return _LEAVE_TO_SCIP if selection is None else self._reply(cuts, selection, limit)
        except Exception as error:  # SCIP would turn it into "unspecified error".
            if self.log_errors:
                log.exception("The cut selector failed, so the solve is interrupted")
            self.error, self.select = error, None
            self.model.interruptSolve()
            return _LEAVE_TO_SCIP
        finally:
            self.seconds += time.process_time() - started

    def _reply(self, cuts: list[Row], selection: Selection, limit: int) -> dict[str, Any]:
        chosen = _checked(selection, len(cuts))[:limit]
        if selection.stop:
            self._overrides.apply(END_SEPARATION)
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
        if self.first_bound is None:
            self.first_bound = model.getDualbound()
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

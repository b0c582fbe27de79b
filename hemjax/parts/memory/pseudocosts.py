"""Reading pseudocosts out of a finished SCIP solve, and handing them to a new one."""

from collections.abc import Sequence

import numpy as np
from pyscipopt import SCIP_BRANCHDIR, SCIP_EVENTTYPE, SCIP_STAGE, Model, Variable
from pyscipopt.scip import Event

from hemjax.parts.memory.variables import after_presolve, named_variables
from hemjax.policy.part import Handle
from hemjax.solvers.scip.events import Watcher

_DIRECTIONS = (SCIP_BRANCHDIR.DOWNWARDS, SCIP_BRANCHDIR.UPWARDS)


def read_pseudocosts(model: Model, variables: Sequence[Variable]) -> np.ndarray:
    """[2, variables], with NaN for unknown."""
    pseudocosts = np.full((2, len(variables)), np.nan)
    if model.getStage() in (SCIP_STAGE.SOLVING, SCIP_STAGE.SOLVED) and model.getNTotalNodes() > 1:
        for index, variable in after_presolve(model, dict(enumerate(variables))).items():
            pseudocosts[:, index] = [model.getVarPseudocost(variable, direction) for direction in _DIRECTIONS]
        for side in pseudocosts:  # For all the variables that it never tried, SCIP answers with one average.
            values, counts = np.unique(side[side > 0], return_counts=True)
            if counts.max(initial=0) > 1:
                side[side == values[counts.argmax()]] = np.nan
    return pseudocosts


class PseudocostSeeder(Watcher, Handle):
    """Counts each remembered pseudocost as one branching, at the root. A restart resets those counts."""

    events = (SCIP_EVENTTYPE.NODEFOCUSED,)

    def __init__(self, names: Sequence[str], pseudocosts: np.ndarray) -> None:
        self._is_on, self._names, self._pseudocosts = True, names, pseudocosts

    def stand_down(self) -> None:
        self._is_on = False

    def eventexec(self, event: Event) -> None:
        model = self.model
        if not self._is_on or model.getDepth() > 0 or model.getStage() != SCIP_STAGE.SOLVING:
            return
        for index, variable in after_presolve(model, named_variables(model, self._names)).items():
            for step, gain in zip((-1, 1), self._pseudocosts[:, index].tolist(), strict=True):
                if gain >= 0:
                    model.updateVarPseudocost(variable, step, gain, 1.0)

"""Taking a lesson from a finished SCIP solve, and handing a memory to a new one."""

import numpy as np
from pyscipopt import SCIP_BRANCHDIR, SCIP_EVENTTYPE, SCIP_STAGE, Model, Variable
from pyscipopt.scip import Event

from hemjax.parts.memory.heuristic import Recollection
from hemjax.parts.memory.part import LEAST_SHARED, MOST_VARIABLES, Lesson, Memory
from hemjax.solvers.scip.events import Watcher

_DIRECTIONS = (SCIP_BRANCHDIR.DOWNWARDS, SCIP_BRANCHDIR.UPWARDS)


def read_lesson(model: Model) -> Lesson | None:
    """None for a model with no integer variables, or too many."""
    variables = _integer_variables(model)
    if not 0 < len(variables) <= MOST_VARIABLES:
        return None
    solution, pseudocosts = np.full(len(variables), np.nan), np.full((2, len(variables)), np.nan)
    if model.getNSols():
        best = model.getBestSol()
        solution = np.round([best[variable] for variable in variables.values()])
    if model.getStage() in (SCIP_STAGE.SOLVING, SCIP_STAGE.SOLVED) and model.getNTotalNodes() > 1:
        for index, variable in _active(model, dict(enumerate(variables.values()))).items():
            pseudocosts[:, index] = [model.getVarPseudocost(variable, direction) for direction in _DIRECTIONS]
        for side in pseudocosts:  # For all the variables that it never tried, SCIP answers with one average.
            values, counts = np.unique(side[side > 0], return_counts=True)
            if counts.max(initial=0) > 1:
                side[side == values[counts.argmax()]] = np.nan
    return Lesson(tuple(variables), solution, pseudocosts)


def recall(model: Model, memory: Memory, seed: int) -> Recollection | None:
    """Give the model its pseudocosts and its search, if it has the remembered variables."""
    variables = _integer_variables(model)
    known = {index: variables[name] for index, name in enumerate(memory.names) if name in variables}
    if len(known) < LEAST_SHARED * max(len(memory.names), model.getNVars() - model.getNContVars(), 1):
        return None
    if memory.use.pseudocosts:
        _Pseudocosts(known, memory.pseudocosts).include(model)
    if not memory.use.starts:
        return None
    search = Recollection(list(known.values()), memory.solutions[:, list(known)], memory.use.share, seed)
    search.include(model)
    return search


class _Pseudocosts(Watcher):
    """Counts each remembered pseudocost as one branching, at the root. A restart resets those counts."""

    events = (SCIP_EVENTTYPE.NODEFOCUSED,)

    def __init__(self, variables: dict[int, Variable], pseudocosts: np.ndarray) -> None:
        self._variables, self._pseudocosts = variables, pseudocosts

    def eventexec(self, event: Event) -> None:
        if self.model.getDepth() > 0 or self.model.getStage() != SCIP_STAGE.SOLVING:
            return
        for index, variable in _active(self.model, self._variables).items():
            for step, gain in zip((-1, 1), self._pseudocosts[:, index].tolist(), strict=True):
                if gain >= 0:
                    self.model.updateVarPseudocost(variable, step, gain, 1.0)


def _integer_variables(model: Model) -> dict[str, Variable]:
    return {variable.name: variable for variable in model.getVars() if variable.vtype() != "CONTINUOUS"}


def _active(model: Model, variables: dict[int, Variable]) -> dict[int, Variable]:
    """The counterparts of those that presolve has left."""
    transformed = {index: model.getTransformedVar(variable) for index, variable in variables.items()}
    return {index: variable for index, variable in transformed.items() if variable.isActive()}

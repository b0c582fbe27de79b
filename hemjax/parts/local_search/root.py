"""A copy of the root's LP, taken before rows leave it. It loads no SciPy, as a quick solve may never search."""

from itertools import chain

import numpy as np
from pyscipopt import SCIP_ROWORIGINTYPE, Model
from pyscipopt.scip import Column, Row

from hemjax.solvers.files.wrappers import collector_paused


class RootLp:
    """The model's own rows at the root of one run. A restart needs a new one."""

    @collector_paused()
    def __init__(self, model: Model) -> None:
        self.columns: list[Column] = model.getLPColsData()
        self.variables = list(map(Column.getVar, self.columns))
        self.costs = np.array(list(map(Column.getObjCoeff, self.columns)))
        rows = [row for row in model.getLPRowsData() if row.getOrigintype() != SCIP_ROWORIGINTYPE.SEPA]
        self.row_starts = np.cumsum([0, *map(Row.getNNonz, rows)])
        self.positions = np.fromiter(map(Column.getLPPos, chain.from_iterable(map(Row.getCols, rows))), np.int32)
        self.coefficients = np.fromiter(chain.from_iterable(map(Row.getVals, rows)), float)
        lower, upper, constants, self.duals = (
            np.array(list(map(get, rows))) for get in (Row.getLhs, Row.getRhs, Row.getConstant, Row.getDualsol)
        )
        self.has_lower, self.has_upper = lower > -model.infinity(), upper < model.infinity()
        self.lower, self.upper = lower - constants, upper - constants


def is_binary(model: Model) -> bool:
    """Whether the presolved model has only binary variables, all of them in the LP."""
    return model.getNBinVars() == model.getNVars() and model.allColsInLP()

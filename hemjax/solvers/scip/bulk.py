"""Whole rows and solutions, moved between SCIP and NumPy in one call each.

PySCIPOpt takes about a microsecond for each non-zero, which on a large model is longer than a first solution takes.
"""

import ctypes
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from pyscipopt import Heur, Model
from scipy import sparse

from hemjax.data.problem import Problem
from hemjax.solvers.files.library import address_of, function
from hemjax.solvers.files.linear_part import with_infinities

_BINARY, _INTEGER, _CONTINUOUS = 0, 1, 3  # SCIP's types of variable
_ROW_FLAGS = (1, 1, 1, 1, 1, 0, 0, 1, 0, 0)  # those that SCIP's readers give a row
_WORD = 8  # bytes of a pointer, and of a double


@dataclass(frozen=True)
class Columns:
    """A model's original variables. Their addresses hold until the model is changed or freed."""

    model: Model
    addresses: np.ndarray

    @classmethod
    def of(cls, model: Model) -> Columns:
        """In the order of their creation."""
        addresses = _listed(model, "OrigVars")
        return cls(model, addresses[np.argsort(_each("SCIPvarGetIndex", "i", addresses))])

    def names(self) -> list[str]:
        return [name.decode(errors="replace") for name in _each("SCIPvarGetName", "s", self.addresses)]

    def lp_solution(self) -> np.ndarray:
        return self._values(None)

    def solutions(self, most: int) -> np.ndarray:
        """[solutions, columns], the best first."""
        best = _listed(self.model, "Sols")[:most].tolist()
        return np.reshape([self._values(one) for one in best], (len(best), len(self)))

    def offer(self, values: np.ndarray, finder: Heur) -> None:
        """SCIP checks the solution against the whole model."""
        scip, solution, is_taken = address_of(self.model), ctypes.c_void_p(), ctypes.c_int()
        heuristic = function("SCIPfindHeur", "ps", "p")(scip, finder.name.encode())
        function("SCIPcreateOrigSol", "ppp")(scip, ctypes.byref(solution), heuristic)
        values = np.ascontiguousarray(values, float).reshape(len(self))
        function("SCIPsetSolVals", "ppipp")(scip, solution, len(self), self.addresses.ctypes.data, values.ctypes.data)
        function("SCIPtrySolFree", "ppiiiiip")(scip, ctypes.byref(solution), 0, 0, 1, 1, 1, ctypes.byref(is_taken))

    def __len__(self) -> int:
        return len(self.addresses)

    def _values(self, solution: int | None) -> np.ndarray:
        values, get = np.empty(len(self)), function("SCIPgetSolVals", "ppipp")
        get(address_of(self.model), solution, len(self), self.addresses.ctypes.data, values.ctypes.data)
        return values


def read_linear_rows(columns: Columns) -> tuple[Problem, bool]:
    """The original model's linear rows, and whether they are all of its constraints."""
    model, scip = columns.model, address_of(columns.model)
    constraints, linear = _listed(model, "OrigConss"), function("SCIPfindConshdlr", "ps", "p")(scip, b"linear")
    rows = constraints[np.equal(_each("SCIPconsGetHdlr", "p", constraints), linear)].tolist()

    def of_rows(name: str, result: str) -> list:
        return list(map(function(f"SCIPget{name}Linear", "pp", result), repeat(scip), rows))

    sizes, order = np.array(of_rows("NVars", "i"), int), np.argsort(columns.addresses)
    members, coefficients = (_joined(of_rows(name, "q"), sizes) for name in ("Vars", "Vals"))
    positions = order[np.searchsorted(columns.addresses[order], members).clip(max=len(columns) - 1)]
    starts, shape = np.append(0, sizes).cumsum(dtype=np.int32), (len(rows), len(columns))
    matrix = sparse.csr_array((coefficients.view(float), positions.astype(np.int32), starts), shape)
    row_lower, row_upper = (with_infinities(model, of_rows(side, "d")) for side in ("Lhs", "Rhs"))
    # A row with a negated variable, which SCIP makes for some constructs, is left without sides.
    unread = np.searchsorted(starts, np.flatnonzero(columns.addresses[positions] != members), side="right") - 1
    row_lower[unread], row_upper[unread] = -np.inf, np.inf
    matrix.eliminate_zeros()
    cost, lower, upper = (
        with_infinities(model, _each(f"SCIPvarGet{name}", "d", columns.addresses))
        for name in ("Obj", "LbOriginal", "UbOriginal")
    )
    is_integer = np.not_equal(_each("SCIPvarGetType", "i", columns.addresses), _CONTINUOUS)
    maximize = model.getObjectiveSense() == "maximize"
    problem = Problem(cost, matrix, row_lower, row_upper, lower, upper, is_integer, maximize, model.getObjoffset())
    return problem, len(rows) == len(constraints) and not len(unread)


def build(problem: Problem) -> Columns:
    """In a new, quiet model, which the caller frees."""
    model = Model()
    model.hideOutput()
    scip, made, infinity = address_of(model), ctypes.c_void_p(), model.infinity()
    lower, upper, row_lower, row_upper = (
        side.clip(-infinity, infinity).tolist()
        for side in (problem.lower, problem.upper, problem.row_lower, problem.row_upper)
    )
    is_binary = (problem.lower >= 0) & (problem.upper <= 1)
    kinds = np.where(problem.is_integer, np.where(is_binary, _BINARY, _INTEGER), _CONTINUOUS).tolist()
    reference, addresses = ctypes.byref(made), []

    create, add, release = _makers("SCIPcreateVarBasic", "ppsdddi", "Var")
    for name, *column in zip(problem.names()[0], lower, upper, problem.cost.tolist(), kinds, strict=True):
        create(scip, reference, name.encode(), *column)
        add(scip, made)
        addresses.append(made.value)
        release(scip, reference)

    columns, matrix = Columns(model, np.array(addresses, np.uint64)), problem.matrix
    members, coefficients = columns.addresses[matrix.indices], np.ascontiguousarray(matrix.data, float)
    starts = (
        (array.ctypes.data + _WORD * matrix.indptr[:-1].astype(np.int64)).tolist() for array in (members, coefficients)
    )
    create, add, release = _makers("SCIPcreateConsLinear", "ppsippdd" + "i" * len(_ROW_FLAGS), "Cons")
    for index, row in enumerate(zip(np.diff(matrix.indptr).tolist(), *starts, row_lower, row_upper, strict=True)):
        create(scip, reference, b"r%d" % index, *row, *_ROW_FLAGS)
        add(scip, made)
        release(scip, reference)

    model.addObjoffset(problem.offset)
    if problem.maximize:
        model.setMaximize()
    return columns


def _makers(creator: str, arguments: str, kind: str) -> tuple:
    return function(creator, arguments), function(f"SCIPadd{kind}", "pp"), function(f"SCIPrelease{kind}", "pp")


def _listed(model: Model, what: str) -> np.ndarray:
    """The addresses in one of SCIP's arrays."""
    scip = address_of(model)
    count, start = function(f"SCIPgetN{what}", "p", "i")(scip), function(f"SCIPget{what}", "p", "p")(scip)
    return np.frombuffer(ctypes.string_at(start, _WORD * count) if count else b"", np.uint64)


def _joined(addresses: list[int], sizes: np.ndarray) -> np.ndarray:
    """The words of the C arrays at these addresses, one array after another."""
    if not sizes.any():
        return np.zeros(0, np.uint64)
    starts = np.array(addresses) // _WORD - (sizes.cumsum() - sizes)
    places = np.repeat(starts, sizes) + np.arange(sizes.sum())
    first = int(places.min())
    memory = (ctypes.c_uint64 * (int(places.max()) - first + 1)).from_address(_WORD * first)
    return np.frombuffer(memory, np.uint64)[places - first]  # Nothing between the arrays is read.


def _each(getter: str, result: str, addresses: np.ndarray) -> list:
    return list(map(function(getter, "p", result), addresses.tolist()))

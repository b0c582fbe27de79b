"""The algorithm options that a policy may set for each LP solver. None changes what "optimal" means."""

from hemjax.solvers.scip.parameters import TAILING_OFF, Settings, Value, is_allowed
from hemjax.solvers.solver import Backend

# The values besides the default, with the options that matter most first.
LP_OPTIONS: dict[Backend, dict[str, tuple[Value, ...]]] = {
    "highs": {
        "presolve": ("off",),
        "solver": ("ipx",),  # Crossover stays on, so the answer is a vertex with its basis.
        "simplex_strategy": (4,),  # primal
        "simplex_dual_edge_weight_strategy": (0, 1),  # Dantzig, Devex
        "simplex_scale_strategy": (0, 4),
        "dual_simplex_cost_perturbation_multiplier": (0.0, 10.0),
        "simplex_price_strategy": (1,),
        "simplex_primal_edge_weight_strategy": (0,),  # With steepest edge, HiGHS prints whatever its log level.
        "simplex_dualize_strategy": (1,),
        "ipx_dualize_strategy": (0, 1),
    },
    "clp": {"algorithm": ("dual", "primal", "dual without presolve", "primal without presolve")},
    "soplex": {"algorithm": ("primal",), "presolving": (0,), "pricing": (3, 5, 6), "scaling": (0, 2)},
    "gurobi": {"Presolve": (0, 1), "Method": (0, 1, 2), "SimplexPricing": (0, 1, 2, 3), "ScaleFlag": (0,)},
}


def may_set(backend: Backend, name: str, value: Value) -> bool:
    if name == TAILING_OFF:  # SCIP checks the values of its own parameters.
        return backend == "scip" and isinstance(value, float) and 0 <= value <= 1
    return is_allowed(name) if backend == "scip" else value in LP_OPTIONS[backend].get(name, ())


def applies(name: str, settings: Settings, has_start: bool) -> bool:
    """Whether the option has an effect beside `settings`. Given a basis, HiGHS runs the simplex with no presolve."""
    interior, primal = settings.get("solver") == "ipx" and not has_start, settings.get("simplex_strategy") == 4
    if name in ("presolve", "solver", "simplex_dualize_strategy") and has_start:
        return False
    if "simplex" in name:
        return not interior and ("dual_" if primal else "primal_") not in name
    return interior or not name.startswith("ipx")

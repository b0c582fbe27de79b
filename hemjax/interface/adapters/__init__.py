"""Solvers for modelling languages. Each turns a model into arrays, and puts the answer into the user's own objects.

The options are those of `hemjax.solve`: `gap`, `time_limit`, `threads`, `solver`, `seed`, `safety_net` and `log`. Each
library's own names for these work too.
"""

from types import ModuleType
from typing import Any

from hemjax.data.extras import import_extra
from hemjax.interface.adapters.terms import Terms
from hemjax.policy.file import PolicySource


def pulp(policy: PolicySource = None, **options: Any) -> Any:
    """For `problem.solve(hemjax.pulp(policy))`."""
    return _adapter("pulp").PulpSolver(Terms.of(policy), **options)


def pyomo(policy: PolicySource = None, **options: Any) -> Any:
    """For `hemjax.pyomo(policy).solve(model)`."""
    return _adapter("pyomo").PyomoSolver(Terms.of(policy), **options)


def cvxpy(policy: PolicySource = None, **options: Any) -> Any:
    """For `problem.solve(solver=hemjax.cvxpy(policy))`."""
    return _adapter("cvxpy").CvxpySolver(Terms.of(policy), **options)


def _adapter(library: str) -> ModuleType:
    import_extra(library, library)
    return import_extra(f"{__name__}.for_{library}", library)

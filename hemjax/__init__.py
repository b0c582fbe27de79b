"""Learn to make a MILP or LP solver faster on a family of instances, with the same answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hemjax import losses, models
    from hemjax.data.errors import InputError
    from hemjax.data.generators.builder import Builder
    from hemjax.data.layout import Layout
    from hemjax.data.problem import Problem
    from hemjax.data.result import Result
    from hemjax.execution.budget import Budget
    from hemjax.interface.adapters import cvxpy, pulp, pyomo
    from hemjax.interface.api import evaluate, reorder, train, variability
    from hemjax.interface.generation import generate
    from hemjax.interface.sweeps import sweep
    from hemjax.learning.decision import Decision
    from hemjax.learning.learner import Learner
    from hemjax.measuring.comparison import Arm
    from hemjax.parts.cuts.rounds import CutRound, CutRows, Selection
    from hemjax.policy.attachment import attach
    from hemjax.policy.file import load, save
    from hemjax.policy.part import ArrayPart, Handle, Part, Plan, ScipPart, SolveContext
    from hemjax.policy.policy import Policy
    from hemjax.policy.solving import solve
    from hemjax.solvers.files.model_file import read_problem
    from hemjax.solvers.scip.parameters import PROTOCOLS

# Each name loads on first use, so that `import hemjax` loads neither JAX nor a solver.
_HOMES = {
    "data.errors": ("InputError",),
    "data.generators.builder": ("Builder",),
    "data.layout": ("Layout",),
    "data.problem": ("Problem",),
    "data.result": ("Result",),
    "execution.budget": ("Budget",),
    "interface.adapters": ("cvxpy", "pulp", "pyomo"),
    "interface.api": ("evaluate", "reorder", "train", "variability"),
    "interface.generation": ("generate",),
    "interface.sweeps": ("sweep",),
    "learning.decision": ("Decision",),
    "learning.learner": ("Learner",),
    "measuring.comparison": ("Arm",),
    "parts.cuts.rounds": ("CutRound", "CutRows", "Selection"),
    "policy.attachment": ("attach",),
    "policy.file": ("load", "save"),
    "policy.part": ("ArrayPart", "Handle", "Part", "Plan", "ScipPart", "SolveContext"),
    "policy.policy": ("Policy",),
    "policy.solving": ("solve",),
    "solvers.files.model_file": ("read_problem",),
    "solvers.scip.parameters": ("PROTOCOLS",),
}
__all__ = ["losses", "models", *(name for names in _HOMES.values() for name in names)]


def __getattr__(name: str) -> Any:
    if name in ("losses", "models"):
        return import_module(f"hemjax.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"hemjax.{home}"), name)
    raise AttributeError(f"module 'hemjax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

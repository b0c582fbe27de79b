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
    from hemjax.interface.api import evaluate, reorder, train, variability
    from hemjax.interface.generation import generate
    from hemjax.interface.sweeps import sweep
    from hemjax.measuring.comparison import Arm
    from hemjax.parts.cuts.rounds import CutRound, Selection
    from hemjax.policy.attachment import attach
    from hemjax.policy.file import load, save
    from hemjax.policy.policy import Policy
    from hemjax.policy.solving import solve
    from hemjax.solvers.files.model_file import read_problem
    from hemjax.solvers.scip.parameters import PROTOCOLS

__all__ = [
    "PROTOCOLS",
    "Arm",
    "Builder",
    "CutRound",
    "InputError",
    "Layout",
    "Policy",
    "Problem",
    "Result",
    "Selection",
    "attach",
    "evaluate",
    "generate",
    "load",
    "losses",
    "models",
    "read_problem",
    "reorder",
    "save",
    "solve",
    "sweep",
    "train",
    "variability",
]

# Each name loads on first use, so that `import hemjax` loads neither JAX nor a solver.
_HOMES = {
    "parts.cuts.rounds": ("CutRound", "Selection"),
    "data.errors": ("InputError",),
    "data.generators.builder": ("Builder",),
    "solvers.scip.parameters": ("PROTOCOLS",),
    "data.layout": ("Layout",),
    "data.problem": ("Problem",),
    "data.result": ("Result",),
    "interface.api": ("evaluate", "reorder", "train", "variability"),
    "interface.sweeps": ("sweep",),
    "solvers.files.model_file": ("read_problem",),
    "policy.attachment": ("attach",),
    "measuring.comparison": ("Arm",),
    "interface.generation": ("generate",),
    "policy.policy": ("Policy",),
    "policy.file": ("load", "save"),
    "policy.solving": ("solve",),
}


def __getattr__(name: str) -> Any:
    if name in ("losses", "models"):
        return import_module(f"hemjax.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"hemjax.{home}"), name)
    raise AttributeError(f"module 'hemjax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

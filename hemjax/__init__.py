"""Learn to make a MILP or LP solver faster on a family of instances, with the same answers."""

# Each name loads on first use, so that `import hemjax` loads neither JAX nor a solver.
lazy import hemjax.losses as losses
lazy import hemjax.models as models
lazy from hemjax.data.errors import InputError
lazy from hemjax.data.generators.builder import Builder
lazy from hemjax.data.layout import Layout
lazy from hemjax.data.problem import Problem
lazy from hemjax.data.result import Result
lazy from hemjax.execution.budget import Budget
lazy from hemjax.interface.api import evaluate, reorder, train, variability
lazy from hemjax.interface.generation import generate
lazy from hemjax.interface.sweeps import sweep
lazy from hemjax.learning.decision import Decision
lazy from hemjax.learning.learner import Learner
lazy from hemjax.measuring.comparison import Arm
lazy from hemjax.parts.cuts.rounds import CutRound, CutRows, Selection
lazy from hemjax.policy.attachment import attach
lazy from hemjax.policy.file import load, save
lazy from hemjax.policy.part import ArrayPart, Handle, Part, Plan, ScipPart, SolveContext
lazy from hemjax.policy.policy import Policy
lazy from hemjax.policy.solving import solve
lazy from hemjax.solvers.files.model_file import read_problem
lazy from hemjax.solvers.scip.parameters import PROTOCOLS

__all__ = [
    "PROTOCOLS",
    "Arm",
    "ArrayPart",
    "Budget",
    "Builder",
    "CutRound",
    "CutRows",
    "Decision",
    "Handle",
    "InputError",
    "Layout",
    "Learner",
    "Part",
    "Plan",
    "Policy",
    "Problem",
    "Result",
    "ScipPart",
    "Selection",
    "SolveContext",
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

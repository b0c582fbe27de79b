"""The seam between a policy and its parts. A part is a frozen dataclass with one of the two hooks below, or both."""

import math
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pyscipopt import Model

from hemjax.data.errors import require
from hemjax.data.layout import Layout, arrange, compose
from hemjax.data.own_code import Library
from hemjax.data.solution import Solution
from hemjax.policy import records
from hemjax.policy.clock import Clock
from hemjax.policy.networks import is_long
from hemjax.solvers.knobs import Knob, Parameters
from hemjax.solvers.scip.choices import EXCLUSIVE_AREAS
from hemjax.solvers.scip.overrides import Overrides
from hemjax.solvers.solver import Backend, Request

if TYPE_CHECKING:
    from hemjax.data.graph import Graph
    from hemjax.data.problem import Problem
    from hemjax.policy.portfolio.siblings import Siblings

_PACKAGE = "hemjax.parts"
_solves = count()


@dataclass
class SolveContext:
    """What the parts share during one solve."""

    clock: Clock
    note: Callable[[str], None]  # tells the user something, such as why a part does not act
    seed: int = 0  # the solver's
    noise: tuple[int, int] | None = None  # in training, seeds to sample the choices from; None means greedy
    siblings: Siblings | None = None  # inside SCIP: sampled solves that branch off from this one
    kind: int = 0  # which of the policy's kinds of instance this is
    deadline: float = math.inf  # seconds after which the safety net hands the solve over
    one_off: bool = False  # a user waits for this solve, so import and compilation cost them time too
    backend: Backend = "scip"  # on arrays: the solver that gives the answer
    request: Request = field(default_factory=Request)  # on arrays: the user's limits, start and log
    samples: dict[str, list] = field(default_factory=dict)  # by part, the choices that its learner wants back
    overrides: Overrides = None  # type: ignore[assignment]  # inside SCIP: sets parameters, and has the user's choices
    fail: Callable[[Exception], None] = None  # type: ignore[assignment]  # inside SCIP: ends the solve with this error
    replaced: set[str | None] = field(default_factory=set)  # inside SCIP: the `replaces` of each part that is at work
    helpers: tuple[ScipPart, ...] = ()  # inside SCIP: the parts that act in sub-MIPs too
    search: Any = None  # inside SCIP: the search near a guess, once a part has started it
    is_first: bool = field(default_factory=lambda: next(_solves) == 0)  # in this process

    @property
    def waits_for_jax(self) -> bool:
        """Whether a user would have to wait for JAX to load, who may have no further solve to gain from it."""
        return self.is_first and self.one_off and "jax" not in sys.modules

    def may_load_jax(self, model: Model) -> bool:
        """For a part that a solve can do without. A user's first solve loads JAX only once it proves to be long."""
        return not self.waits_for_jax or is_long(model, self.clock.solving_seconds())

    def equip(self, submip: Model, settings: Parameters) -> None:
        """Give a sub-MIP its settings, and the parts that help it. Its work counts on this solve's clock."""
        inner = copy(self)
        inner.overrides, inner.samples, inner.noise = Overrides(submip, self.note), {}, None
        inner.overrides.apply(settings)
        for part in self.helpers:
            if part.replaces in self.replaced:
                part.attach(submip, inner)

    @contextmanager
    def callback(self) -> Iterator[None]:
        """Around a plug-in's work: counts its time, and keeps an exception that SCIP would call "unspecified"."""
        try:
            with self.clock.deciding():
                yield
        except Exception as error:
            self.fail(error)


class Handle:
    """A part at work inside one SCIP model."""

    def stand_down(self) -> None:
        """Leave the rest of the solve to SCIP."""

    def report(self) -> Any:
        """What the part's learner wants to know of the finished solve. It has to be picklable."""


@dataclass(frozen=True)
class Plan:
    """How a problem given as arrays is going to be solved."""

    problem: Problem  # as the solver will see it
    layout: Layout = field(default_factory=Layout)  # which makes `problem` of the original
    parameters: Parameters = field(default_factory=dict)
    graph: Graph | None = None  # of `problem`, if a part has built it
    state_logits: np.ndarray | None = None  # [columns + rows, 3] of `problem`, if a part has predicted the basis
    iterations: int = 0  # of the simplex method, that a part has spent on finding the start
    is_stocks: bool = False  # A part has given up, and what is left is stock's own solve, which has no deadline.
    guides: tuple[GuidePart, ...] = ()  # that a search for a MILP's first solution goes by
    attempt: Solution | None = None  # what SCIP made of the original MILP, if a part has given it a turn

    def arranged(self, original: Problem, layout: Layout) -> Plan:
        """With a further layout of `self.problem`."""
        whole, problem = compose(original, self.layout, layout), arrange(self.problem, layout)
        is_same = problem is self.problem
        return (
            replace(self, layout=whole)
            if is_same
            else replace(self, layout=whole, problem=problem, graph=None, state_logits=None)
        )


class Part:
    """Its fields may be JSON values, arrays, nested dictionaries of those, dataclasses, and code of your own."""

    name: ClassVar[str]
    turn: ClassVar[int] = 50  # Parts are learned, and act, in rising order of this.

    @property
    def uses_jax(self) -> bool:
        """Whether it may. It then cannot run in a forked process."""
        return True

    @property
    def reach(self) -> float:
        """On arrays, the safety net admits instances that many times larger than it would without this part."""
        return 1

    @property
    def does_the_solving(self) -> bool:
        """Whether it leaves the solver next to nothing to do, so that other parts have nothing to gain."""
        return False

    def describe(self) -> str:
        """A phrase for the user, which can follow "with"."""
        return f"the part {self.name}"

    def __str__(self) -> str:
        """What a wrong answer is blamed on."""
        return self.describe()

    def to_record(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return records.encode(self)

    @classmethod
    def from_record(cls, record: dict[str, Any], arrays: dict[str, np.ndarray], library: Library) -> Self:
        return records.decode(cls, record, arrays, library)

    def check_stored(self, backend: Backend) -> None:
        """Raise an `InputError` for what a policy file must not hold."""

    def overrules(self, parameter: str) -> bool:
        """Whether the parameter has no effect while this part acts. It then keeps the value tuned without it."""
        return False

    def knobs(self) -> dict[str, Knob]:
        """For the settings search. Their parameters start with `hemjax/`, and come back in `solve.overrides.values`."""
        return {}

    def controls(self, training: dict[str, Any]) -> dict[str, Part]:
        """By name, simple stand-ins for this part that an evaluation shows beside it."""
        return {}

    @classmethod
    def learner(cls) -> Callable[..., Any]:
        """What makes a `Learner` of a run. A built-in part has it in `learner.py`."""
        require(cls.name in part_names(), f"the part {cls.name} needs a class method `learner`")
        return part_module(cls.name, "learner").LEARNER


class ScipPart(Part):
    """Acts inside a SCIP solve."""

    replaces: ClassVar[str | None] = None  # the area of SCIP in which a user's own choice makes this part stand down
    helps_submips: ClassVar[bool] = False  # It is attached to the sub-MIPs of the search near a guess too.

    def overrules(self, parameter: str) -> bool:
        return self.replaces in EXCLUSIVE_AREAS and parameter.startswith(f"{self.replaces}/")

    def attach(self, model: Model, solve: SolveContext) -> Handle | None:
        raise NotImplementedError

    def read(self, problem: Problem, values: np.ndarray) -> Any:
        """For a probe: its report on a solve by another solver, which found the solution `values`."""


class ArrayPart(Part):
    """Acts before a solve of a problem given as arrays."""

    needs_integers: ClassVar[bool] = False  # It does nothing for an LP.

    def prepare(self, problem: Problem, plan: Plan, solve: SolveContext) -> Plan:
        raise NotImplementedError


class GuidePart(ScipPart, ArrayPart):
    """Guides the search for a MILP's solutions. Another solver than SCIP starts from what that finds."""

    replaces, needs_integers = "heuristics", True
    needs_lp: ClassVar[bool] = False  # Ahead of another solver, SCIP then has to solve the root's LP for it.

    def prepare(self, problem: Problem, plan: Plan, solve: SolveContext) -> Plan:
        return plan if problem.is_lp else replace(plan, guides=(*plan.guides, self))


@cache
def part_names() -> tuple[str, ...]:
    """Each folder in `hemjax.parts` is a part."""
    return tuple(module.name for module in pkgutil.iter_modules(import_module(_PACKAGE).__path__) if module.ispkg)


def part_module(name: str, module: str) -> Any:
    """None if the part has no such module."""
    path = f"{_PACKAGE}.{name}.{module}"
    return import_module(path) if find_spec(path) else None


def part_type(name: str, library: Library | None = None) -> Any:
    """The class of a part of your own in `library`, or of a built-in one."""
    for _, target in library or ():
        if isinstance(target, type) and issubclass(target, Part) and getattr(target, "name", None) == name:
            return target
    require(name in part_names(), f"no part {name}; there are {', '.join(part_names())}. {records.HOW_TO_PASS}")
    return part_module(name, "part").PART

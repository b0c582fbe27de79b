"""A policy: the choices that a solver would otherwise make by a fixed rule."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, TypeVar

from hemjax.data.architecture import Architecture, GraphArchitecture, as_record
from hemjax.data.errors import require
from hemjax.data.layout import Arranger
from hemjax.data.likeness import Envelope, Traits
from hemjax.data.storage import flatten
from hemjax.parts.cuts.rules import Rule
from hemjax.parts.memory.part import Memory
from hemjax.solvers.scip.parameters import Settings
from hemjax.solvers.solver import NAMES, Backend

UNLIKE = "the instance is unlike the training set"
OVERDUE = "the solve ran far past what training saw"
Shape = TypeVar("Shape", Architecture, GraphArchitecture)


@dataclass(frozen=True)
class Kind:
    """How to solve one kind of instance."""

    settings: Settings = field(default_factory=dict)
    envelope: Envelope | None = None  # the instances that it is for; None means all
    patience: float | None = None  # seconds after which a solve must keep closing the gap; None means no net
    deadline: float | None = None  # seconds after which stock takes over regardless
    expiry: Mapping[str, float] = field(default_factory=dict)  # seconds after which a setting returns to its default

    def as_record(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "expiry" or value}


@dataclass(frozen=True, eq=False)
class Network(Generic[Shape]):
    architecture: Shape
    params: dict[str, Any] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Policy:
    """With no arguments, the stock solver.

    SCIP's cuts are chosen by `rule` or `network`. Columns and rows are laid out by `arranger` or `formulation`.
    """

    kinds: tuple[Kind, ...] = (Kind(),)
    network: Network[Architecture] | None = None
    rule: Rule | None = None
    training: dict[str, Any] = field(default_factory=dict, repr=False)  # where it came from; see docs/formats.md
    solver: Backend | None = None
    formulation: Network[GraphArchitecture] | None = None
    arranger: Arranger | None = None
    memory: Memory | None = None

    def __post_init__(self) -> None:
        require(self.solver in (None, *NAMES), f"the policy is for {self.solver}, which hemjax does not know")
        fits = self.solver in (None, "scip") and not self.reformulates
        require(fits or not self.selects_cuts, "a policy that selects cuts is for SCIP, and keeps the model's order")
        require(fits or self.memory is None, "a policy with a memory is for SCIP, and keeps the model's order")

    @classmethod
    def of(cls, settings: Settings, **parts: Any) -> "Policy":
        """The same settings for every instance, with no safety net. `parts` are the other fields."""
        return cls((Kind(settings),), **parts)

    @property
    def selects_cuts(self) -> bool:
        return self.network is not None or self.rule is not None

    @property
    def reformulates(self) -> bool:
        return self.formulation is not None or self.arranger is not None

    @property
    def has_settings(self) -> bool:
        return any(kind.settings for kind in self.kinds)

    @property
    def is_stock(self) -> bool:
        return not (self.selects_cuts or self.reformulates or self.has_settings or self.memory)

    @property
    def backend(self) -> Backend | None:
        """Settings, cuts and a memory are SCIP's unless `solver` says otherwise. None means that any solver will do."""
        return self.solver or ("scip" if self.selects_cuts or self.has_settings or self.memory else None)

    def choose_kind(self, find_traits: Callable[[], Traits], safety_net: bool) -> tuple[Kind, float, bool]:
        """The nearest kind, how many times larger the instance is than that, and whether it is too unlike it."""
        if len(self.kinds) == 1 and (self.is_stock or not safety_net or self.kinds[0].envelope is None):
            return self.kinds[0], 1.0, False
        traits = find_traits()
        distances = [kind.envelope.distance(traits) if kind.envelope else 0 for kind in self.kinds]
        kind = self.kinds[distances.index(min(distances))]
        return kind, kind.envelope.growth(traits) if kind.envelope else 1.0, safety_net and min(distances) > 1

    def with_cuts(self, *, network: Network | None = None, rule: Rule | None = None) -> "Policy":
        return replace(self, network=network, rule=rule)

    def with_layout(self, *, formulation: Network | None = None, arranger: Arranger | None = None) -> "Policy":
        return replace(self, formulation=formulation, arranger=arranger)

    def fingerprint(self) -> str:
        """Changes when the policy's behaviour could."""
        hashed = hashlib.sha256(json.dumps([kind.as_record() for kind in self.kinds], sort_keys=True).encode())
        if network := self.network or self.formulation:
            hashed.update(json.dumps(as_record(network.architecture)).encode())
            for _, array in sorted(flatten(network.params).items()):
                hashed.update(array.tobytes())
        if memory := self.memory:
            hashed.update(json.dumps([memory.names, memory.use]).encode())
            hashed.update(memory.solutions.tobytes() + memory.pseudocosts.tobytes())
        for function in filter(None, (self.rule, self.arranger)):
            import cloudpickle

            hashed.update(cloudpickle.dumps(function))
        return hashed.hexdigest()[:16]


STOCK = Policy()

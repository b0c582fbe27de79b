"""A policy: the choices that a solver would otherwise make by a fixed rule."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from hemjax.data.architecture import Architecture
from hemjax.data.likeness import Envelope, Traits
from hemjax.data.rules import Rule
from hemjax.learning.storage import flatten
from hemjax.solvers.parameters import Settings


@dataclass(frozen=True)
class Kind:
    """How to solve one kind of instance."""

    settings: Settings = field(default_factory=dict)
    envelope: Envelope | None = None  # the instances that it is for; None means all
    patience: float | None = None  # seconds after which a solve must keep closing the gap; None means no net
    deadline: float | None = None  # seconds after which stock takes over regardless


@dataclass(frozen=True, eq=False)
class Network:
    architecture: Architecture
    params: dict[str, Any] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Policy:
    """With no arguments, stock SCIP. Cuts are chosen by `rule` or `network`, or else by SCIP."""

    kinds: tuple[Kind, ...] = (Kind(),)
    network: Network | None = None
    rule: Rule | None = None
    training: dict[str, Any] = field(default_factory=dict, repr=False)  # where it came from; see docs/formats.md

    @classmethod
    def of(cls, settings: Settings, *, network: Network | None = None, rule: Rule | None = None) -> "Policy":
        """The same settings for every instance, with no safety net."""
        return cls((Kind(settings),), network, rule)

    @property
    def is_stock(self) -> bool:
        return self.network is None and self.rule is None and not any(kind.settings for kind in self.kinds)

    def nearest_kind(self, traits: Traits) -> Kind:
        return min(self.kinds, key=lambda kind: kind.envelope.distance(traits) if kind.envelope else 0)

    def with_cuts(self, *, network: Network | None = None, rule: Rule | None = None) -> "Policy":
        return replace(self, network=network, rule=rule)

    def fingerprint(self) -> str:
        """Changes when the policy's behaviour could."""
        hashed = hashlib.sha256(json.dumps([asdict(kind) for kind in self.kinds], sort_keys=True).encode())
        if self.network is not None:
            hashed.update(json.dumps(asdict(self.network.architecture)).encode())
            for _, array in sorted(flatten(self.network.params).items()):
                hashed.update(array.tobytes())
        if self.rule is not None:
            import cloudpickle

            hashed.update(cloudpickle.dumps(self.rule))
        return hashed.hexdigest()[:16]


STOCK = Policy()

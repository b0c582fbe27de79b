"""A policy: a solver, and the parts that make the choices which it would otherwise make by a fixed rule."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import asdict
from types import MappingProxyType
from typing import Any

from hemjax.data.errors import require
from hemjax.data.own_code import OwnCode
from hemjax.policy.part import ArrayPart, Part, ScipPart, part_type
from hemjax.policy.safety_net import Kind
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.solver import NAMES, Backend

_GAP_RATIO, _NEGLIGIBLE_GAP = 3, 1e-3  # Gaps are very different beyond this ratio, unless both are tiny.


class Policy:
    """With no arguments, the stock solver. `rule` is short for a part `cuts`, and `arranger` for a part `order`."""

    def __init__(
        self,
        parts: Iterable[Part] = (),
        *,
        solver: Backend | None = None,
        kinds: Iterable[Kind] = (Kind(),),
        training: dict[str, Any] | None = None,
        for_scip: Policy | None = None,
        members: Iterable[Policy] = (),
        rule: Callable | None = None,
        arranger: Callable | None = None,
    ) -> None:
        given = [*parts, *(part_type(name)(rule=one) for name, one in (("cuts", rule), ("order", arranger)) if one)]
        require(all(isinstance(part, Part) for part in given), "each of a policy's parts must be a hemjax.Part")
        require(solver in (None, *NAMES), f"the policy is for {solver}, which hemjax does not know")
        self._parts = {part.name: part for part in sorted(given, key=lambda part: part.turn)}
        self.solver = solver
        self.kinds = tuple(kinds)  # the instances that it is for, each kind with its safety net
        self.training = training or {}  # where it came from; see docs/formats.md
        self.for_scip = for_scip  # of a policy for another solver: what acts where SCIP has to solve
        self.members = tuple(members)  # that race it on further threads, the most useful first
        for part in given:
            fits = isinstance(part, ArrayPart) or (self.backend == "scip" and not self.needs_arrays)
            require(fits, f"the part {part.name} is for SCIP, and for a policy that keeps the model's order")

    @classmethod
    def of(cls, settings: Parameters, *parts: Part, **options: Any) -> Policy:
        """The same settings for every instance, with no safety net. The options are those of `Policy`."""
        return cls([*([part_type("settings")((dict(settings),))] if settings else []), *parts], **options)

    @property
    def parts(self) -> Mapping[str, Any]:
        """By name, in the order in which they act."""
        return MappingProxyType(self._parts)

    @property
    def is_stock(self) -> bool:
        return not self._parts

    @property
    def needs_arrays(self) -> bool:
        """Whether a part changes the model itself, which cannot be done inside SCIP."""
        return not all(isinstance(part, ScipPart) for part in self._parts.values())

    @property
    def backend(self) -> Backend | None:
        """A part that can act inside SCIP means SCIP, unless `solver` says otherwise. None means any solver."""
        return self.solver or ("scip" if any(isinstance(part, ScipPart) for part in self._parts.values()) else None)

    @property
    def formulation(self) -> Any:
        """The part that holds a graph network over an LP, with its `architecture` and `params`, or None."""
        return self._parts.get("start") or self._parts.get("order")

    @property
    def gap(self) -> float | None:
        """The one that it was trained for. None if it was not trained."""
        return self.training["config"].get("gap") or 0.0 if "config" in self.training else None

    def warning_at(self, gap: float) -> str | None:
        """For a user who solves to a very different gap than training did."""
        low, high = sorted((gap, gap if self.gap is None or self.is_stock else self.gap))
        warning = f"the policy was trained for a gap of {self.gap or 0:g}, and may gain less at a gap of {gap:g}"
        return warning if high + _NEGLIGIBLE_GAP > _GAP_RATIO * (low + _NEGLIGIBLE_GAP) else None

    def on_scip(self) -> Policy:
        """What it has for SCIP, if it prefers another solver."""
        return self if self.for_scip is None else self.for_scip.but(training=self.training, members=self.members)

    def settings_for(self, kind: int) -> Parameters:
        """Empty if the policy has no settings."""
        return self.parts["settings"].for_kind(kind) if "settings" in self.parts else {}

    def parts_for(self, kind: int) -> dict[str, Any]:
        """Those that act on this kind of instance."""
        return {name: part for name, part in self._parts.items() if name not in self.kinds[kind].idle}

    def with_part(self, part: Part) -> Policy:
        """It takes the place of a part of the same name."""
        parts = {**self._parts, part.name: part}.values()
        others: dict[str, Any] = {"for_scip": self.for_scip, "members": self.members}
        return Policy(parts, solver=self.solver, kinds=self.kinds, training=self.training, **others)

    def without(self, name: str) -> Policy:
        require(name in self._parts, f"the policy has no part {name}; it has {', '.join(self._parts) or 'none'}")
        return self.but(solver=self.backend, _parts={other: one for other, one in self._parts.items() if other != name})

    def but(self, **changes: Any) -> Policy:
        """With other values for its attributes."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def describe(self) -> str:
        return " and ".join(part.describe() for part in self._parts.values()) or "no part"

    def __repr__(self) -> str:
        return f"<Policy for {NAMES[self.backend] if self.backend else 'any solver'} with {self.describe()}>"

    def fingerprint(self) -> str:
        """Changes when the policy's behaviour could, also by an edit to your own code."""
        hashed = hashlib.sha256(json.dumps([asdict(kind) for kind in self.kinds if self._parts]).encode())
        for name, part in self._parts.items():
            record, arrays = part.to_record()
            code = None if type(part).__module__.startswith("hemjax.") else OwnCode(type(part)).digest
            hashed.update(json.dumps([name, record, code], sort_keys=True).encode())
            for _, array in sorted(arrays.items()):
                hashed.update(array.tobytes())
        return hashed.hexdigest()[:16]


STOCK = Policy()

"""Putting a policy to work inside a PySCIPOpt model."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from pyscipopt import SCIP_STAGE, Model

from hemjax.data.errors import require
from hemjax.parts.cuts.rounds import Selector
from hemjax.parts.cuts.selector import CutSelector
from hemjax.parts.memory.heuristic import Recollection
from hemjax.parts.memory.pseudocosts import recall
from hemjax.policy.file import PolicySource, load
from hemjax.policy.policy import OVERDUE, UNLIKE, Kind, Policy
from hemjax.solvers.scip.events import Expiry, SafetyNet, TailingOff
from hemjax.solvers.scip.parameters import TAILING_OFF, Overrides
from hemjax.solvers.scip.traits import model_traits

if TYPE_CHECKING:
    from hemjax.parts.cuts.inference import Decision

PATIENCE_GROWTH = 4  # Branch and bound on twice the size often takes 10 to 30 times as long.


def attach(model: Model, policy: PolicySource, *, safety_net: bool = True) -> "Attachment":
    """Put the policy to work in a built model. Parameters that you have changed stay as they are."""
    ready = model.getStage() == SCIP_STAGE.PROBLEM and model.getNVars() > 0
    require(ready, "attach a policy after building or reading the model, and before solving it")
    policy = load(policy)
    fits = policy.backend in (None, "scip") and not policy.reformulates
    require(fits, "this policy reformulates a model or is for an LP solver; use hemjax.solve or hemjax.reorder")
    return Attachment(model, policy, safety_net=safety_net)


class Attachment:
    """A policy at work. After the solve it tells what the policy cost, and whether the safety net stepped in."""

    def __init__(
        self,
        model: Model,
        policy: Policy,
        *,
        safety_net: bool,
        seed: int = 0,
        noise: tuple[int, int] | None = None,
        replay: "Decision | None" = None,
        owns_limit: bool = False,
    ) -> None:
        started = time.process_time()
        self.fallback: str | None = None
        self.selector: CutSelector | None = None
        self.decisions: list[Decision] = []
        self.setup_seconds = 0.0
        self.setup_integral = 0.0
        self._model, self._owns_limit = model, owns_limit
        self._overrides = Overrides(model)
        self._setup_in_solve = 0.0  # CPU seconds
        self._net: SafetyNet | None = None
        self._recollection: Recollection | None = None
        self._tailing: TailingOff | None = None

        kind, growth, unlike = policy.choose_kind(lambda: model_traits(model), safety_net)
        if unlike:
            self.fallback = UNLIKE
        else:
            self._apply_settings(kind)
            if policy.memory is not None:
                self._recollection = recall(model, policy.memory, seed)
            if select := self._select_function(policy, seed, noise, replay):
                self.selector = CutSelector(select, self._overrides)
                self.selector.include(model)
            if safety_net and kind.patience is not None and (kind.settings or self.selector or policy.memory):
                scale = growth**PATIENCE_GROWTH
                self._net = SafetyNet(scale * kind.patience, scale * (kind.deadline or math.inf), self._fall_back)
                self._net.include(model)
        self.attach_seconds = time.process_time() - started - self.setup_seconds

    @property
    def policy_seconds(self) -> float:
        """CPU time spent on features and decisions, without one-off import and compilation."""
        return self.attach_seconds + (self.selector.seconds - self._setup_in_solve if self.selector else 0)

    def net_seconds(self, solve_seconds: float) -> float:
        """A solve's CPU time with attaching added and compilation taken out."""
        return solve_seconds + self.attach_seconds - self._setup_in_solve

    def _apply_settings(self, kind: Kind) -> None:
        self._overrides.apply(kind.settings)
        if TAILING_OFF in kind.settings:
            self._tailing = TailingOff(float(kind.settings[TAILING_OFF]))
            self._tailing.include(self._model)
        if kind.expiry:
            Expiry(kind.expiry, self._undo).include(self._model)

    def _undo(self, names: list[str] | None = None) -> None:
        self._overrides.undo(names)
        if self._tailing is not None and (names is None or TAILING_OFF in names):
            self._tailing.share = 0

    def _select_function(
        self, policy: Policy, seed: int, noise: tuple[int, int] | None, replay: "Decision | None"
    ) -> Selector | None:
        if rule := policy.rule:
            rng = np.random.default_rng(seed)
            return lambda cuts: rule(cuts, rng)
        if policy.network is None:
            return None
        with self._setting_up():
            from hemjax.parts.cuts.inference import NetworkSelector  # A policy with no network never imports JAX.

            selector = NetworkSelector(policy.network, noise, self._setting_up, replay)
        self.decisions = selector.decisions
        return selector

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        """Keep one-off work out of the time, the integral and the patience."""
        model, started = self._model, time.process_time()
        solving = model.getStage() == SCIP_STAGE.SOLVING
        clock, integral = (model.getSolvingTime(), model.getPrimalDualIntegral()) if solving else (0, 0)
        yield
        self.setup_seconds += time.process_time() - started
        if solving:
            self._setup_in_solve += time.process_time() - started
            paused = model.getSolvingTime() - clock
            if self._net is not None:
                self._net.paused += paused
            if self._owns_limit:  # Or a run that times out would stop early, and its integral would look small.
                model.setParam("limits/time", min(model.getParam("limits/time") + paused, model.infinity()))
            self.setup_integral += model.getPrimalDualIntegral() - integral

    def _fall_back(self) -> None:
        self.fallback = OVERDUE
        self._undo()
        if self._recollection is not None:
            self._recollection.share = 0
        if self.selector is not None:
            self.selector.select = None

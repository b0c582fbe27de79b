"""Learning a cut selector: in `auto` a small one that acts in every round, or one of the named methods."""

from typing import TYPE_CHECKING, Any

from hemjax.execution.budget import Budget
from hemjax.learning.learner import NetworkLearner
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.solvers.scip.parameters import PROTOCOLS

if TYPE_CHECKING:
    from hemjax.learning.task import Task


class CutsLearner(NetworkLearner):
    name, least_seconds = "cuts", 40.0  # On one core, compiling and the imitation start take most of this.

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        profiles = (
            self.run.trials.profiles({"": base}, budget.share(0.2))[""] if budget.left >= self.least_seconds else []
        )
        earned = [count for one in profiles for name, count in one.earned.items() if name.startswith("separating/")]
        if profiles and not any(earned):
            self.run.notes.append("Under the best settings no separator's cut is applied, so there are none to select.")
            return None
        return super().learn(base, budget)

    def auto_options(self) -> Any:
        """A solve has many rounds to learn from, and the turn is short: so one update and one validation at a time."""
        brief = {"batch_instances": 2, "epochs": 1, "window": 1}
        return self.run.config.for_method("hem-plus", reward=self.run.trials.measure, protocol="every-round", **brief)

    def named_base(self) -> Policy:
        return Policy.of(PROTOCOLS[self.run.config.protocol], kinds=super().named_base().kinds)

    def task(self, base: Policy, options: Any) -> Task:
        from hemjax.parts.cuts.evolution import EvolutionTask
        from hemjax.parts.cuts.task import CutTask

        return (EvolutionTask if options.method == "sbp" else CutTask)(self.run, base, options)


LEARNER = CutsLearner

"""Proposing the local search where it can work. A race and the gate decide whether it stays."""

from hemjax.data.likeness import SLACK
from hemjax.execution.budget import Budget
from hemjax.learning.learner import Learner
from hemjax.parts.local_search.part import LocalSearch
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy

_LEAST_BINARY_SHARE = 0.95  # Presolve may remove a few other variables.
_LEAST_SECONDS = 10.0  # Each worker has to load JAX and compile.
_QUICKEST_SOLVE = 0.03  # A search takes about half of this.


class LocalSearchLearner(Learner):
    learns_on_targets = True

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        trials, trait = self.run.trials, list(SLACK).index("binary_share")
        if max(one.traits[trait] for one in trials.instances) < _LEAST_BINARY_SHARE:
            return None
        if budget.left < _LEAST_SECONDS or trials.seconds_per_run < _QUICKEST_SOLVE:
            cause = "the run was too short" if budget.left < _LEAST_SECONDS else "the solves are too quick to need it"
            self.run.note(LocalSearch.name, f"No local search is tried: {cause}.")
            return None
        return LocalSearch()


LEARNER = LocalSearchLearner

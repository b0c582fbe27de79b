"""Learning a start from the optimal bases of training LPs."""

from functools import partial
from pathlib import Path

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.data.graph import Graph, graph_of
from hemjax.data.layout import arrange, live_part
from hemjax.data.solution import BASIC, FREE, LOWER
from hemjax.execution.budget import Budget
from hemjax.learning.learner import Learner
from hemjax.parts.start.part import Start
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.solvers.files.model_file import read_file
from hemjax.solvers.solver import Backend, NoVerdict, Request, solver_of

ARCHITECTURE = GraphArchitecture(order="none", start=True, width=16, layers=2)
_MOST_INSTANCES = 100
_LABELLING_SHARE = 0.4
_LEAST_SECONDS = 8  # Compiling alone takes half of this.


class StartLearner(Learner):
    share = 0.5

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        run, labelled = self.run, []
        if not run.is_for_lps:
            return None
        if budget.left >= _LEAST_SECONDS:
            parameters = base.settings_for(0)
            label = partial(
                _label_file, run.runner.backend, Request(parameters, run.config.seed, run.time_limit, basis=True)
            )
            found = run.runner.map_files(label, run.split.training[:_MOST_INSTANCES], budget.share(_LABELLING_SHARE))
            run.runner.solves += len(found)
            labelled = [one for one in found if one is not None]
        if not labelled:
            run.notes.append("No optimal basis was found in the time for the part start.")
            return None
        from hemjax.learning.devices import describe_devices
        from hemjax.parts.start.network import train_network

        run.report("device", f"The learner runs on {describe_devices()}.", devices=describe_devices())
        return Start(ARCHITECTURE, train_network(labelled, ARCHITECTURE, run.config.seed, budget))


def _label_file(backend: Backend, request: Request, path: Path, relax: bool) -> tuple[Graph, np.ndarray] | None:
    """The graph of the LP's live part with each node's state in an optimal basis, if there is one."""
    whole = read_file(path, relax=relax, keep=True).problem("a predicted start")
    problem = arrange(whole, live_part(whole))
    try:
        basis = solver_of(backend).solve(problem, request).basis
    except NoVerdict:
        return None
    if basis is None or np.all((states := np.concatenate(basis)) == FREE):
        return None
    fixed = np.append(problem.lower == problem.upper, problem.row_lower == problem.row_upper)
    states[fixed & (states != BASIC)] = LOWER
    return graph_of(problem), states


LEARNER = StartLearner

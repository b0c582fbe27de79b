"""The named cut-selection methods, saved whether or not they win."""

from hemjax.learning.named import setting_of, train_named
from hemjax.learning.run import Run
from hemjax.parts.cuts.evolution import EvolutionTask
from hemjax.parts.cuts.task import CutTask, architecture_of
from hemjax.policy.policy import Kind, Policy
from hemjax.solvers.scip.parameters import PROTOCOLS

VALIDATION_INSTANCES = 16


def train_cuts(run: Run) -> Policy:
    config = run.config
    kind = Kind(PROTOCOLS[config.protocol or "single-round"], run.envelope, run.time_limit, 2 * run.time_limit)
    setting = setting_of(run, Policy((kind,)), max(VALIDATION_INSTANCES, run.runner.pool.workers))
    task = (EvolutionTask if config.method == "sbp" else CutTask)(setting, config, architecture_of(config, run.own))
    policy, verdict = train_named(run, task, run.budget)
    return run.save(policy, verdict=verdict)

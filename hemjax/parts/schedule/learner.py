"""Learning a schedule for a folder of mixed MILPs. It has a turn only where `--parts` names it."""

from pathlib import Path

import numpy as np

from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.execution.instances import Instance
from hemjax.execution.runner import Runner
from hemjax.learning.learner import Learner
from hemjax.measuring.comparison import Arm, Comparison, compare
from hemjax.parts.schedule.fitting import LONGEST_TURN, Evidence, candidates, fit
from hemjax.parts.schedule.part import Schedule
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy

_RUNS_FILE = "schedule.jsonl"
_TIME_OUT_PENALTY = 2.0


class ScheduleLearner(Learner):
    share = 0.6

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        run, store = self.run, self.run.folder / _RUNS_FILE
        if run.is_for_lps or run.runner.backend == "scip":
            run.note(Schedule.name, "No schedule is learned: it is for MILPs on another solver than SCIP.")
            return None
        later = run_alone(run.runner, [Arm("base", base)], run.split.training, run.time_limit, store, budget.share(0.4))
        first = run_turns(run.runner, later.instances, store, budget)
        if not first.instances:
            run.note(Schedule.name, "There was no time to learn a schedule.")
            return None
        schedule = fit(evidence_of(first, later, "base"), np.arange(len(first.instances)))
        return schedule if any(turn.seconds for turn in schedule.turns) else None


def run_alone(
    runner: Runner, arms: list[Arm], instances: list[Instance], limit: float, store: Path, budget: Budget = UNLIMITED
) -> Comparison:
    return compare(runner, arms, instances, purpose="training", seeds=1, time_limit=limit, store=store, budget=budget)


def run_turns(runner: Runner, instances: list[Instance], store: Path, budget: Budget = UNLIMITED) -> Comparison:
    arms = [Arm(name, Policy.of(settings, solver="scip")) for name, settings in candidates().items()]
    return run_alone(runner, arms, instances, LONGEST_TURN, store, budget)


def evidence_of(first: Comparison, later: Comparison, arm: str) -> Evidence:
    """For the instances of `first`, with `arm` of `later` as the solver that takes over."""
    runs = dict(zip((one.digest for one in later.instances), later.flat(arm), strict=True))
    own = [runs[one.digest] for one in first.instances]
    seconds = [run.seconds if run.solved and not run.fault else _TIME_OUT_PENALTY * later.time_limit for run in own]
    traits = [one.traits for one in first.instances]
    return Evidence(np.array(traits), np.array(seconds), {name: first.flat(name) for name in first.results})


LEARNER = ScheduleLearner

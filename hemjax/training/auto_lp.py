"""`--method auto` for LPs: options, a predicted start and a fine order, each kept only if it passes the gate."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from hemjax.data.architecture import GraphArchitecture
from hemjax.execution.budget import Budget
from hemjax.learning.run import CHECKPOINT_FILE, Run
from hemjax.measuring.comparison import Arm
from hemjax.measuring.gate import Gate
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.settings.lp_search import search_options, with_settings
from hemjax.policy.file import load, save
from hemjax.policy.policy import Kind, Policy
from hemjax.training.config import MethodConfig
from hemjax.training.verdict import conclude

START = GraphArchitecture(order="none", start=True, width=16, layers=2)
# Shares of the time that is left when each stage begins.
_BASELINE, _OPTIONS, _START, _START_OPTIONS, _ORDER = 0.06, 0.2, 0.5, 0.45, 0.85
_LEAST_NETWORK_SECONDS = 8  # Compiling alone takes half of this.
_ORDER_SOLVES = 4000
_SHORTEST_DEADLINE = 0.5


def train_auto_lp(run: Run) -> Policy:
    gate = Gate(run, run.budget.share(_BASELINE))
    times = gate.stock.values("stock") if gate.stock.instances else np.array([run.time_limit])
    deadline = max(1.5 * float(np.quantile(times, 0.9)), _SHORTEST_DEADLINE)
    stock = Policy((Kind({}, run.envelope, deadline=deadline),), solver=run.runner.backend)
    draws = count(int(1e6 * run.elapsed()))
    trials = Trials(
        run.runner, run.split.training, "time", run.time_limit, max(float(np.median(times)), 1e-4), draws=draws
    )
    budget = run.budget.minus(min(3 * gate.stock_seconds + 8, 0.4 * run.budget.left))

    def options() -> Policy:
        return with_settings(stock, search_options(trials, stock, budget.share(_OPTIONS)))

    def start() -> Policy | None:
        return _with_start(run, trials, tuned, budget) if run.is_for_lps else None

    def order() -> Policy | None:
        standings = race(trials, {arm.name: arm.policy for arm in arms}, budget.share(0.15), heats=12)
        return _with_order(run, {arm.name: arm.policy for arm in arms}[standings.ranking()[0]], budget.share(_ORDER))

    tuned = (_stage(run, "options", options) if run.is_for_lps else None) or stock
    arms, notes = [Arm("options", tuned)], []
    for name, work in (("start", start), ("order", order)):
        if policy := _stage(run, name, work):
            arms.append(Arm(name, policy))
        elif run.is_for_lps:
            notes.append(f"The run was too short to learn the {name}.")
    verdict = gate.judge([arm for arm in arms if not arm.policy.is_stock], run.budget)
    return conclude(run, verdict, verdict.policy, notes)


def _stage(run: Run, name: str, work: Callable[[], Policy | None]) -> Policy | None:
    """A part is learned once for each number of minutes, and read from its file when the run resumes."""
    path = run.folder / f"{name}.safetensors"

    def learn() -> dict:
        if (policy := work()) is not None:
            save(policy, path)
            described = ", ".join(f"{option}={value}" for option, value in policy.kinds[0].settings.items())
            run.report(name, f"Learned the {name}. Options: {described or 'as stock'}.")
        return {"learned": policy is not None}

    return load(path) if run.stage(f"{name} of {run.config.minutes:g} minutes", learn)["learned"] else None


def _with_start(run: Run, trials: Trials, tuned: Policy, budget: Budget) -> Policy | None:
    if budget.left * _START < _LEAST_NETWORK_SECONDS:
        return None
    from hemjax.learning.named import announce_device, setting_of
    from hemjax.parts.start.learner import train_start  # Only now is JAX needed.

    announce_device(run)
    network = train_start(setting_of(run, tuned, 0), START, budget.share(_START))
    if network is None:
        return None
    policy = with_settings(tuned, {}).with_layout(formulation=network)
    return with_settings(policy, search_options(trials, policy, budget.share(_START_OPTIONS)))


def _with_order(run: Run, leader: Policy, budget: Budget) -> Policy | None:
    if budget.left < _LEAST_NETWORK_SECONDS:
        return None
    from hemjax.learning.named import setting_of
    from hemjax.learning.reinforce import Trainer
    from hemjax.parts.order.task import OrderTask

    network = leader.formulation
    architecture = replace(network.architecture if network else GraphArchitecture(), order="scores")
    config = MethodConfig(method="reorder", solves=_ORDER_SOLVES, batch_instances=2)
    task = OrderTask(setting_of(run, leader, 8), config, architecture, network.params if network else None)
    checkpoint = run.folder / f"order-{leader.fingerprint()}-{CHECKPOINT_FILE}"
    return task.policy(Trainer(task, checkpoint, run.report).train(budget).best)

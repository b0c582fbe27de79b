"""Choosing who races the policy on further threads: those that are quick where the ones chosen so far are slow."""

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.learning.run import Run
from hemjax.measuring.comparison import Arm, Comparison, compare
from hemjax.policy.policy import Policy
from hemjax.policy.portfolio.members import uses_jax, without_jax
from hemjax.solvers.solver import FREE_SOLVERS, NAMES, Backend, solver_of

_RUNS_FILE = "members.jsonl"
_STARTS_EACH, _FEWEST_INSTANCES = 2, 8
_LIMIT_OVER_TYPICAL = 3.0  # A member that takes much longer than the policy would have lost anyway.


def with_members(run: Run, policy: Policy, budget: Budget) -> Policy:
    """The candidates run alone on the validation instances, and a race's time is taken as the least of its members'."""
    arms, instances = [Arm("the policy", policy), *_candidates(run, policy)], run.split.validation
    affordable = budget.left * run.runner.pool.workers / (len(arms) * min(len(instances), _FEWEST_INSTANCES))
    wanted = _LIMIT_OVER_TYPICAL * run.trials.seconds_per_run
    limit = float(f"{min(max(wanted, 0.1), max(affordable, 0.1), run.time_limit):.2g}")
    store = run.folder / _RUNS_FILE
    ran = compare(
        run.runner, arms, instances, purpose="validation", seeds=1, time_limit=limit, store=store, budget=budget
    )
    if not ran.instances:
        note, chosen = "There was no time to choose who races on further threads, so stock solvers do.", []
    else:
        names, gain = complements(ran, run.config.threads - 1)
        chosen = [next(arm.policy for arm in arms if arm.name == name) for name in names]
        note = f"On further threads, the policy races {' and '.join(names)}. Run apart, the quickest gave {gain:.2f}x."
    run.report("members", note)
    members = tuple(member.but(training={}, for_scip=None, members=()) for member in chosen)
    return policy.but(members=members, training=policy.training | {"notes": [*policy.training.get("notes", ()), note]})


def complements(ran: Comparison, most: int) -> tuple[list[str], float]:
    """Greedily, the arms that add most to the first one, and their joint gain over it."""
    measure, (lead, *others) = ran.measure(), ran.results
    sound = [lead, *(arm for arm in others if not ran.wrong(arm))]
    costs = {arm: np.log(ran.values(arm, measure) + ran.shift(measure) / 10) for arm in sound}
    least = alone = costs.pop(lead)
    chosen: list[str] = []
    while costs and len(chosen) < most:
        chosen.append(min(costs, key=lambda arm: (np.minimum(costs[arm], least).mean(), costs[arm].mean())))
        least = np.minimum(costs.pop(chosen[-1]), least)
    return chosen, float(np.exp((alone - least).mean()))


def _candidates(run: Run, policy: Policy) -> list[Arm]:
    """Each has another seed than the policy, as it will in a race."""
    backend, used = run.runner.backend, run.split.training + run.split.validation
    is_bound = run.config.solver or run.is_for_lps or any(one.constructs for one in used)
    policies = {"itself with another seed": without_jax(policy)}
    if policy.for_scip is not None and not is_bound:
        policies["its parts for SCIP"] = without_jax(policy.for_scip) if uses_jax(policy) else policy.for_scip
    solvers: list[Backend] = [backend] if is_bound else list(dict.fromkeys([backend, *FREE_SOLVERS]))
    for solver in solvers:
        space = solver_of(solver).lp_space if run.is_for_lps else solver_of(solver).milp_space
        policies[f"stock {NAMES[solver]}"] = Policy(solver=solver)
        for name in [name for name in run.ranked_starts.get(solver, space.starts) if name != "stock"][:_STARTS_EACH]:
            policies[f"{NAMES[solver]} from '{name}'"] = Policy.of(space.parameters(space.starts[name]), solver=solver)
    return [Arm(name, one, other_seed=True) for name, one in policies.items()]

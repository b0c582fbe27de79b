"""What runs beside a policy in an evaluation."""

from dataclasses import replace
from typing import get_args

from hemjax.data.errors import require
from hemjax.execution.instances import Instance, are_lps
from hemjax.measuring.comparison import Arm, Comparison
from hemjax.policy.part import part_type
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import FREE_SOLVERS, NAMES, Backend, SolverOption


def stock_arm(solver: SolverOption) -> Arm:
    known = get_args(SolverOption)
    require(solver in known, f"a rival is an Arm or one of {', '.join(known)}, not {solver!r}")
    return Arm(f"stock {NAMES[solver]}", solver=solver, own_threads=True)


def is_stock_arm(arm: Arm) -> bool:
    return arm.own_threads and arm.policy.is_stock and arm.solver is not None


def stock_arms(given: list[Arm] | None, instances: list[Instance], backend: Backend, threads: int) -> list[Arm]:
    """What a user could run with no training. The policy's own solver comes first."""
    if given is None:
        given = [] if any(one.constructs for one in instances) else list(map(stock_arm, FREE_SOLVERS))
    if are_lps(instances) and backend != "scip":  # For an LP, SCIP means its SoPlex.
        given = [
            replace(arm, name="stock SoPlex", solver="soplex") if arm == stock_arm("scip") else arm for arm in given
        ]
    others = {arm.name: arm for arm in given if is_stock_arm(arm) and arm.solver != backend}
    return [Arm("stock", own_threads=True), *others.values(), *[Arm("a race of stock solvers")] * (threads > 1)]


def fastest_of(comparison: Comparison, arms: list[str]) -> str:
    """Of the first arm and the others that gave no wrong answer."""
    measure = comparison.verdict_measure()
    sound = [arm for arm in arms[1:] if not comparison.wrong(arm) and comparison.reports(arm, measure)]
    return min([arms[0], *sound], key=lambda arm: comparison.mean(arm, measure))


def controls(policy: Policy) -> list[Arm]:
    """What luck gives, what the policy gives without each part, and what simple stand-ins for its parts give."""
    arms = [Arm("stock, other seed", Policy(solver=policy.backend), other_seed=True, own_threads=True)]
    for name, part in policy.parts.items():
        rest = policy.without(name)
        if name != "settings" and not rest.is_stock:
            arms.append(Arm("settings alone" if [*rest.parts] == ["settings"] else f"without {name}", rest))
        arms += [Arm(label, policy.with_part(other)) for label, other in part.controls(policy.training).items()]
    return arms


def cut_baselines(policy: Policy) -> list[Arm]:
    return [Arm(name, other) for name, other in part_type("cuts").baselines(policy).items()]

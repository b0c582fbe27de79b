"""The arms that stand beside a policy in an evaluation."""

from dataclasses import replace
from functools import partial

from hemjax.measuring.comparison import Arm
from hemjax.parts.cuts.rules import best_cuts, no_cuts, random_cuts
from hemjax.policy.policy import Policy

BASELINE_RATIO = 0.2
_AHEAD_OF_HYBRID = 10_000


def controls(policy: Policy) -> list[Arm]:
    """What luck gives, what the policy gives without its network, and what its choices give when made at random."""
    arms = [Arm("stock, other seed", Policy(solver=policy.backend), other_seed=True)]
    if policy.memory is not None:
        arms.append(Arm("without memory", replace(policy, memory=None)))
    if policy.selects_cuts:
        blind = partial(random_cuts, ratio=policy.network.architecture.ratio if policy.network else None)
        arms += [Arm("settings alone", policy.with_cuts()), Arm("random cuts", policy.with_cuts(rule=blind))]
    if policy.reformulates:
        arms += [Arm("settings alone", policy.with_layout())] * policy.has_settings + _other_orders(policy)
    return arms


def cut_baselines(policy: Policy) -> list[Arm]:
    """The paper's rules and SCIP's three selectors, under the policy's settings."""
    rules = {
        "NoCuts": no_cuts,
        "Random": partial(random_cuts, ratio=BASELINE_RATIO),
        "NV": partial(best_cuts, by="normalised_violation", ratio=BASELINE_RATIO),
        "Eff": partial(best_cuts, by="efficacy", ratio=BASELINE_RATIO),
        "Default": None,
    }
    arms = [Arm(name, policy.with_cuts(rule=rule)) for name, rule in rules.items()]  # type: ignore[arg-type]
    for name in ("ensemble", "dynamic"):
        priority = {f"cutselection/{name}/priority": _AHEAD_OF_HYBRID}
        kinds = tuple(replace(kind, settings={**kind.settings, **priority}) for kind in policy.kinds)
        arms.append(Arm(f"SCIP {name}", replace(policy.with_cuts(), kinds=kinds)))
    return arms


def _other_orders(policy: Policy) -> list[Arm]:
    from hemjax.parts.order.rules import cluster_order, shuffled

    architecture = policy.formulation.architecture if policy.formulation else None
    if architecture is None:
        return [Arm("random order", policy.with_layout(arranger=shuffled))]
    if architecture.order == "none":
        return []
    rules = {"random order": partial(shuffled, sides=architecture.sides)}
    if architecture.order == "clusters":
        rules["random cluster order"] = partial(cluster_order, architecture=architecture)
    if orders := policy.training.get("fixed_order"):
        rules["best fixed order"] = partial(cluster_order, architecture=architecture, orders=orders)
    return [Arm(name, policy.with_layout(arranger=rule)) for name, rule in rules.items()]

"""What the parts add to the settings: train with all of them and with `--parts settings`, then test both in one run."""

from pathlib import Path
from typing import Any

import numpy as np
import tyro
from families import TEST_INSTANCES, prepare

import hemjax
from hemjax import Arm, Policy
from hemjax.execution.instances import scan
from hemjax.execution.pool import Pool
from hemjax.execution.runner import Runner
from hemjax.measuring.comparison import compare
from hemjax.measuring.rivals import controls
from hemjax.measuring.statistics import shifted_geometric_mean

_LARGER_SEED = 14
# As in the labels, it learns nothing else from the LPs that it solves.
_STRONG_BRANCHING = {"branching/vanillafullstrong/priority": 10**8, "branching/vanillafullstrong/idempotent": True}


def main(
    family: str,
    /,
    out: Path,
    minutes: float = 15,
    time_limit: float = 60,
    seeds: int = 1,
    control: bool = True,
    rows: int | None = None,
    without: tuple[str, ...] | None = None,
    stock: bool = True,
    gurobi: bool = False,
    teacher: bool = False,
    shipped: bool = False,
) -> None:
    """Repeating the command resumes it.

    Args:
        family: A generator, or a folder of instances.
        out: Where to keep the instances, the runs and the results.
        minutes: For each training run.
        time_limit: Seconds per test solve.
        seeds: Solver seeds for each test instance.
        control: Also train the settings alone.
        rows: Test on instances with this many rows instead, where the generator has that option.
        without: The parts to leave out in turn. By default all are, and each part's control takes its place too.
        stock: Run stock SCIP too.
        gurobi: Run stock Gurobi too.
        teacher: Run strong branching in the network's place too, for its count of nodes.
        shipped: Test the family's shipped policy, in place of training one.
    """
    training, test = prepare(family, out)
    if rows is not None:
        hemjax.generate(family, test := out / f"test-{rows}", count=TEST_INSTANCES, seed=_LARGER_SEED, rows=rows)
    policy = hemjax.load(family) if shipped else hemjax.train(training, out / "run", minutes=minutes, solver="scip")
    arms = [Arm("policy", policy), *_reduced(policy, without)]
    if control:
        arms.append(
            Arm(
                "settings run",
                hemjax.train(training, out / "control", minutes=minutes, parts=["settings"], solver="scip"),
            )
        )
    if teacher:
        strong = Policy.of({**policy.settings_for(0), **_STRONG_BRANCHING}).parts["settings"]
        arms.append(
            Arm("strong branching", Policy((policy.parts_for(0) | {"settings": strong}).values()).without("branching"))
        )
    arms += [Arm("stock SCIP")] * stock + [Arm("stock Gurobi", solver="gurobi")] * gurobi
    with Pool() as pool:
        options: dict[str, Any] = {"seeds": seeds, "time_limit": time_limit, "store": out / f"{test.name}.jsonl"}
        ran = compare(Runner(pool), arms, scan(test, pool), purpose="test", **options)
    print("| | Solved | Seconds | Nodes | The policy over it |\n|---|---|---|---|---|")
    for name in ran.results:
        runs = ran.flat(name)
        nodes = shifted_geometric_mean(np.array([one.nodes for one in runs]))
        gain = "" if name == "policy" else ran.speedup(name, "policy")
        seconds = ran.shown_mean(name, "time")
        print(f"| {name} | {ran.solved(name)}/{len(runs)} | {seconds:.3g} | {nodes:.0f} | {gain} |")
    print(f"{sum(map(ran.wrong, ran.results))} wrong answer(s)")


def _reduced(policy: Policy, without: tuple[str, ...] | None) -> list[Arm]:
    if without is None:
        return [arm for arm in controls(policy) if not arm.other_seed]
    return [Arm(f"without {name}", policy.without(name)) for name in without if name in policy.parts]


if __name__ == "__main__":
    tyro.cli(main)

"""Train the policy `general`, and measure it by leaving out one group of related instances at a time."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import tyro
from families import TRAINING_SEED
from general import LIMIT, effects, explore, fit
from scipy.sparse.csgraph import connected_components

import hemjax
from hemjax import Arm
from hemjax.data.likeness import envelope_of
from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance, scan
from hemjax.execution.pool import Pool
from hemjax.execution.runner import Runner
from hemjax.interface.sheets import Sheet
from hemjax.interface.tables import show
from hemjax.measuring.comparison import Comparison, compare

GENERATED = ("setcover", "indset", "knapsack", "corridor", "facility")
_ALIKE = 0.35  # of the distance at which the safety net calls an instance unlike


def groups_of(instances: list[Instance]) -> np.ndarray:
    """Instances are related if their names start alike or their traits are close. NEOS names a server, not a model."""
    stems = [re.sub(r"^neos.*|[^a-z].*", "", Path(one.name).name.lower()) or one.name for one in instances]
    related = [
        [
            own == stem or envelope_of([one.traits]).distance(other.traits) < _ALIKE
            for other, stem in zip(instances, stems, strict=True)
        ]
        for one, own in zip(instances, stems, strict=True)
    ]
    return connected_components(np.array(related))[1]


def only(comparison: Comparison, kept: list[bool]) -> Comparison:
    rows = np.flatnonzero(kept)
    results = {arm: [runs[row] for row in rows] for arm, runs in comparison.results.items()}
    return Comparison([comparison.instances[row] for row in rows], results, comparison.time_limit)


def report(ran: Comparison) -> None:
    pairs = list(zip(ran.flat("stock"), ran.flat("policy"), strict=True))
    parts = {
        "Either side solves": [stock.solved or own.solved for stock, own in pairs],
        f"Of those, either takes over {LIMIT:g} s": [
            (stock.solved or own.solved) and max(stock.seconds, own.seconds) > LIMIT for stock, own in pairs
        ],
        "Neither solves": [not (stock.solved or own.solved) for stock, own in pairs],
    }
    for title, part in ((title, only(ran, kept)) for title, kept in parts.items() if any(kept)):
        gaps = {arm: [result.gap for result in part.flat(arm)] for arm in part.results}
        rows = [
            [
                arm,
                part.solved(arm),
                part.mean(arm),
                *(f"{mean(gaps[arm]):.1%}" for mean in (np.mean, np.median)),
                part.wrong(arm),
            ]
            for arm in part.results
        ]
        gain = part.speedup("stock", "policy", part.measure())
        sheet = Sheet(["", "Solved", "Seconds", "Mean gap", "Median gap", "Wrong"], rows)  # type: ignore[arg-type]
        show(f"{title}: {len(part.instances)}", sheet, f"In {part.measure()}: {gain}, p = {gain.p_value:.2g}", "")


def main(
    folders: tuple[Path, ...], /, out: Path, minutes: float = 20, time_limit: float = 60, test_minutes: float = math.inf
) -> None:
    """Repeating the command resumes it. The policy from all instances is written to `out`/policy.safetensors.

    Args:
        folders: Instances of any kinds, such as MIPLIB's.
        out: Where to keep the runs and the results.
        minutes: Training time.
        time_limit: Seconds per test solve.
        test_minutes: Stop testing after this long, and report on the instances that are done.
    """
    for family in GENERATED:
        hemjax.generate(family, out / "generated", count=1, seed=TRAINING_SEED)
    with Pool() as pool:
        runner, instances = Runner(pool), [one for folder in folders for one in scan(folder, pool)]
        lines = explore(runner, scan(out / "generated", pool) + instances, out / "training.jsonl", minutes)
        quick, slow = effects(lines, quick=True), effects(lines, quick=False)
        rows = [[name, *("{:.3f} ± {:.3f}".format(*side[name]) for side in (quick, slow))] for name in quick]
        show(f"Effects on log time in {len(lines)} runs", Sheet(["Economy", "Quick instances", "Slow ones"], rows))  # type: ignore[arg-type]
        runs = Counter(line["instance"] for line in lines)
        hemjax.save(fit(lines).but(training={"seen": sorted(runs), "solves": len(lines)}), out / "policy.safetensors")

        groups = dict(zip((one.digest for one in instances), groups_of(instances).tolist(), strict=True))
        folds = {
            group: fit([one for one in lines if groups.get(one["instance"]) != group]) for group in set(groups.values())
        }
        distinct = {policy.fingerprint() for policy in folds.values()}
        show(f"{len(instances)} instances in {len(folds)} groups; {len(distinct)} distinct policies")
        arms = [Arm("stock"), Arm("policy", policies={digest: folds[group] for digest, group in groups.items()})]
        ordered = sorted(instances, key=lambda one: (runs[one.digest] < 2, one.digest))  # The quick ones go first.
        store, budget = out / "runs.jsonl", Budget.of(60 * test_minutes)
        report(
            compare(runner, arms, ordered, purpose="test", seeds=1, time_limit=time_limit, store=store, budget=budget)
        )


if __name__ == "__main__":
    tyro.cli(main)

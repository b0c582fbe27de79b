"""Train the policy `general`, and measure it by leaving out one group of related instances at a time."""

import re
from pathlib import Path

import numpy as np
import tyro
from scipy.sparse.csgraph import connected_components

import hemjax
from hemjax import Arm, Policy
from hemjax.data.likeness import envelope_of
from hemjax.execution.instances import Instance, scan
from hemjax.execution.runner import Runner, open_workers
from hemjax.interface.sheets import Sheet
from hemjax.interface.tables import show
from hemjax.measuring.comparison import Comparison, compare
from hemjax.parts.schedule.fitting import LONGEST_TURN, Evidence, fit
from hemjax.parts.schedule.learner import evidence_of, run_alone, run_turns
from hemjax.training.solver_choice import starts_of

_ALIKE = 0.35  # of the distance at which the safety net calls an instance unlike
_TRAINING_SECONDS = 12.0
_HIGHS_STARTS = ("quick tree",)  # besides stock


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


def gather(runner: Runner, instances: list[Instance], store: Path) -> tuple[list[Instance], dict[str, Evidence]]:
    """The instances that either stock solver solves in training, with evidence for each start of HiGHS."""
    unsolved = instances
    for solver, seconds in (("highs", _TRAINING_SECONDS), ("scip", LONGEST_TURN), ("scip", _TRAINING_SECONDS)):
        ran = run_alone(runner, [Arm("stock", solver=solver)], unsolved, seconds, store)  # type: ignore[arg-type]
        unsolved = [one for one, result in zip(unsolved, ran.flat("stock"), strict=True) if not result.solved]
    small = [one for one in instances if one not in unsolved]
    arms = [Arm(name, starts_of("highs")[name]) for name in ("stock", *_HIGHS_STARTS)]
    first, later = run_turns(runner, small, store), run_alone(runner, arms, small, _TRAINING_SECONDS, store)
    return small, {arm.name: evidence_of(first, later, arm.name) for arm in arms}


def fitted(evidence: dict[str, Evidence], groups: np.ndarray, kept: np.ndarray, splits: bool | None = None) -> Policy:
    """From the instances that are `kept`. Under `attach` it is stock SCIP."""
    start = min(evidence, key=lambda name: np.log1p(evidence[name].seconds[kept]).mean())
    schedule = fit(evidence[start].only(kept), groups[kept], splits=splits)
    policy = starts_of("highs")[start].with_part(schedule)
    return policy.but(for_scip=Policy(solver="scip"), members=(Policy.of(schedule.settings, solver="scip"),))


def report(title: str, ran: Comparison) -> None:
    def gain(baseline: str, arm: str) -> str:
        return "" if arm == baseline else str(ran.speedup(baseline, arm))

    rows = [
        [arm, ran.solved(arm), ran.mean(arm), gain("stock SCIP", arm), gain("stock HiGHS", arm), ran.wrong(arm)]
        for arm in ran.results
    ]
    show(title, Sheet(["", "Solved", "Seconds", "Over SCIP", "Over HiGHS", "Wrong"], rows))  # type: ignore[arg-type]


def main(
    folders: tuple[Path, ...],
    /,
    out: Path,
    time_limit: float = 30,
    threads: int = 1,
    workers: int | None = None,
    tests: bool = True,
    tree: bool = False,
) -> None:
    """Repeating the command resumes it. The policy from all instances is written to `out`/policy.safetensors.

    Args:
        folders: Instances of any kinds, such as MIPLIB's.
        out: Where to keep the runs and the results.
        time_limit: Seconds per test solve.
        threads: Of the policy's test solves, and of a race of the stock solvers beside it.
        workers: Solver processes. Default: as many as the cores allow.
        tests: Measure the policy, after training it.
        tree: Also test the schedule that always splits by a trait.
    """
    out.mkdir(parents=True, exist_ok=True)
    with open_workers(workers, None) as pool:
        found = [one for folder in folders for one in scan(folder, pool, linear=True)]
        found = list({one.signature: one for one in found}.values())
        instances, evidence = gather(Runner(pool), found, out / "training.jsonl")
    groups = groups_of(instances)
    policy = fitted(evidence, groups, groups >= 0)
    hemjax.save(policy.but(training={"seen": sorted(one.digest for one in found)}), out / "policy.safetensors")
    title = f"{len(instances)} of {len(found)} instances, in {groups.max() + 1} groups"
    show(f"{title}: {policy}")

    def left_out(name: str, splits: bool | None) -> Arm:
        folds = {group: fitted(evidence, groups, groups != group, splits) for group in np.unique(groups)}
        return Arm(name, policy, policies={one.digest: folds[own] for one, own in zip(instances, groups, strict=True)})

    if not tests:
        return
    stock = [Arm("stock SCIP", solver="scip", own_threads=True), Arm("stock HiGHS", solver="highs", own_threads=True)]
    arms = [
        *stock,
        *[Arm("a race of both")] * (threads > 1),
        left_out("general", None),
        *[left_out("tree", True)] * tree,
    ]
    with open_workers(workers, None, threads) as pool:
        options = {"seeds": 1, "time_limit": time_limit, "store": out / "runs.jsonl"}
        report(title, compare(Runner(pool, threads=threads), arms, instances, purpose="test", **options))  # type: ignore[arg-type]


if __name__ == "__main__":
    tyro.cli(main)

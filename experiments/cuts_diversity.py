"""How diverse the selected cuts are, in the first two principal components of the paper's 13 features."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import tyro
from cuts_main import NAMES
from study import PAPER_PROTOCOL, Study

import hemjax
from hemjax import CutRound, Policy, SolveContext
from hemjax.interface import plots
from hemjax.interface.sheets import Sheet
from hemjax.measuring.raw_results import steps_of
from hemjax.parts.cuts.observation import CutObserver
from hemjax.policy.clock import Clock
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job


def selections(path: Path, policies: dict[str, Policy]) -> list[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """The round's standardised features, and each policy's choice."""

    def look(cuts: CutRound) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        solve = SolveContext(Clock(), print)
        chosen = {
            name: np.array(one.parts["cuts"].select_function(solve)(cuts).order) for name, one in policies.items()
        }
        return (cuts.features - cuts.features.mean(axis=0)) / (cuts.features.std(axis=0) + 1e-4), chosen

    return run_job(Job(path, PAPER_PROTOCOL, root_only=True, probes=(CutObserver(look),))).reports[CutObserver.name]


def main(study: tyro.conf.OmitArgPrefixes[Study], family: str = "indset") -> None:
    policies = {name: hemjax.load(study.train_selector(family, method)) for method, name in NAMES.items()}
    rounds = [one for path in sorted(study.instances(family, "test").iterdir()) for one in selections(path, policies)]
    figures = defaultdict(list)
    for features, chosen in rounds:
        for name, order in chosen.items():
            spread = np.sqrt(features[order].var(axis=0).sum() / features.var(axis=0).sum()) if len(order) else 0
            figures[name].append([len(order) / len(features), spread])
    features, chosen = rounds[0]
    points = features @ np.linalg.svd(features, full_matrices=False)[2][:2].T
    with plots.canvas(len(chosen), width=3.4) as (figure, panes):
        for axes, (name, order) in zip(panes, chosen.items(), strict=True):
            axes.scatter(*points.T, s=8, color="lightgrey", label="candidates")
            axes.scatter(*points[order].T, s=8, label="selected")
            axes.set(title=f"{name}: {len(order)} of {len(points)}", xlabel="component 1", ylabel="component 2")
        panes[0].legend()
    rows = [[name, steps_of(policies[name]), *np.mean(values, axis=0).tolist()] for name, values in figures.items()]
    study.publish(
        "cuts_diversity", Sheet(["Method", "Steps", "Share taken", "Spread over the candidates'"], rows), figure
    )


if __name__ == "__main__":
    tyro.cli(main)

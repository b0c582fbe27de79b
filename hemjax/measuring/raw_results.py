"""A comparison's raw results, small enough to keep in git. Tables and plots are drawn from these alone."""

import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.errors import require
from hemjax.data.storage import FORMAT_VERSION, read_lines, write_atomically
from hemjax.measuring.comparison import Comparison
from hemjax.measuring.statistics import Speedup, shifted_geometric_mean, speedup
from hemjax.measuring.trials import PERCENT
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Measure


@dataclass(frozen=True)
class Row:
    """One arm."""

    steps: str
    solves: int | None  # all that its training ran, validation's included
    solved: int
    wrong: int
    policy_seconds: float  # the mean, of features and inference
    values: dict[Measure, list[float]]  # [instances x seeds]
    curve: list[tuple[int, float]]  # solves so far, and the gain on validation over the solver without a network
    parts: tuple[str, ...] = ()
    gap: float | None = None  # the mean at the end
    nodes: float | None = None  # the shifted geometric mean


@dataclass(frozen=True)
class RawResults:
    instances: int
    shifts: dict[Measure, float]  # by measure, with the one that matters most first
    rows: dict[str, Row]
    options: dict[str, Any] = field(default_factory=dict)  # all those of the script that shape a result

    @staticmethod
    def of(comparison: Comparison, measures: Sequence[Measure], runs: Mapping[str, Path] = {}) -> RawResults:
        """`runs` has the training folders of the arms whose learning curves to keep."""
        units = {measure: PERCENT if measure.endswith("integral") else 1 for measure in measures}
        rows = {
            arm: Row(
                steps_of(policy),
                policy.training.get("solves"),
                comparison.solved(arm),
                comparison.wrong(arm),
                _short(np.mean([result.policy_seconds for result in comparison.flat(arm)])),
                {
                    one: [_short(unit * value) for value in comparison.values(arm, one).flat]
                    for one, unit in units.items()
                },
                _curve(runs[arm]) if arm in runs else [],
                tuple(policy.parts),
                _short(comparison.final_gaps(arm).mean()),
                _short(shifted_geometric_mean(np.array([result.nodes for result in comparison.flat(arm)]))),
            )
            for arm, policy in comparison.policies.items()
        }
        shifts = {measure: unit * comparison.shift(measure) for measure, unit in units.items()}
        return RawResults(len(comparison.instances), shifts, rows)

    @staticmethod
    def kept_in(
        path: Path, options: Mapping[str, Any], measure: Callable[[], RawResults], asked: Collection[str] | None = None
    ) -> RawResults:
        """Measures only if the file is missing. A kept result must match the options `asked`, by default all."""
        if not path.exists():
            replace(measure(), options=dict(options)).write(path)
        kept, wanted = RawResults.read(path), json.loads(json.dumps(options))
        for name in options if asked is None else asked:
            flag, own = f"--{name.replace('_', '-')}", kept.options.get(name)
            require(own == wanted[name], f"{path}: this was run with another {flag} ({own}); name another --results")
        return kept

    @staticmethod
    def read(path: Path) -> RawResults:
        head, *lines = read_lines(path)
        rows = {line.pop("arm"): Row(**line) for line in lines}
        return RawResults(head["instances"], head["shifts"], rows, head["options"])

    def write(self, path: Path) -> None:
        head = {
            "format_version": FORMAT_VERSION,
            "instances": self.instances,
            "shifts": self.shifts,
            "options": self.options,
        }
        lines = [head, *({"arm": arm, **asdict(row)} for arm, row in self.rows.items())]
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))

    def values(self, arm: str, measure: Measure) -> np.ndarray:
        """[instances, seeds]"""
        return np.reshape(self.rows[arm].values[measure], (self.instances, -1))

    def mean(self, arm: str, measure: Measure) -> float:
        return shifted_geometric_mean(self.values(arm, measure), self.shifts[measure])

    def speedup(self, baseline: str, arm: str, measure: Measure) -> Speedup:
        return speedup(self.values(baseline, measure), self.values(arm, measure), self.shifts[measure])


def steps_of(policy: Policy) -> str:
    """How far a network was trained: the step whose weights it has, of all the steps taken."""
    training = policy.training
    return f"{training['chosen_step']} of {training['steps']}" if "steps" in training else "none" * bool(training)


def _curve(run: Path) -> list[tuple[int, float]]:
    lines = [line for line in read_lines(run / "metrics.jsonl") if line["event"] == "validation"]
    baseline = next(line["baseline"] for line in lines if "baseline" in line)
    return [(line["solves"], _short(math.exp(line["score"] - baseline))) for line in lines if line["score"] is not None]


def _short(value: float) -> float:
    return float(f"{value:.4g}")

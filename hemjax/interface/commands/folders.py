"""The commands that work on a folder of instances."""

import json
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

import hemjax
from hemjax.interface.commands import options_without
from hemjax.measuring.options import CodeOption, EvaluateOptions
from hemjax.training.config import TrainOptions


@dataclass(frozen=True, kw_only=True)
class _TrainTarget:
    out: Path = Path("runs/default")
    """The run's folder. If a run is there, it resumes."""


@dataclass(frozen=True, kw_only=True)
class Train(TrainOptions, _TrainTarget):
    instances: Positional[Path]
    """A folder of .mps or .lp files, plain or .gz."""

    def run(self) -> int:
        hemjax.train(**vars(self))
        return 0


@dataclass(frozen=True, kw_only=True)
class Repeat(CodeOption):
    folder: Positional[Path]
    """The earlier run."""
    out: Path
    """The new run's folder."""
    workers: int | None = None
    """Solver processes. Default: the cores available."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""

    def run(self) -> int:
        from hemjax.training.train import saved_options

        instances, options = saved_options(self.folder)
        hemjax.train(instances, **options | options_without(self, "folder"))
        return 0


@dataclass(frozen=True, kw_only=True)
class Sweep:
    file: Positional[Path]
    """A TOML file with the instances, the search and the options to vary."""
    out: Path = Path("runs/sweep")
    """The sweep's folder. If a sweep is there, it resumes."""
    workers: int | None = None
    """Solver processes. Default: the cores available."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""

    def run(self) -> int:
        hemjax.sweep(**vars(self))
        return 0


@dataclass(frozen=True, kw_only=True)
class Evaluate(EvaluateOptions):
    instances: Positional[Path]
    """A folder of .mps or .lp files, plain or .gz."""
    policy: str
    """A run folder, a policy file, or the name of a shipped policy."""
    out: Path | None = None
    """Where to store the results, and resume from. Default: `evaluation` inside a run folder, else nowhere."""
    json: bool = False
    """Print one JSON object in place of the table."""

    def run(self) -> int:
        options = options_without(self, "json")
        if self.out is None and Path(self.policy, "config.json").exists():
            options["out"] = Path(self.policy, "evaluation")
        evaluation = hemjax.evaluate(**options, quiet=self.json)
        if self.json:
            print(json.dumps(evaluation.as_json()))
        return 0

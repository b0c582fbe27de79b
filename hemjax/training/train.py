"""Training a policy on a folder of instances."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from hemjax.data.errors import require
from hemjax.data.extras import import_extra
from hemjax.data.storage import read_json
from hemjax.policy.file import POLICY_FILE, load
from hemjax.policy.policy import Policy
from hemjax.training.auto import train_auto
from hemjax.training.config import TrainConfig
from hemjax.training.folder import announce, open_run

_CURVES = ("reward", "score", "baseline", "gain", "loss", "entropy", "gradient_norm", "ratio")


def train(
    instances: str | os.PathLike,
    out: str | os.PathLike,
    *,
    listener: Callable[[dict[str, Any]], object] | None = None,
    **options: Any,
) -> Policy:
    """Train, or resume the run in `out`. `listener` gets each line of metrics, and may raise."""
    config = TrainConfig(**options)
    tensorboard = import_extra("tensorboardX", "tensorboard") if config.tensorboard else None
    with ExitStack() as stack:
        run = stack.enter_context(open_run(Path(instances), Path(out), config))
        saved = load(run.folder, parts=config.own_code()) if (run.folder / POLICY_FILE).exists() else None
        finished = saved if saved is not None and "verdict" in saved.training else None
        if finished is not None and finished.training["config"]["minutes"] >= config.minutes:
            return finished
        run.listeners += [listener] if listener else []
        if tensorboard is not None:
            writer = stack.enter_context(closing(tensorboard.SummaryWriter(str(run.folder / "tensorboard"))))
            run.listeners.append(lambda line: _log_scalars(writer, line))
        announce(run)
        policy = (
            train_auto(run, finished)
            if config.method == "auto"
            else config.part_types()[0].learner()(run).train_named()
        )
        for file in run.folder.glob("candidate-*.safetensors"):
            file.unlink()
        run.report("end", f"Saved the policy in {run.folder}.")
        return policy


def saved_options(folder: str | os.PathLike) -> tuple[str, dict[str, Any]]:
    """The instances and the options of the run in `folder`, with which `train` repeats it."""
    path = Path(folder, "config.json")
    require(path.exists(), f"{folder}: the folder holds no run")
    saved = read_json(path)
    former = saved.pop("own_parts", ())
    require(not former, f"{folder}: the run used your own {', '.join(former)}; repeat it from Python")
    saved.pop("own_code", None)
    return saved.pop("instances"), TrainConfig.options_in(saved)


def _log_scalars(writer: Any, line: dict[str, Any]) -> None:
    for name in _CURVES:
        if line.get(name) is not None:
            writer.add_scalar(f"{line['event']}/{name}", line[name], line["solves"])

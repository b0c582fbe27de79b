"""Training a policy on a folder of instances."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from hemjax.data.errors import require
from hemjax.data.extras import import_extra
from hemjax.data.storage import read_json
from hemjax.learning.run import Run
from hemjax.policy.file import POLICY_FILE, load
from hemjax.policy.policy import Policy
from hemjax.training.config import OwnParts, TrainConfig
from hemjax.training.folder import open_run

Listener = Callable[[dict[str, Any]], object]


def train(
    instances: str | os.PathLike,
    out: str | os.PathLike,
    *,
    features: Sequence[Callable] = (),
    listener: Listener | None = None,
    **options: Any,
) -> Policy:
    """Train, or resume the run in `out`. The options are the fields of `TrainConfig`.

    `reward` and `encoder` may also be your own code. `listener` gets each line of metrics, and may raise.
    """
    code = {name: options.pop(name) for name in ("reward", "encoder") if callable(options.get(name))}
    own, config = OwnParts(**code, features=tuple(features)), TrainConfig(**options)
    require(config.method != "auto" or not own.names(), "your own reward, encoder or features need a named method")
    for_cuts = own.encoder or own.features
    require(config.method != "reorder" or not for_cuts, "your own encoder and features are for cut selection")
    tensorboard = import_extra("tensorboardX", "tensorboard") if config.tensorboard else None
    with ExitStack() as stack:
        run = stack.enter_context(open_run(Path(instances), Path(out), config, own))
        if finished := _finished_policy(run):
            return finished
        run.listeners += [listener] if listener else []
        if tensorboard is not None:
            writer = stack.enter_context(closing(tensorboard.SummaryWriter(str(run.folder / "tensorboard"))))
            run.listeners.append(lambda line: _log_scalars(writer, line))
        policy = _method(run)(run)
        run.report("end", f"Saved the policy in {run.folder}.")
        return policy


def saved_options(folder: str | os.PathLike) -> tuple[str, dict[str, Any]]:
    """The instances and the options of the run in `folder`, with which `train` repeats it."""
    path = Path(folder, "config.json")
    require(path.exists(), f"{folder}: the folder holds no run")
    saved = read_json(path)
    own = saved.pop("own_parts", ())
    require(not own, f"{folder}: the run used your own {', '.join(own)}; repeat it from Python")
    return saved.pop("instances"), TrainConfig.options_in(saved)


def _method(run: Run) -> Callable[[Run], Policy]:
    """JAX loads only where a network is trained."""
    if run.config.method == "reorder":
        from hemjax.parts.order.learner import train_reorder as method
    elif run.config.method != "auto":
        from hemjax.parts.cuts.method import train_cuts as method
    elif run.runner.backend == "scip":
        from hemjax.training.auto import train_auto as method
    else:
        from hemjax.training.auto_lp import train_auto_lp as method
    return method


def _finished_policy(run: Run) -> Policy | None:
    """A run that has ended goes on only if it is given more minutes."""
    if not (run.folder / POLICY_FILE).exists():
        return None
    policy = load(run.folder, parts=[*filter(None, [run.own.encoder]), *run.own.features])
    ended = "verdict" in policy.training and policy.training["config"]["minutes"] >= run.config.minutes
    return policy if ended else None


def _log_scalars(writer: Any, line: dict[str, Any]) -> None:
    for name in ("reward", "score", "gain"):
        if line.get(name) is not None:
            writer.add_scalar(f"{line['event']}/{name}", line[name], line["solves"])

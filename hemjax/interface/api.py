"""The long jobs with their progress, tables and reports, as the commands and the Python functions offer them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hemjax.data.errors import require
from hemjax.data.storage import require_target
from hemjax.interface.adapters.models import Instances, as_folder
from hemjax.interface.messages import messages_shown
from hemjax.interface.tables import print_evaluation, print_training, show, variability_sheet
from hemjax.measuring import evaluation
from hemjax.policy.file import PolicySource, load
from hemjax.policy.policy import Policy
from hemjax.training import train as training

if TYPE_CHECKING:
    from hemjax.interface.reordering import Reordering
    from hemjax.measuring.variability import Variability

Place = str | os.PathLike


def train(instances: Instances, out: Place, *, quiet: bool = False, **options: Any) -> Policy:
    """Train a policy on a folder or on models, or resume the run in `out`. The options are `hemjax train`'s."""
    with messages_shown(quiet), as_folder(instances, out) as folder:
        policy = training.train(folder, out, **options)
    from hemjax.interface.report import REPORT_FILE, write_training_report

    write_training_report(Path(out), policy)
    if not quiet:
        print_training(policy)
        show(f"Report: {Path(out, REPORT_FILE)}")
    return policy


def evaluate(
    instances: Instances, policy: PolicySource, out: Place | None = None, *, quiet: bool = False, **options: Any
) -> evaluation.Evaluation:
    """Compare a policy with the stock solver, resuming from `out`. It takes the command's options."""
    run, loaded = (
        Path(policy) if isinstance(policy, str | os.PathLike) else None,
        load(policy, parts=options.get("code", ())),
    )
    require(
        out is None or not Path(out, "config.json").exists(), f"{out}: this is a run's folder; choose another --out"
    )
    with messages_shown(quiet), as_folder(instances, out) as folder:
        result = evaluation.evaluate(folder, loaded, out, **options)
    if not quiet:
        print_evaluation(result)
    if out is not None:
        from hemjax.interface.report import REPORT_FILE, write_evaluation_report

        write_evaluation_report(Path(out), folder, result, loaded, run if run and run.is_dir() else None)
        if not quiet:
            show(f"Report: {Path(out, REPORT_FILE)}")
    return result


def reorder(
    file: Place, out: Place, policy: PolicySource, *, relax: bool = False, plot: Place | None = None
) -> Reordering:
    """Write the model in the policy's order, the permutation beside it, and to `plot` the matrix before and after."""
    from hemjax.interface import reordering

    _require_picture(plot, file)
    done = reordering.reorder(file, out, policy, relax=relax)
    if plot is not None:
        from hemjax.interface import plots

        plots.save_figure(plots.matrices({"Before": done.before, "After": done.after}), Path(plot))
    return done


def variability(file: Place, *, plot: Place | None = None, quiet: bool = False, **options: Any) -> Variability:
    """How much a model's solve varies with its order and with the seed. The options are `hemjax variability`'s."""
    from hemjax.measuring.variability import variability as measure

    _require_picture(plot, file)
    found = measure(file, **options)
    if not quiet:
        show(f"{file}, {found.solver}", variability_sheet(found), found.verdict)
    if plot is not None:
        from hemjax.interface import plots

        panels = {
            name: {varied: found.values(varied, name) for varied in found.runs} for name in ("iterations", "seconds")
        }
        plots.save_figure(plots.strips(panels, f"{Path(file).name}, {found.solver}"), Path(plot))
    return found


def _require_picture(plot: Place | None, file: Place) -> None:
    if plot is not None:
        require(Path(plot).suffix.lower() in (".png", ".svg", ".pdf"), f"{plot}: a plot is a .png, .svg or .pdf file")
        require_target(Path(plot), Path(file))

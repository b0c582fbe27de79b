"""Results as tables for the terminal."""

from collections import defaultdict

from rich import box
from rich.console import Console
from rich.table import Table

from hemjax.data.statistics import Speedup
from hemjax.learning.evaluation import Evaluation
from hemjax.learning.policy import Policy
from hemjax.solvers.parameters import Settings

_MEASURES = {"time": "time", "integral": "primal-dual integral"}


def print_evaluation(evaluation: Evaluation) -> None:
    comparison, policy = evaluation.comparison, evaluation.rows["policy"]
    by_time = evaluation.measure == "time"
    headers = ["Solved", "Seconds"] if by_time else ["Solved", "Integral", "Gap"]
    table = _table(*headers, "Speed-up [95% interval]", "p", "Wrong")
    for row in evaluation.rows.values():
        figures = [f"{row.seconds:.3f}"] if by_time else [f"{row.integral:.4g}", f"{row.gap:.2%}"]
        gain = ["", ""] if row.name == "stock" else _gain(row.speedup)
        table.add_row(row.name, f"{row.solved}/{row.runs}", *figures, *gain, str(row.wrong))
    _print(
        f"{len(comparison.instances)} {'held-out' if evaluation.held_out else 'training (not held-out)'} instance(s), "
        f"fresh seeds, {comparison.time_limit:g} s limit; shifted geometric means of {_MEASURES[evaluation.measure]}",
        table,
        f"The policy's own work, {1000 * policy.policy_seconds:.1f} ms a solve, is counted; "
        f"{policy.setup_seconds:.1f} s of one-off import and compilation is not.",
        f"Its worst run took {policy.worst_slowdown:.2f}x stock's time (both shifted by 1 s). "
        f"The safety net stepped in {policy.fallbacks} time(s).",
        *evaluation.faults,
    )


def print_training(policy: Policy) -> None:
    training = policy.training
    lines: list[str | Table] = []
    for number, kind in enumerate(policy.kinds if "parts" in training and not policy.is_stock else (), 1):
        title = f"Settings of kind {number}:" if len(policy.kinds) > 1 else "Settings:"
        lines += [title, *_describe(kind.settings), ""]
    if parts := training.get("parts"):
        table = _table("Solved", "Mean", "Over the last kept [95%]", "p", "Kept")
        for part in parts:
            gain = _gain(Speedup(**part["speedup"])) if part["speedup"] else ["", ""]
            kept = "" if part["name"] == "stock" else "yes" if part["kept"] else "no"
            table.add_row(part["name"], f"{part['solved']}/{part['runs']}", f"{part['mean']:.3f}", *gain, kept)
        lines += [f"What each part bought in {_MEASURES[training['measure']]}, on validation instances", table]
    lines += [*training.get("notes", ()), *training["faults"], training["verdict"]]
    cost = f"Training took {training['seconds'] / 60:.1f} minutes on {training['workers']} worker(s)"
    payback = f", and pays back after {training['payback']:,} solves" if training.get("payback") else ""
    _print(*lines, f"{cost} for {training['solves']:,} solves{payback}.")


def _describe(settings: Settings) -> list[str]:
    """A line for each area of SCIP, with the plug-ins that are switched off in one list."""
    off, changed = defaultdict(list), defaultdict(list)
    for name, value in sorted(settings.items()):
        area, rest = name.split("/", 1)
        if rest.endswith("/freq") and value == -1:
            off[area].append(rest.removesuffix("/freq"))
        else:
            changed[area].append(f"{rest}={value}")
    for area, names in off.items():
        changed[area].append(f"off: {' '.join(names)}")
    return [f"  {area:14}{', '.join(changed[area])}" for area in sorted(changed)] or ["  stock"]


def _gain(speedup: Speedup) -> list[str]:
    return [str(speedup), f"{speedup.p_value:.2g}"]


def _table(*headers: str) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers:
        table.add_column(header, justify="right", no_wrap=True)
    return table


def _print(*items: str | Table) -> None:
    console = Console(markup=False, emoji=False, highlight=False)  # A file's name stays text.
    if not console.is_terminal:
        console.width = 120
    for item in items:
        console.print(item, soft_wrap=isinstance(item, str))

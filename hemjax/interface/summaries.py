"""What there is to say about a training run or an evaluation, for the terminal and the report alike."""

from collections import defaultdict
from typing import Any

from hemjax.interface.sheets import Cell, Sheet
from hemjax.measuring.evaluation import Evaluation
from hemjax.measuring.gate import FEWEST_TO_VALIDATE
from hemjax.measuring.statistics import Speedup
from hemjax.policy.policy import Policy
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.solver import MEASURE_NAMES, Measure


def evaluation_verdict(evaluation: Evaluation) -> str:
    own, stock = evaluation.rows["policy"], evaluation.rows[evaluation.rival]
    if own.wrong:
        return f"The policy gave {own.wrong} wrong answer(s); do not use it."
    if evaluation.comparison.verdict_measure() != "primal_integral":
        return _judgement(evaluation, evaluation.measure)
    primal = _judgement(evaluation, "primal_integral")
    gaps = f"The mean final gap is {own.gap:.2%}, and stock's {stock.gap:.2%}."
    return f"{primal} In primal-dual integral the ratio is {evaluation.over_rival()}. {gaps}"


def _judgement(evaluation: Evaluation, measure: Measure) -> str:
    stock, gain = evaluation.rival_name, evaluation.over_rival(measure)
    figure = f"{gain} in {MEASURE_NAMES[measure]}, p = {gain.p_value:.2g}"
    if len(evaluation.comparison.instances) < FEWEST_TO_VALIDATE:
        return (
            f"{len(evaluation.comparison.instances)} instance(s) are too few for a verdict against {stock}: {figure}."
        )
    if gain.low <= 1 <= gain.high or gain.p_value >= 0.05:
        return f"These runs do not tell the policy from {stock}: {figure}."
    return f"The policy is {'faster' if gain.ratio > 1 else 'slower'} than {stock}: {figure}."


def evaluation_conditions(evaluation: Evaluation) -> str:
    comparison = evaluation.comparison
    seen = "held-out" if evaluation.held_out else "training (not held-out)"
    terms = f", a gap of {100 * evaluation.gap:g}%" * bool(evaluation.gap)
    terms += f", {evaluation.threads} threads in wall time" * (evaluation.threads > 1)
    means = "plain" if comparison.is_plain(evaluation.measure) else "shifted"
    return (
        f"{len(comparison.instances)} {seen} instance(s), {evaluation.solver}, fresh seeds, "
        f"{comparison.time_limit:g} s limit{terms}; {means} geometric means of {MEASURE_NAMES[evaluation.measure]}"
    )


def evaluation_sheet(evaluation: Evaluation) -> Sheet:
    by_time, lps = evaluation.measure == "time", evaluation.comparison.are_lps
    rows = []
    for row in evaluation.rows.values():
        figures: list[Cell] = [row.seconds] if by_time else [row.integral, f"{row.gap:.2%}"]
        gains = [_gain(None if row.name == "stock" else gain) for gain in (row.speedup, row.fewer_iterations)]
        if row.measure != evaluation.measure:
            gains[0][0] = f"{gains[0][0]} in {row.measure}"
        iterations = [round(row.iterations), *gains[1]] if lps else []
        rows.append(
            [row.name, f"{row.solved}/{row.runs}", *figures, *gains[0], *iterations, *row.measures.values(), row.wrong]
        )
    means = ["Seconds"] if by_time else ["Integral", "Gap"]
    further = [*["Iterations", "Fewer by", "p"] * lps, *evaluation.rows["policy"].measures]
    return Sheet(["", "Solved", *means, "Speed-up [95%]", "p", *further, "Wrong"], rows)


def anytime_sheet(evaluation: Evaluation) -> Sheet | None:
    """What the solves had to show along the way. There is no table if all were solved."""
    rows = [row for row in evaluation.rows.values() if row.anytime]
    if all(row.solved == row.runs for row in rows):
        return None
    lines: list[list[Cell]] = []
    for row in rows:
        figures = [[one.mean, *_gain(None if row.name == "stock" else one.speedup)] for one in row.anytime.values()]
        lines.append([row.name, *figures[0], f"{row.primal_gap:.2%}", *figures[1]])
    primal, timed = ["Primal integral", "Smaller by [95%]", "p"], ["Seconds to a 1% gap", "Speed-up [95%]", "p"]
    return Sheet(["", *primal, "Primal gap", *timed], lines)


def evaluation_notes(evaluation: Evaluation) -> list[str]:
    policy = evaluation.rows["policy"]
    return [
        f"The policy's own work, {1000 * policy.policy_seconds:.1f} ms a solve, is counted; "
        f"{policy.setup_seconds:.1f} s of one-off import and compilation is not.",
        f"Its worst run took {policy.worst_slowdown:.2f}x stock's time (both shifted by 1 s). "
        f"The safety net stepped in {policy.fallbacks} time(s).",
        *(
            _over(evaluation, arm)
            for arm in evaluation.rows
            if arm.startswith(("random", "best fixed", "settings", "without", "LP-guided"))
        ),
        *evaluation.faults,
    ]


def _over(evaluation: Evaluation, arm: str) -> str:
    measure = "iterations" if evaluation.comparison.are_lps and "order" in arm else evaluation.rows[arm].measure
    measures: list[Measure] = [measure, "primal_integral"] if measure == "integral" else [measure]
    gains = {one: evaluation.comparison.speedup(arm, "policy", one) for one in measures}
    figures = (f"in {MEASURE_NAMES[one]}: {gain}, p = {gain.p_value:.2g}" for one, gain in gains.items())
    return f"The policy over {arm}, {'; '.join(figures)}."


def runs_sheet(evaluation: Evaluation) -> Sheet:
    comparison = evaluation.comparison
    keys = (
        "status",
        "objective",
        "bound",
        "seconds",
        "policy_seconds",
        "nodes",
        "iterations",
        "integral",
        "fallback",
        "fault",
    )
    rows: list[list[Cell]] = [
        [instance.name, arm, draw, *(getattr(result, key) for key in keys)]
        for arm, results in comparison.results.items()
        for instance, seeds in zip(comparison.instances, results, strict=True)
        for draw, result in enumerate(seeds)
    ]
    return Sheet(["instance", "arm", "draw", *keys], rows)


def gate_records(training: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Under its title, the record of each gate that judged parts: the folder's, and the targets'."""
    records = {"validation instances": training, "the targets": training.get("target", {})}
    return {
        f"What each part bought in {MEASURE_NAMES[record['measure']]}, on {place}": record
        for place, record in records.items()
        if record.get("parts")
    }


def training_verdict(training: dict[str, Any]) -> str:
    if "target" not in training:
        return training["verdict"]
    return f"{training['verdict']} For the targets: {training['target']['verdict']}".strip()


def parts_sheet(training: dict[str, Any]) -> Sheet:
    def gain(part: dict[str, Any]) -> list[Cell]:
        figure, p_value = _gain(part["speedup"] and Speedup(**part["speedup"]))
        measure = part.get("measure", training["measure"])
        return [figure if measure == training["measure"] else f"{figure} in {MEASURE_NAMES[measure]}", p_value]

    rows: list[list[Any]] = [
        [
            part["name"],
            f"{part['solved']}/{part['runs']}",
            part["mean"],
            *gain(part),
            "" if part["name"] == "stock" else "yes" if part["kept"] else "no",
        ]
        for part in training["parts"]
    ]
    return Sheet(["", "Solved", "Mean with it", "Over the policy without it [95%]", "p", "Kept"], rows)


def training_notes(training: dict[str, Any]) -> list[str]:
    cost = f"Training took {training['seconds'] / 60:.1f} minutes on {training['workers']} worker(s)"
    payback = f", and pays back after {training['payback']:,} solves" if training.get("payback") else ""
    on_targets = [f"For the targets: {note}" for note in training.get("target", {}).get("notes", ())]
    return [
        *training.get("notes", ()),
        *on_targets,
        *training["faults"],
        f"{cost} for {training['solves']:,} solves{payback}.",
    ]


def settings_by_kind(policy: Policy) -> dict[str, dict[str, str]]:
    """Under a title for each kind, a line for each area of the solver."""
    by_kind = policy.parts["settings"].by_kind if "settings" in policy.parts else ()
    return {
        f"Settings of kind {number}" if by_kind[1:] else "Settings": _by_area(own)
        for number, own in enumerate(by_kind, 1)
        if own
    }


def _by_area(settings: Parameters) -> dict[str, str]:
    """The plug-ins that are switched off stand in one list."""
    off, changed = defaultdict(list), defaultdict(list)
    for name, value in sorted(settings.items()):
        area, rest = name.split("/", 1) if "/" in name else ("options", name)
        if rest.endswith("/freq") and value == -1:
            off[area].append(rest.removesuffix("/freq"))
        else:
            changed[area].append(f"{rest}={value}")
    for area, names in off.items():
        changed[area].append(f"off: {' '.join(names)}")
    return {area: ", ".join(changed[area]) for area in sorted(changed)}


def _gain(speedup: Speedup | None) -> list[Cell]:
    return [str(speedup), f"{speedup.p_value:.2g}"] if speedup else ["", ""]

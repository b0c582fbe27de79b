"""One self-contained HTML page for a training run or an evaluation, with its tables as CSV and LaTeX."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from hemjax.data.result import Result
from hemjax.data.storage import read_lines, write_atomically
from hemjax.interface import plots, summaries
from hemjax.interface.sheets import Sheet
from hemjax.measuring.comparison import Comparison
from hemjax.measuring.evaluation import Evaluation
from hemjax.measuring.trials import PERCENT, measured
from hemjax.policy.policy import Policy
from hemjax.solvers.solver import Backend, Measure

REPORT_FILE = "report.html"
_TINY = 1e-5
_Table = tuple[str, Sheet | None, list[str]]  # title, table and notes


def write_training_report(folder: Path, policy: Policy) -> None:
    training, figures = policy.training, {}
    if records := list(summaries.gate_records(training).values()):
        record, limit = records[-1], records[-1].get("time_limit", training["config"]["time_limit"])
        summaries.parts_sheet(record).write(folder / "table")
        figures = _comparison_figures(
            _validation_results(folder, record, limit, policy.backend), record["measure"], limit
        )
    _write_page(folder, f"Training in {folder}", summaries.training_verdict(training), policy, [], figures, run=folder)


def write_evaluation_report(
    folder: Path, instances: Path, evaluation: Evaluation, policy: Policy, run: Path | None
) -> None:
    """`run` is the policy's run folder, if it has one."""
    comparison, measure, sheet = evaluation.comparison, evaluation.measure, summaries.evaluation_sheet(evaluation)
    sheet.write(folder / "table")
    write_atomically(folder / "runs.csv", summaries.runs_sheet(evaluation).as_csv())
    results = {arm: comparison.flat(arm) for arm in comparison.results if comparison.reports(arm, measure)}
    means = [_scaled(comparison.values(arm, measure), measure).mean(axis=1).tolist() for arm in results]
    names = [instance.name for instance in comparison.instances]
    title, notes = summaries.evaluation_conditions(evaluation), summaries.evaluation_notes(evaluation)
    tables: list[_Table] = [(title, sheet, notes)]
    if anytime := summaries.anytime_sheet(evaluation):
        tables.append(("Solutions and gaps along the way", anytime, []))
    _write_page(
        folder,
        f"Evaluation on {instances}",
        summaries.evaluation_verdict(evaluation),
        policy,
        tables,
        _comparison_figures(results, measure, comparison.time_limit) | _gap_figures(comparison),
        run=run,
        instances=Sheet(["Instance", *results], list(zip(names, *means, strict=True))),
    )


def _write_page(
    folder: Path,
    title: str,
    verdict: str,
    policy: Policy,
    tables: list[_Table],
    figures: dict[str, Figure],
    *,
    run: Path | None,
    instances: Sheet | None = None,
) -> None:
    training = policy.training
    gates = summaries.gate_records(training)
    tables = [*tables, *((title, summaries.parts_sheet(record), []) for title, record in gates.items())]
    if "seconds" in training:
        tables = [*tables, ("Training", None, summaries.training_notes(training))]
    if run is not None and (curves := plots.learning_curves(list(read_lines(run / "metrics.jsonl")))):
        figures = {**figures, "Learning curves": curves}
    template = jinja2.Template(Path(__file__).with_name("report.html").read_text(), autoescape=True)
    images = {name: base64.b64encode(plots.render(figure, "svg")).decode() for name, figure in figures.items()}
    settings = summaries.settings_by_kind(policy)
    page = template.render(
        title=title, verdict=verdict, tables=tables, images=images, settings=settings, instances=instances
    )
    write_atomically(folder / REPORT_FILE, page)


def _comparison_figures(results: dict[str, list[Result]], measure: Measure, limit: float) -> dict[str, Figure]:
    if not results.get("policy"):
        return {}
    values = {
        name: _scaled(np.array([measured(one, measure, limit) for one in own]), measure)
        for name, own in results.items()
    }
    counted = {
        name: np.where([one.solved or measure != "time" for one in own], values[name], np.inf)
        for name, own in results.items()
    }
    unit = "seconds" if measure == "time" else "primal-dual integral"
    return {
        "Each solve against stock": plots.scatter(values["stock"], values["policy"], unit),
        "Performance profile": plots.performance_profile(counted),
    }


def _gap_figures(comparison: Comparison) -> dict[str, Figure]:
    arms = [arm for arm in comparison.results if comparison.reports(arm, "primal_integral")]
    longest = max((one.seconds for arm in arms for one in comparison.flat(arm)), default=0)
    if not longest:
        return {}
    seconds = np.geomspace(longest / 500, longest, 200)
    panels = {
        title: {arm: comparison.mean_gaps(arm, seconds, primal=primal) for arm in arms}
        for title, primal in (("To the best solution of any solve", True), ("To the solve's own bound", False))
    }
    return {"The gap over time": plots.gaps_over_time(seconds, panels)}


def _scaled(values: np.ndarray, measure: Measure) -> np.ndarray:
    return np.maximum(values * (PERCENT if measure == "integral" else 1), _TINY)


def _validation_results(
    folder: Path, training: dict[str, Any], limit: float, backend: Backend | None
) -> dict[str, list[Result]]:
    """The gate's solves of stock and of the policy that it validated, on the instances and seeds that both ran."""
    by_arm: dict[str, dict[tuple, Result]] = {"stock": {}, "policy": {}}
    last_kept = [part["name"] for part in training["parts"] if part["kept"]][-1]  # Formats 1 to 3 named arms by part.
    for line in read_lines(folder / "validation.jsonl"):
        digest, solver, fingerprint, seed, time_limit, *_ = line["key"].split()
        is_policy = fingerprint == training["validated"] if "validated" in training else line["arm"] == last_kept
        if solver == backend and (line["arm"] == "stock" or is_policy):
            by_arm["stock" if line["arm"] == "stock" else "policy"][digest, seed, time_limit] = Result.from_json(
                line["result"]
            )
    shared = [key for key in by_arm["stock"] if key in by_arm["policy"] and float(key[2]) <= limit]
    return {arm: [own[key] for key in shared] for arm, own in by_arm.items()}

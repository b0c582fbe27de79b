"""The memory level of `--method auto`: whether to carry solutions and pseudocosts over from solve to solve."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from hemjax.execution.budget import Budget, OutOfTime
from hemjax.execution.runner import Ticket
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.memory.part import Memory, Use
from hemjax.parts.memory.store import Notebook
from hemjax.parts.settings.opening import Opening

NOTEBOOK_FILE = "notebook.safetensors"
FEWEST_INSTANCES = 3
USES = {
    "solutions and pseudocosts": Use(True, 0.25, True),
    "pseudocosts": Use(pseudocosts=True),
    "solutions": Use(True, 0.25),
    "starts and pseudocosts": Use(True, 0.0, True),
}
_STUDY_SHARE = 0.45
_HEATS, _FEWEST_HEATS = 16, 3


def open_notebook(run: Run) -> None:
    """From here on, each solve of a training instance leaves its lesson."""
    digests = [instance.digest for instance in run.split.training]
    run.runner.notebook = Notebook(run.folder / NOTEBOOK_FILE, digests) if len(digests) >= FEWEST_INSTANCES else None


def with_memory(run: Run, opening: Opening, budget: Budget) -> tuple[Opening, str]:
    """The opening with a memory in its trials, if one leads on training instances, and a sentence on that."""
    notebook = run.runner.notebook

    def decide() -> dict:
        if notebook is None or not _study(opening, notebook, budget.share(_STUDY_SHARE)):
            return {"use": None, "note": "The instances were not seen to share variables, so nothing is carried over."}
        decided = _race_uses(opening, notebook, budget)
        if decided["use"]:
            notebook.save()
        run.report("memory", decided["note"], use=decided["use"])
        return decided

    decided = run.stage("memory level", decide)
    if notebook is None or decided["use"] is None:
        run.runner.notebook = None
        return opening, decided["note"]
    trials = opening.trials.but(memory=notebook.memory(USES[decided["use"]]), typical=decided["typical"])
    return replace(opening, trials=trials), decided["note"]


def final_memory(run: Run, trials: Trials) -> Memory | None:
    """With all that the search has learned. It is saved once, so that a resumed gate judges the same policy."""
    notebook, run.runner.notebook = run.runner.notebook, None
    if notebook is None or trials.memory is None:
        return None
    run.stage(f"memory of {run.config.minutes:g} minutes", lambda: notebook.save() or {})  # type: ignore[func-returns-value]
    return Notebook(run.folder / NOTEBOOK_FILE, ()).memory(trials.memory.use)


def _study(opening: Opening, notebook: Notebook, budget: Budget) -> bool:
    """Solve the instances that have left no lesson yet, each helped by those before it."""
    if not len(notebook) or notebook.is_unrelated():
        return False
    trials = opening.trials.but(memory=notebook.memory(next(iter(USES.values()))))
    waiting = (one for one in trials.instances if one.digest not in notebook and notebook.wants(one.digest))
    tickets: list[Ticket] = []

    def submit_next() -> None:
        if (instance := next(waiting, None)) is not None:
            tickets.append(trials.submit(instance, trials.policy(opening.start), trials.fresh_seed(instance), None))

    for _ in range(trials.runner.pool.workers):
        submit_next()
    with suppress(OutOfTime):
        for _ in trials.runner.as_completed(tickets, budget):
            submit_next()
    return len(notebook) >= FEWEST_INSTANCES and not notebook.is_unrelated()


def _race_uses(opening: Opening, notebook: Notebook, budget: Budget) -> dict:
    trials, plain = opening.trials, opening.trials.policy(opening.start)
    affordable = budget.left * trials.runner.pool.workers / (_FEWEST_HEATS * trials.seconds_per_run)
    names = list(USES)[: max(1, int(affordable) - 1)]
    entrants = {name: replace(plain, memory=notebook.memory(USES[name])) for name in names} | {"": plain}
    standings = race(trials, entrants, budget, heats=_HEATS)
    winner = standings.ranking()[0]
    lag, error = standings.dropped.get("") or standings.lag("", winner)
    if not winner or lag < error:
        return {"use": None, "note": "Carrying solutions or pseudocosts over did not lead on training instances."}
    typical = max(trials.value_at(float(np.mean(standings.costs[winner]))), trials.typical / 100)
    return {"use": winner, "typical": typical, "note": f"Carrying over {winner} led on training instances."}

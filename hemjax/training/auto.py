"""`--method auto` for SCIP: settings, a choice among them, a memory and cuts, each kept only if it passes the gate."""

from dataclasses import asdict, replace

from hemjax.data.likeness import find_kinds
from hemjax.execution.budget import Budget
from hemjax.execution.instances import interleaved
from hemjax.learning.run import Run
from hemjax.measuring.comparison import Arm
from hemjax.measuring.gate import Gate
from hemjax.parts.memory.learner import final_memory, open_notebook, with_memory
from hemjax.parts.settings.assembly import policy_by_kind, shared_policy
from hemjax.parts.settings.opening import Opening, open_search, with_best_start
from hemjax.parts.settings.search import Tuned, Tuner
from hemjax.policy.policy import Network, Policy
from hemjax.solvers.scip.knobs import separates
from hemjax.training.long_runs import confirm_long_runs, long_run_seconds
from hemjax.training.verdict import conclude

MOST_KINDS, SMALLEST_KIND = 4, 3
# Shares of the time that is left when each stage begins.
_BASELINE, _PILOT, _DIAGNOSIS, _FIRST_EXPLORATION, _CUTS, _FINAL = 0.12, 0.15, 0.07, 0.55, 0.25, 0.3
# Runs that time out are too few to explore with, so the earlier stages get more.
_MEMORY, _PORTFOLIO = {"time": 0.15, "integral": 0.3}, {"time": 0.2, "integral": 0.85}
_LEAST_CUTS_SECONDS = 20  # Compiling alone takes half of this.


def train_auto(run: Run) -> Policy:
    gate = Gate(run, run.budget.share(_BASELINE))
    openings = _open_searches(run, run.budget.share(_PILOT))
    measure = "integral" if any(opening.trials.measure == "integral" for opening in openings) else "time"
    notes = []
    if len(openings) == 1:
        openings[0], note = with_memory(run, openings[0], _before_gate(run, gate, openings).share(_MEMORY[measure]))
        notes.append(note)
    parts = _before_gate(run, gate, openings).share(_PORTFOLIO[measure]).split(len(openings))
    openings = [with_best_start(run, opening, part) for opening, part in zip(openings, parts, strict=True)]
    search = _before_gate(run, gate, openings)
    parts = search.share(_DIAGNOSIS).split(len(openings))
    tuners = [Tuner(run, opening, part) for opening, part in zip(openings, parts, strict=True)]

    for tuner, part in zip(tuners, search.share(_FIRST_EXPLORATION).split(len(tuners)), strict=True):
        tuner.explore(part, share_of_runs=0.7 / len(tuners))
    network, note = _cuts_level(run, tuners, search.share(_CUTS))
    return _conclude(run, gate, _final_arms(run, tuners, network, search), tuners, [*notes, note])


def _open_searches(run: Run, budget: Budget) -> list[Opening]:
    training = run.split.training
    groups = find_kinds([one.traits for one in training], most=MOST_KINDS, smallest=SMALLEST_KIND)
    if len(groups) == 1:
        open_notebook(run)
        return [open_search(run, "the family", training, budget)]
    return [
        open_search(run, f"kind {number}", [training[index] for index in sorted(group)], part)
        for number, (group, part) in enumerate(zip(groups, budget.split(len(groups)), strict=True), 1)
    ]


def _final_arms(run: Run, tuners: list[Tuner], network: Network | None, budget: Budget) -> list[Arm]:
    """Each adds a part to the one before it."""
    plain = policy_by_kind(run, tuners, _finish(run, tuners, "settings", budget.share(0.5) if network else budget))
    arms = [Arm("settings", plain)]
    if len(tuners) > 1:
        arms = [Arm("settings", shared_policy(run, tuners, plain)), Arm("choice by kind", plain)]
    refined = network and policy_by_kind(run, tuners, _finish(run, tuners, "cuts", budget, network))
    if memory := final_memory(run, tuners[0].trials):
        arms.append(Arm("memory", replace(plain, memory=memory)))
    if refined:
        arms.append(Arm("cuts", replace(refined, network=network, memory=memory)))
    return arms


def _before_gate(run: Run, gate: Gate, openings: list[Opening]) -> Budget:
    trials, left = [opening.trials for opening in openings], run.budget.left
    arms = 3 if len(trials) > 1 else 2 if trials[0].memory else 1
    if any(one.measure == "integral" for one in trials):
        needed = 1.05 * arms * gate.stock_seconds + long_run_seconds(run)
        return run.budget.minus(min(needed, 0.45 * 60 * run.config.minutes))
    runs = gate.stock.values("stock").size / run.runner.pool.workers
    expected = min(runs * (2.5 * max(one.typical for one in trials) + 0.05), 1.2 * gate.stock_seconds)
    return run.budget.minus(min(arms * expected + 0.03 * left, 0.4 * left))


def _cuts_level(run: Run, tuners: list[Tuner], budget: Budget) -> tuple[Network | None, str]:
    """A network that looks worth refining the settings for, or why there is none."""
    decided = run.recall("cuts level")
    if decided is None and not any(separates(tuner.leader) for tuner in tuners):
        decided = {"note": "The best settings separate no cuts, so there are none to select."}
    if decided is None and budget.left < _LEAST_CUTS_SECONDS:
        decided = {"note": "The run was too short to train a cut selector."}
    if decided is not None and not decided.get("promising"):
        return None, decided["note"]
    from hemjax.parts.cuts.learner import race_cuts_level, train_cuts_level  # Only now is JAX needed.

    base = policy_by_kind(run, tuners, [Tuned(tuner.leader, []) for tuner in tuners])
    separating = [tuner.trials for tuner in tuners if separates(tuner.leader)] or [tuners[0].trials]
    trials = max(separating, key=lambda trials: trials.typical).but(
        instances=interleaved([one.instances for one in separating])
    )
    network = train_cuts_level(run, base, trials, Budget.of(0) if decided else budget)

    def decide() -> dict:
        promising, note = race_cuts_level(base, network, trials, budget)
        run.report("cuts", note, promising=promising)
        return {"promising": promising, "note": note}

    decided = run.stage("cuts level", decide)
    return network if decided["promising"] else None, decided["note"]


def _finish(run: Run, tuners: list[Tuner], part: str, budget: Budget, network: Network | None = None) -> list[Tuned]:
    def finish(tuner: Tuner, budget: Budget) -> dict:
        tuner.explore(budget.share(1 - _FINAL), network, share_of_runs=(1.3 if network else 1) / len(tuners))
        return asdict(tuner.final(budget, network))

    return [
        Tuned(**run.stage(f"{part} final {index} of {run.config.minutes:g} minutes", lambda: finish(tuner, share)))  # noqa: B023
        for index, (tuner, share) in enumerate(zip(tuners, budget.split(len(tuners)), strict=True))
    ]


def _conclude(run: Run, gate: Gate, arms: list[Arm], tuners: list[Tuner], notes: list[str]) -> Policy:
    unsolved = any(tuner.trials.measure == "integral" for tuner in tuners)
    verdict = gate.judge(arms, run.budget.minus(min(long_run_seconds(run), 0.5 * run.budget.left) if unsolved else 0))
    policy = verdict.policy
    if unsolved and not policy.is_stock:
        policy, note = confirm_long_runs(run, gate, policy)
        notes.append(note)
    return conclude(run, verdict, policy, notes)

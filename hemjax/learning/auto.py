"""`--method auto` for SCIP: settings, a choice among them, and cuts, each kept only if it passes the gate."""

from dataclasses import asdict, replace

import numpy as np

from hemjax.data.likeness import envelope_of, find_kinds
from hemjax.learning.budget import Budget
from hemjax.learning.comparison import Arm
from hemjax.learning.gate import Gate
from hemjax.learning.instances import Instance
from hemjax.learning.long_runs import LONG_RUN, confirm_long_runs
from hemjax.learning.policy import Kind, Network, Policy
from hemjax.learning.run import Run
from hemjax.learning.search.race import race
from hemjax.learning.search.space import separates, settings_of
from hemjax.learning.search.tuner import Tuned, Tuner
from hemjax.learning.verdict import conclude

MOST_KINDS, SMALLEST_KIND = 4, 3
# Shares of the time that is left when each stage begins.
_BASELINE, _OPENING, _FIRST_EXPLORATION, _CUTS, _FINAL = 0.12, 0.3, 0.55, 0.25, 0.3
_LEAST_CUTS_SECONDS = 20  # Compiling alone takes half of this.


def train_auto(run: Run) -> Policy:
    gate = Gate(run, run.budget.share(_BASELINE))
    training = run.split.training
    groups = find_kinds([one.traits for one in training], most=MOST_KINDS, smallest=SMALLEST_KIND)
    kinds = [[training[index] for index in sorted(group)] for group in groups]
    names = ["the family"] if len(kinds) == 1 else [f"kind {number + 1}" for number in range(len(kinds))]
    opening = run.budget.share(_OPENING)
    tuners = [
        Tuner(run, name, kind, part) for name, kind, part in zip(names, kinds, opening.split(len(kinds)), strict=True)
    ]

    search = run.budget.minus(_reserve(run, gate, tuners))
    for tuner, part in zip(tuners, search.share(_FIRST_EXPLORATION).split(len(tuners)), strict=True):
        tuner.explore(part, share_of_runs=0.7 / len(tuners))
    network, note = _cuts_level(run, tuners, search.share(_CUTS))
    plain = _finish(run, tuners, "settings", search.share(0.5) if network else search)

    arms = [Arm("settings", _policy(run, tuners, plain))]
    if len(tuners) > 1:
        arms = [Arm("settings", _shared_policy(run, tuners, plain)), Arm("choice by kind", arms[0].policy)]
    if network is not None:
        refined = _finish(run, tuners, "cuts", search, network)
        arms.append(Arm("cuts", _policy(run, tuners, refined).with_cuts(network=network)))
    return _conclude(run, gate, arms, tuners, [note])


def _reserve(run: Run, gate: Gate, tuners: list[Tuner]) -> float:
    """Seconds to hold back for the gate."""
    if any(tuner.trials.measure == "integral" for tuner in tuners):
        return min(1.2 * gate.stock_seconds + (2 * LONG_RUN + 1) * run.time_limit, 0.6 * run.budget.left)
    runs = gate.stock.values("stock").size / run.runner.pool.workers
    expected = min(runs * (2.5 * max(tuner.trials.typical for tuner in tuners) + 0.05), 1.2 * gate.stock_seconds)
    return min((1 if len(tuners) == 1 else 3) * expected + 0.03 * run.budget.left, 0.4 * run.budget.left)


def _cuts_level(run: Run, tuners: list[Tuner], budget: Budget) -> tuple[Network | None, str]:
    """A network that looks worth refining the settings for, or why there is none."""
    decided = run.recall("cuts level")
    if decided is None and not any(separates(tuner.leader) for tuner in tuners):
        decided = {"note": "The best settings separate no cuts, so there are none to select."}
    if decided is None and budget.left < _LEAST_CUTS_SECONDS:
        decided = {"note": "The run was too short to train a cut selector."}
    if decided is not None and not decided.get("promising"):
        return None, decided["note"]
    from hemjax.learning.cuts.level import race_cuts_level, train_cuts_level  # Only now is JAX needed.

    base = _policy(run, tuners, [Tuned(tuner.leader, []) for tuner in tuners])
    separating = [tuner.trials for tuner in tuners if separates(tuner.leader)] or [tuners[0].trials]
    trials = max(separating, key=lambda trials: trials.typical).but(
        instances=_interleaved([one.instances for one in separating])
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


def _policy(run: Run, tuners: list[Tuner], results: list[Tuned]) -> Policy:
    envelopes = [envelope_of([one.traits for one in tuner.trials.instances]) for tuner in tuners]
    members = [[one.traits for one in tuner.trials.instances] for tuner in tuners]
    for instance in run.split.validation:  # They are the user's too, so they widen their nearest kind.
        members[np.argmin([envelope.distance(instance.traits) for envelope in envelopes])].append(instance.traits)
    kinds = [
        Kind(settings_of(tuned.candidate), envelope_of(traits), *_patience(run, tuner, tuned))
        for tuner, tuned, traits in zip(tuners, results, members, strict=True)
    ]
    return Policy(tuple(kinds))


def _patience(run: Run, tuner: Tuner, tuned: Tuned) -> tuple[float, float]:
    """When a solve has to show progress, and when stock takes over regardless."""
    if tuner.trials.measure == "integral":
        patience = LONG_RUN * run.time_limit
    else:
        patience = max(1.0, 3 * float(np.quantile(tuned.values or [2 * tuner.trials.typical], 0.9)))
    return patience, 8 * patience


def _shared_policy(run: Run, tuners: list[Tuner], results: list[Tuned]) -> Policy:
    """The one kind's settings that serve all kinds best: what a choice among them has to beat."""
    chosen = _policy(run, tuners, results)
    trials = max((tuner.trials for tuner in tuners), key=lambda trials: trials.typical)
    trials = trials.but(instances=_interleaved([tuner.trials.instances for tuner in tuners]))
    entrants = {str(index): Policy.of(kind.settings) for index, kind in enumerate(chosen.kinds)}
    winner = run.stage(
        f"shared settings of {run.config.minutes:g} minutes",
        lambda: {"index": int(race(trials, entrants, run.budget.share(0.25), heats=24).ranking()[0])},
    )
    return Policy(tuple(replace(kind, settings=chosen.kinds[winner["index"]].settings) for kind in chosen.kinds))


def _conclude(run: Run, gate: Gate, arms: list[Arm], tuners: list[Tuner], notes: list[str]) -> Policy:
    unsolved = any(tuner.trials.measure == "integral" for tuner in tuners)
    long_run_seconds = min(2 * LONG_RUN * run.time_limit, 0.6 * run.budget.left) if unsolved else 0
    verdict = gate.judge(arms, run.budget.minus(long_run_seconds))
    policy = verdict.policy
    if unsolved and not policy.is_stock:
        policy, note = confirm_long_runs(run, gate, policy)
        notes.append(note)
    return conclude(run, verdict, policy, notes)


def _interleaved(groups: list[list[Instance]]) -> list[Instance]:
    return [group[index] for index in range(max(map(len, groups))) for group in groups if index < len(group)]

"""From the searches' results to a policy: a kind for each search, with its envelope and its safety net."""

from dataclasses import replace

import numpy as np

from hemjax.data.likeness import envelope_of
from hemjax.execution.instances import interleaved
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.parts.settings.search import Tuned, Tuner
from hemjax.policy.policy import Kind, Policy
from hemjax.solvers.scip.knobs import settings_of
from hemjax.training.long_runs import LONG_RUN


def policy_by_kind(run: Run, tuners: list[Tuner], results: list[Tuned]) -> Policy:
    members = [[one.traits for one in tuner.trials.instances] for tuner in tuners]
    envelopes = [envelope_of(traits) for traits in members]
    for instance in run.split.validation:  # They are the user's too, so they widen their nearest kind.
        members[np.argmin([envelope.distance(instance.traits) for envelope in envelopes])].append(instance.traits)
    kinds = []
    for tuner, tuned, traits in zip(tuners, results, members, strict=True):
        patience = _patience(run, tuner, tuned)
        kinds.append(Kind(settings_of(tuned.candidate), envelope_of(traits), patience, 8 * patience))
    return Policy(tuple(kinds))


def shared_policy(run: Run, tuners: list[Tuner], chosen: Policy) -> Policy:
    """The one kind's settings that serve all kinds best: what a choice among them has to beat."""
    trials = max((tuner.trials for tuner in tuners), key=lambda trials: trials.typical)
    trials = trials.but(instances=interleaved([tuner.trials.instances for tuner in tuners]))
    entrants = {str(index): Policy.of(kind.settings) for index, kind in enumerate(chosen.kinds)}
    winner = run.stage(
        f"shared settings of {run.config.minutes:g} minutes",
        lambda: {"index": int(race(trials, entrants, run.budget.share(0.25), heats=24).ranking()[0])},
    )
    return Policy(tuple(replace(kind, settings=chosen.kinds[winner["index"]].settings) for kind in chosen.kinds))


def _patience(run: Run, tuner: Tuner, tuned: Tuned) -> float:
    if tuner.trials.measure == "integral":
        return LONG_RUN * run.time_limit
    return max(1.0, 3 * float(np.quantile(tuned.values or [2 * tuner.trials.typical], 0.9)))

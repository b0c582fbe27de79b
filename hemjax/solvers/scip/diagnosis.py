"""Reading SCIP's statistics for the plug-ins that cost time and earn nothing, and those that never run."""

from collections import Counter
from dataclasses import dataclass, field

from hemjax.execution.budget import Budget
from hemjax.measuring.trials import Trials
from hemjax.solvers.scip.knobs import DIVING, KNOBS, NEIGHBOURHOOD, OFF, Candidate
from hemjax.solvers.scip.profile import Profile

SURVEYED_INSTANCES = 4
_NEGLIGIBLE = 0.002
_AREAS = ("heuristics", "separating", "propagating")
_PLUGINS = [name for name, knob in KNOBS.items() if OFF in knob.options and name.startswith(_AREAS)]
# These start deep in the tree or with an incumbent, so a few short runs cannot show that they cost nothing.
_IN_THE_TREE = [f"heuristics/{name}" for name in (*DIVING, *NEIGHBOURHOOD)]


@dataclass(frozen=True)
class Diagnosis:
    shares: dict[str, float] = field(default_factory=dict)  # each plug-in's time when on, over the leader's whole time
    earning: list[str] = field(default_factory=list)  # those that found a best solution, a cut or a reduction
    inert: list[str] = field(default_factory=list)  # those that cost nothing and did nothing
    areas: dict[str, float] = field(default_factory=dict)  # where the leader's own time goes

    def idle(self, candidate: Candidate) -> list[str]:
        """The plug-ins that are on, take time, and earned nothing."""
        useless = {name for name, share in self.shares.items() if share >= _NEGLIGIBLE} - {*self.earning}
        return sorted(name for name in useless if candidate.get(name) != OFF)


def diagnose(trials: Trials, leader: Candidate, budget: Budget) -> Diagnosis:
    """Profile the leader as it is, with all of stock's heuristics on, and with its other plug-ins on."""
    surveys = {
        "leader": leader,
        "heuristics": _switched_on(leader, "heuristics"),
        "others": _switched_on(leader, "separating", "propagating"),
    }
    affordable = budget.left * trials.runner.pool.workers / (10 * trials.seconds_per_run)
    instances = trials.instances[: int(min(max(affordable, 1), SURVEYED_INSTANCES))]
    tickets = {
        trials.submit(instance, trials.policy(candidate), seed, 1.5 * trials.typical, profile=True): survey
        for instance, seed in ((one, trials.fresh_seed(one)) for one in instances)
        for survey, candidate in surveys.items()
    }
    profiles: dict[str, list[Profile]] = {survey: [] for survey in surveys}
    for ticket, rollout in trials.runner.gather(list(tickets), budget).items():
        profiles[tickets[ticket]] += [rollout.profile] if rollout.profile else []
    if not all(profiles.values()):
        return Diagnosis()

    seconds = {survey: _mean([one.seconds for one in found]) for survey, found in profiles.items()}
    earned = {survey: _mean([one.earned for one in found]) for survey, found in profiles.items()}
    total = max(seconds["leader"]["total"], 1e-6)
    survey_of = {name: "heuristics" if name.startswith("heuristics") else "others" for name in _PLUGINS}
    shares = {name: max(seconds[survey][name], seconds["leader"][name]) / total for name, survey in survey_of.items()}
    earning = [name for name, survey in survey_of.items() if earned[survey][name] or earned["leader"][name]]
    inert = [name for name in _PLUGINS if shares[name] < _NEGLIGIBLE and name not in (*earning, *_IN_THE_TREE)]
    areas = {name: spent / total for name, spent in seconds["leader"].items() if "/" not in name and name != "total"}
    return Diagnosis(shares, earning, inert, areas)


def _switched_on(candidate: Candidate, *areas: str) -> Candidate:
    return {name: option for name, option in candidate.items() if option != OFF or not name.startswith(areas)}


def _mean(tables: list[dict]) -> Counter:
    total: Counter = Counter()
    for table in tables:
        total.update({name: value / len(tables) for name, value in table.items()})
    return total

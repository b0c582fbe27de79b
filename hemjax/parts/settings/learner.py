"""Learning the settings: a search for each kind of instance, and a new one whenever another part has joined."""

from collections.abc import Iterable
from dataclasses import replace

from hemjax.execution.budget import Budget
from hemjax.execution.instances import interleaved
from hemjax.learning.learner import Learner
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.parts.settings.part import Settings
from hemjax.parts.settings.pilot import fly_pilot
from hemjax.parts.settings.search import SO_FAR, Search, with_parameters
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy
from hemjax.policy.safety_net import Kind
from hemjax.solvers.knobs import Candidate, Parameters, Space
from hemjax.solvers.solver import solver_of

_PILOT_SHARE, _FINAL_SHARE, _CHOICE_SHARE = 0.45, 0.3, 0.15  # of the time left in a turn
# Ahead of the last pass. The rest is better spent once the other parts are in place, or known to be of no use.
_EARLY_SHARE, _EARLY_RUNS = 0.4, 0.5  # of the time left in a turn; of the exploration's runs
_SMALLER = "the settings for the smaller instances"
_FEWEST_RUNS = 32
_RIVALS_OF_SO_FAR = 2  # starting points that get another chance when a part has joined


class SettingsLearner(Learner):
    needs_race, learns_on_targets = False, True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        solver = solver_of(run.runner.backend)
        self._space = solver.lp_space if run.is_for_lps else solver.milp_space
        self._first_trials = run.trials
        self._searches: dict[tuple[str, ...], list[Search]] = {}  # by the other parts that are in place

    @property
    def share(self) -> float:  # type: ignore[override]
        """Where solves time out there are too few to tune with, and an LP solver has few options."""
        return 0.2 if self.run.trials.times_out or self.run.is_for_lps else 0.7

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        return self.adapt(base, budget).parts.get(Settings.name)

    def adapt(self, policy: Policy, budget: Budget) -> Policy:
        if self._is_short_of_runs(budget.share(_EARLY_SHARE)) or not (searches := self._open(policy, budget)):
            return policy
        for search, turn in zip(searches, budget.split(len(searches)), strict=True):
            search.explore(turn.share(_EARLY_SHARE), _EARLY_RUNS / len(searches))
        return with_parameters(policy, *(search.space.parameters(search.cautious) for search in searches))

    def finish(self, policy: Policy, budget: Budget) -> Policy:
        if self._is_short_of_runs(budget) or not (searches := self._open(policy, budget.share(0.6))):
            return policy
        winners, kinds = [], []
        turns = (budget.share(1 - _CHOICE_SHARE) if searches[1:] else budget).split(len(searches))
        for search, kind, turn in zip(searches, policy.kinds, turns, strict=True):
            search.explore(turn.share(1 - _FINAL_SHARE), 1 / len(searches))
            winner, values = search.final(turn)
            winners.append(winner)
            kinds.append(kind if kind.patience is None else kind.expecting(values or [2 * search.trials.typical]))
        by_kind = with_parameters(policy, *winners).but(kinds=tuple(kinds))
        if len(searches) == 1:
            return by_kind
        entrants = {"by kind": by_kind} | {str(n): with_parameters(by_kind, one) for n, one in enumerate(winners)}
        return entrants[race(self.run.trials, entrants, budget, heats=24).ranking()[0]]

    def _is_short_of_runs(self, budget: Budget) -> bool:
        """A few more runs that time out would only trade the first search's choice for a guess."""
        trials = self.run.trials
        return bool(self._searches) and trials.times_out and trials.affordable_runs(budget) < _FEWEST_RUNS

    def _open(self, policy: Policy, budget: Budget) -> list[Search]:
        others = [part for part in policy.parts.values() if part.name != Settings.name]
        names = tuple(part.name for part in others)
        if names not in self._searches and _beside(self._space, others, {}).knobs:
            turns = enumerate(budget.split(len(self.run.kinds)))
            self._searches[names] = [self._open_kind(kind, policy, others, turn) for kind, turn in turns]
        searches = self._searches.get(names, [])
        if searches:
            slowest = max((search.trials for search in searches), key=lambda one: (one.times_out, one.typical))
            self.run.trials = slowest.but(instances=interleaved([search.trials.instances for search in searches]))
        return searches

    def _open_kind(self, kind: int, policy: Policy, others: list[Part], budget: Budget) -> Search:
        run, base = self.run, policy.but(kinds=(Kind(),))
        name = run.labelled(f"kind {kind + 1}") if run.kinds[1:] else run.subject
        trials = self._first_trials.but(instances=run.kinds[kind])
        so_far = policy.settings_for(kind)
        space, starts = _beside(self._space, others, so_far), {**self._space.starts, "stock": {}}
        if run.smaller:
            starts = {_SMALLER: _candidate_of(space, run.smaller.policy.settings_for(0)), **starts}
        entrants = {label: with_parameters(base, space.parameters(start)) for label, start in starts.items()}
        ranking = run.ranked_starts.get(run.runner.backend)
        pilot = run.stage(f"{name} pilot", lambda: fly_pilot(trials, entrants, budget.share(_PILOT_SHARE), ranking))
        ranked = {label: starts[label] for label in pilot["ranking"] if label in starts}
        if others:
            name += f" with {' and '.join(part.name for part in others)}"
        if others or so_far:
            ranked = {SO_FAR: _candidate_of(space, so_far)} | dict(list(ranked.items())[:_RIVALS_OF_SO_FAR])
        earlier = next((searches[kind] for searches in reversed(self._searches.values())), None)
        return Search(run, name, space, _after_pilot(trials, pilot), base, ranked, budget, earlier)


def _beside(space: Space, others: list[Part], so_far: Parameters) -> Space:
    """With the other parts' own knobs. What they overrule stays as it is, for the solves in which they stand down."""

    def is_overruled(names: Iterable[str]) -> bool:
        return any(part.overrules(name) for part in others for name in names)

    knobs = {name: knob for name, knob in space.knobs.items() if not any(map(is_overruled, knob.options.values()))}
    knobs |= {name: knob for part in others for name, knob in part.knobs().items()}
    return replace(space, knobs=knobs, fixed={name: value for name, value in so_far.items() if is_overruled([name])})


def _after_pilot(trials: Trials, pilot: dict) -> Trials:
    """Instances that the pilot found quick, but not the quickest, go first."""
    rank = {digest: index for index, digest in enumerate(pilot["order"])}
    ordered = sorted(trials.instances, key=lambda one: abs(rank.get(one.digest, 99) - (len(rank) - 1) / 3))
    return trials.but(instances=ordered, **{key: pilot[key] for key in ("measure", "time_limit", "typical")})


def _candidate_of(space: Space, parameters: Parameters) -> Candidate:
    """For each knob, the largest option that the parameters hold."""
    options = (
        (len(own), name, label)
        for name, knob in space.knobs.items()
        for label, own in knob.options.items()
        if own.items() <= parameters.items()
    )
    return space.tidy({name: label for _, name, label in sorted(options)})


LEARNER = SettingsLearner

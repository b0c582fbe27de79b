"""The search for one kind of instance, with the policy's other parts in place. It knows the solver by its `Space`."""

from dataclasses import asdict

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.measuring.trials import CAP, Trials
from hemjax.parts.settings.effects import Effects
from hemjax.parts.settings.exploration import MAX_INSTANCES, Exploration
from hemjax.parts.settings.part import Settings
from hemjax.policy.policy import Policy
from hemjax.solvers.knobs import Candidate, Diagnosis, Parameters, Space

_RUNS_PER_MINUTE = 800  # Quick families reach this and end early, as more runs would teach little.
# Shares of the time left. Runs that time out are too few to explore with, so there the starting point counts for more.
_START_SHARE, _DIAGNOSIS_SHARE = {"time": 0.33, "integral": 0.85}, 0.12
_FEWEST_HEATS = 4
_CAUTION = 2.0  # standard errors
_REPORTS = 6
_SHORT_MAY_LAG = 0.02  # behind the best finalist, for one with fewer parameters
_LEAD_OVER_STOCK = 0.02  # that a starting point needs where runs time out
_MODEL_HEATS = 12  # In the final, what the exploration found counts for as much as this many heats.
SO_FAR = "the settings so far"
"""The name of a starting point that has been tuned already. Another has to beat it by a standard error."""


class Search:
    """Building one races the `starts`, likeliest first, and diagnoses the winner."""

    def __init__(
        self,
        run: Run,
        name: str,
        space: Space,
        trials: Trials,
        base: Policy,
        starts: dict[str, Candidate],
        budget: Budget,
        earlier: Search | None = None,
    ) -> None:
        self._run, self._name, self.space, self.trials, self.base = run, name, space, trials, base
        raced = run.stage(
            f"{name} portfolio", lambda: self._race_starts(starts, budget.share(_START_SHARE[trials.measure]))
        )
        self._start, self.trials = space.tidy(raced["candidate"]), trials.but(typical=raced["typical"])
        diagnosis = Diagnosis(**run.stage(f"{name} diagnosis", lambda: self._diagnose(budget.share(_DIAGNOSIS_SHARE))))
        instances = min(len(trials.instances), MAX_INSTANCES)
        self._effects: Effects = Effects(
            space, self._start, diagnosis, instances, earlier._effects if earlier else None
        )
        journal = run.folder / f"search-{name.replace(' ', '-')}.jsonl"
        self._exploration = Exploration(self.trials, self._effects, journal, run.config.seed)
        self._waypoints: list[Candidate] = []

    @property
    def leader(self) -> Candidate:
        return self._effects.leader

    @property
    def cautious(self) -> Candidate:
        """The starting point, with only the changes that are well proven."""
        return self._effects.supported(_CAUTION)

    def policy(self, candidate: Candidate) -> Policy:
        return with_parameters(self.base, self.space.parameters(candidate))

    def explore(self, budget: Budget, share_of_runs: float) -> None:
        until, interval = (
            int(share_of_runs * _RUNS_PER_MINUTE * self._run.planned_seconds / 60),
            max(budget.left / _REPORTS, 5),
        )
        next_report = Budget.of(interval)
        for _ in self._exploration.run(self.policy, budget, until=until):
            if not next_report.left:
                next_report = Budget.of(interval)
                self._report_exploration()
        self._effects.refit()
        self._report_exploration()

    def final(self, budget: Budget) -> tuple[Parameters, list[float]]:
        """Race the leader, its short and its cautious form, an earlier leader and the start, on fresh seeds.

        Gives the winner, and its measure in each heat.
        """
        effects = self._effects
        forms = {
            "the changes that matter": effects.shortened(),
            "all changes found": self.leader,
            "the surest changes": self.cautious,
        }
        forms |= {"the changes at half time": self._waypoints[len(self._waypoints) // 2]} if self._waypoints else {}
        finalists: dict[str, Candidate] = {}
        for name, candidate in (forms | {"the starting point": self._start}).items():
            finalists |= {} if candidate in finalists.values() else {name: candidate}
        trials = self.trials.from_the_end()
        standings = race(
            trials, {name: self.policy(one) for name, one in finalists.items()}, budget, heats=200, fewest=20
        )
        costs = {
            name: (sum(own) + _MODEL_HEATS * effects.doubted_cost(finalists[name])) / (len(own) + _MODEL_HEATS)
            for name, own in standings.costs.items()
        }
        close = [name for name in costs if costs[name] - min(costs.values()) <= _SHORT_MAY_LAG]
        winner = min(close, key=lambda name: len(self.space.parameters(finalists[name])))
        if winner in standings.wrong:
            self._run.report(
                "final", f"No settings for {self._name} gave right answers, so stock's stay.", winner="stock"
            )
            return {}, []
        outcome = f"{winner} did best on {standings.heats} instance(s)"
        if not standings.heats:
            outcome = "there was no time to compare the best few, so the search's own choice stays"
        self._run.report("final", f"Settings for {self._name}: {outcome}.", winner=winner)
        return self.space.parameters(finalists[winner]), [trials.value_at(cost) for cost in standings.costs[winner]]

    def _race_starts(self, starts: dict[str, Candidate], budget: Budget) -> dict:
        trials, by_time = self.trials, self.trials.measure == "time"
        # Where runs time out, the pilot's ranking says little, and more entrants count for more than more heats.
        affordable = trials.affordable_runs(budget) / (_FEWEST_HEATS * (CAP if by_time else 0.7))
        names, fallback = list(starts)[: max(2, int(affordable))], SO_FAR if SO_FAR in starts else "stock"
        if not by_time and fallback not in names:
            names[-1] = fallback
        entrants = {name: self.policy(starts[name]) for name in names}
        # An integral hangs on when the first solution turns up, so an entrant can win its first heats by luck.
        standings = race(
            trials, entrants, budget, heats=40, fewest=_FEWEST_HEATS, defender=None if by_time else next(iter(starts))
        )
        winner = standings.ranking()[0]
        if fallback in standings.costs.keys() - standings.wrong:
            lag, error = standings.lag(fallback, winner)
            # A start that ranks well by its bound may never find a solution, so on time-outs it has to show a lead.
            is_unproven = lag < error if fallback == SO_FAR else not by_time and lag < _LEAD_OVER_STOCK
            winner = fallback if is_unproven else winner
        typical = trials.value_at(float(np.mean(standings.costs[winner] or [0])))
        unit = "s" if by_time else "of primal-dual integral, as most runs time out"
        outcome = (
            f"is best, at about {typical:.3g} {unit}" if standings.heats else "is taken untested, for lack of time"
        )
        self._run.report(
            "portfolio", f"Starting point for {self._name}: '{winner}' {outcome}.", kind=self._name, winner=winner
        )
        return {
            "candidate": starts[winner],
            "typical": max(typical, trials.typical / 10),
            "starved": not standings.heats,
        }

    def _diagnose(self, budget: Budget) -> dict:
        surveys = {name: self.policy(candidate) for name, candidate in self.space.surveys(self._start).items()}
        profiles = self.trials.profiles(surveys, budget)
        if not all(profiles.values()):
            return {"starved": True}
        diagnosis = self.space.diagnose(profiles)
        if areas := sorted(diagnosis.areas.items(), key=lambda item: -item[1])[:3]:
            spending = ", ".join(f"{name} {share:.0%}" for name, share in areas)
            self._run.report("diagnosis", f"The solver's time goes to {spending}.", areas=diagnosis.areas)
        return asdict(diagnosis)

    def _report_exploration(self) -> None:
        if effects := self._effects:
            self._waypoints.append(self.leader)
            gain = float(np.exp(effects.predict(self._start, 0) - effects.predict(self.leader, 0)))
            message = f"Settings for {self._name}: after {len(effects)} solves, about {gain:.2f}x as fast as at first."
            self._run.report("search", message, kind=self._name, runs=len(effects), gain=gain)


def with_parameters(base: Policy, *by_kind: Parameters) -> Policy:
    """`base` with these settings in place of its own."""
    if any(by_kind):
        return base.with_part(Settings(by_kind))
    return base.without(Settings.name) if Settings.name in base.parts else base

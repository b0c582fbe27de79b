"""The search for one kind of instance, after its opening: diagnosis, exploration and final."""

from dataclasses import asdict, dataclass

import numpy as np

from hemjax.execution.budget import Budget
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.parts.settings.exploration import Exploration
from hemjax.parts.settings.opening import Opening
from hemjax.policy.policy import Network
from hemjax.solvers.scip.diagnosis import Diagnosis, diagnose
from hemjax.solvers.scip.knobs import Candidate, settings_of, tidy

RUNS_PER_MINUTE = 800  # Quick families reach this and end early, as more runs would teach little.
_CAUTION = 2.0  # standard errors
_REPORTS = 6
_SHORT_MAY_LAG = 0.02


@dataclass(frozen=True)
class Tuned:
    candidate: Candidate
    values: list[float]  # its measure in the final's heats


class Tuner:
    """Building one runs the diagnosis."""

    def __init__(self, run: Run, opening: Opening, budget: Budget) -> None:
        self._run, self._name, self._start, self.trials = run, opening.name, opening.start, opening.trials
        name = opening.name
        diagnosis = Diagnosis(**run.stage(f"{name} diagnosis", lambda: self._diagnose(budget)))
        journal = run.folder / f"search-{name.replace(' ', '-')}.jsonl"
        self._exploration = Exploration(self.trials, self._start, diagnosis, journal, run.config.seed)
        self._waypoints: list[Candidate] = []

    @property
    def leader(self) -> Candidate:
        return self._exploration.effects.leader

    def explore(self, budget: Budget, network: Network | None = None, share_of_runs: float = 1.0) -> None:
        effects, until = self._exploration.effects, int(share_of_runs * RUNS_PER_MINUTE * self._run.config.minutes)
        interval = max(budget.left / _REPORTS, 5)
        next_report = Budget.of(interval)
        for _ in self._exploration.run(self.trials.but(network=network), budget, until=until):
            if not next_report.left:
                next_report = Budget.of(interval)
                self._report_exploration()
        effects.refit()
        self._report_exploration()

    def final(self, budget: Budget, network: Network | None = None) -> Tuned:
        """Race the leader, its short and its cautious form, an earlier leader and the start, on fresh seeds."""
        effects = self._exploration.effects
        finalists = {"short": effects.shortened(), "leader": self.leader, "cautious": effects.supported(_CAUTION)}
        finalists |= {"earlier": self._waypoints[len(self._waypoints) // 2]} if self._waypoints else {}
        finalists |= {"start": tidy(self._start)}
        names = [
            name for index, name in enumerate(finalists) if finalists[name] not in list(finalists.values())[:index]
        ]
        # The exploration saw the first instances most, so the final starts from the other end.
        trials = self.trials.but(network=network, instances=self.trials.instances[::-1])
        standings = race(trials, {name: trials.policy(finalists[name]) for name in names}, budget, heats=200, fewest=20)
        fastest = standings.ranking()[0]
        close = [name for name in standings.costs if standings.lag(name, fastest)[0] <= _SHORT_MAY_LAG]
        winner = min(close, key=lambda name: len(settings_of(finalists[name])))
        if winner in standings.wrong:
            self._run.report("final", f"Every finalist for {self._name} lost or erred, so stock stays.", winner="stock")
            return Tuned({}, [])
        heats = len(standings.values[winner])
        self._run.report("final", f"Final for {self._name}: '{winner}' won after {heats} heats.", winner=winner)
        return Tuned(finalists[winner], standings.values[winner])

    def _report_exploration(self) -> None:
        effects = self._exploration.effects
        self._waypoints.append(self.leader)
        gain = float(np.exp(effects.predict(self._start, 0) - effects.predict(self.leader, 0)))
        message = f"Search for {self._name}: {len(effects)} runs; the leader looks {gain:.2f}x its starting point."
        self._run.report("search", message, kind=self._name, runs=len(effects), gain=gain)

    def _diagnose(self, budget: Budget) -> dict:
        diagnosis = diagnose(self.trials, self._start, budget)
        areas = sorted(diagnosis.areas.items(), key=lambda item: -item[1])[:3]
        if areas:
            spending = ", ".join(f"{name} {share:.0%}" for name, share in areas)
            idle = diagnosis.idle(self._start)
            message = f"Its time goes to {spending}; {len(idle)} plug-in(s) take time and earn nothing."
            self._run.report("diagnosis", message, areas=diagnosis.areas, idle=idle)
        return asdict(diagnosis)

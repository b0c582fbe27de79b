"""Learning the memory: every training solve leaves an entry, and a race decides what to make of the entries."""

from dataclasses import replace

from hemjax.execution.budget import Budget
from hemjax.execution.instances import Instance
from hemjax.learning.learner import Learner
from hemjax.learning.run import Run
from hemjax.measuring.race import race
from hemjax.parts.memory.part import Memory, MemoryUse
from hemjax.parts.memory.store import EntryProbe, MemoryStore
from hemjax.policy.job import Job, Rollout
from hemjax.policy.part import Part
from hemjax.policy.policy import Policy

STORE_FILE = "notebook.safetensors"
USES = {
    "solutions and pseudocosts": MemoryUse(True, 0.25, True),
    "pseudocosts": MemoryUse(pseudocosts=True),
    "solutions": MemoryUse(True, 0.25),
    "starts and pseudocosts": MemoryUse(True, 0.0, True),
}
_FEWEST_INSTANCES, _ENOUGH_TO_TELL = 3, 6
_FILLING_SHARE = 0.45
_HEATS, _FEWEST_HEATS = 16, 3


class MemoryLearner(Learner):
    share, needs_race = 0.45, False

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.store = MemoryStore(run.folder / STORE_FILE, [instance.digest for instance in run.split.training])
        self._is_recording = len(run.split.training) >= _FEWEST_INSTANCES and len(run.kinds) == 1
        run.runner.observers.append(self)

    def prepare_job(self, instance: Instance, job: Job) -> Job:
        """A training instance never sees its own entry."""
        if (memory := job.policy.parts.get(Memory.name)) and instance.digest in self.store:
            job = replace(job, policy=job.policy.with_part(self.store.memory(memory.use, without=instance.digest)))
        wanted = self._is_recording and self.store.wants(instance.digest) and not job.policy.needs_arrays
        return replace(job, probes=(*job.probes, EntryProbe())) if wanted else job

    def receive(self, instance: Instance, rollout: Rollout) -> None:
        entry, known = rollout.reports.get(EntryProbe.name), len(self.store)
        if entry is not None and rollout.result.fault is None:
            self.store.add(instance.digest, entry, rollout.result)
        if known < _ENOUGH_TO_TELL <= len(self.store) and self.store.is_unrelated():
            self._is_recording = False  # Reading entries would only slow the other learners' solves.

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        if self._is_recording and not self.store.is_unrelated():
            self._fill(base, budget.share(_FILLING_SHARE))
        obstacle = self._obstacle()
        use, note = (
            (None, f"Nothing is carried over between solves: {obstacle}.") if obstacle else self._race(base, budget)
        )
        self.run.note("memory", note, use=use)
        self._is_recording = use is not None
        if use is None:
            return None
        self.store.save()
        return self.store.memory(USES[use])

    def finish(self, policy: Policy, budget: Budget) -> Policy:
        """With all that the later solves have added."""
        if Memory.name not in policy.parts or self._obstacle():
            return policy
        self.store.save()
        return policy.with_part(self.store.memory(policy.parts[Memory.name].use))

    def _obstacle(self) -> str | None:
        if len(self.run.split.training) < _FEWEST_INSTANCES or len(self.run.kinds) > 1:
            return f"that takes {_FEWEST_INSTANCES} training instances or more, all alike"
        if self.store.is_unrelated():
            return "the variables' names match, but the solutions have little in common"
        if len(self.store) < _FEWEST_INSTANCES:
            return (
                "the instances' variables differ by name"
                if self.store.misfits
                else "too few instances were solved in time, or they have no integer variables or over 200,000"
            )
        return None

    def _fill(self, base: Policy, budget: Budget) -> None:
        """Solve the instances that have no entry yet, each helped by those before it."""
        trials, store, use = self.run.trials, self.store, next(iter(USES.values()))
        wanted = (
            one
            for one in trials.instances
            if one.digest not in store and store.wants(one.digest) and self._is_recording
        )
        trials.solve_each(wanted, lambda: base.with_part(store.memory(use)) if len(store) else base, budget)

    def _race(self, base: Policy, budget: Budget) -> tuple[str | None, str]:
        uses = [name for name, use in USES.items() if self.run.runner.backend == "scip" or not use.pseudocosts]
        names = uses[: max(1, int(self.run.trials.affordable_runs(budget) / _FEWEST_HEATS) - 1)]
        entrants = {name: base.with_part(self.store.memory(USES[name])) for name in names} | {"": base}
        standings = race(self.run.trials, entrants, budget, heats=_HEATS)
        winner = standings.ranking()[0]
        lag, error = standings.lag("", winner)
        if not standings.heats:
            return None, "There was no time to test a memory of earlier solves."
        if not winner or lag < error:
            return None, "Carrying solutions or pseudocosts over did not lead on training instances."
        return winner, f"Carrying over {winner} led on training instances."


LEARNER = MemoryLearner

"""Sending solves to the workers, and checking every answer that comes back."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from weakref import ref

from hemjax.data.result import Result
from hemjax.execution.answers import Answers
from hemjax.execution.budget import UNLIMITED, Budget, OutOfTime
from hemjax.execution.instances import Instance
from hemjax.execution.pool import LOSSES, Workers, describe_loss
from hemjax.parts.memory.store import Notebook
from hemjax.policy.job import Job, Rollout
from hemjax.policy.policy import Policy
from hemjax.policy.rollout import run_job
from hemjax.solvers.solver import Backend

GRACE_SECONDS = 60.0  # for reading and compiling, before a worker counts as hung
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Ticket:
    instance: Instance
    job: Job
    future: Future[Rollout]


class Runner:
    def __init__(self, pool: Workers, *, relax: bool = False, backend: Backend = "scip") -> None:
        """`backend` solves for a policy that names no solver."""
        self.pool = pool
        self.backend = backend
        self.answers = Answers()
        self.faults: list[str] = []
        self.solves = 0
        self.scip_seconds = 0.0
        self.relax = relax
        self.notebook: Notebook | None = None

    def submit(self, instance: Instance, policy: Policy, *, seed: int, time_limit: float, **options: Any) -> Ticket:
        """`options` are further fields of `Job`."""
        policy = replace(policy, training={}, solver=policy.backend or self.backend)
        lesson = self.notebook is not None and self.notebook.wants(instance.digest)
        job = Job(Path(instance.path), policy, seed, time_limit, relax=self.relax, lesson=lesson, **options)
        future = self.pool.submit(run_job, job, timeout=2 * time_limit + GRACE_SECONDS, file=job.path)
        future.add_done_callback(self._count_scip_time)
        return Ticket(instance, job, future)

    def collect(self, tickets: list[Ticket], budget: Budget = UNLIMITED) -> list[Rollout]:
        """All the rollouts in the tickets' order, each checked against the others and against all earlier ones."""
        rollouts = dict(self.as_completed(tickets, budget))
        return [self.checked(ticket.instance, rollouts[ticket]) for ticket in tickets]

    def gather(self, tickets: list[Ticket], budget: Budget) -> dict[Ticket, Rollout]:
        """Those of the rollouts that end within the budget, checked, in the tickets' order."""
        rollouts: dict[Ticket, Rollout] = {}
        with suppress(OutOfTime):
            rollouts.update(self.as_completed(tickets, budget))
        return {ticket: self.checked(ticket.instance, rollouts[ticket]) for ticket in tickets if ticket in rollouts}

    def as_completed(self, tickets: list[Ticket], budget: Budget = UNLIMITED) -> Iterator[tuple[Ticket, Rollout]]:
        """Rollouts as they end, not yet checked. The caller may add to `tickets` meanwhile."""
        pending: set[Ticket] = set()
        ended: SimpleQueue[Ticket] = SimpleQueue()  # `concurrent.futures.wait` would visit every pending job each time.
        seen = 0
        try:
            while pending or seen < len(tickets):
                for ticket in tickets[seen:]:
                    pending.add(ticket)
                    ticket.future.add_done_callback(partial(_put, ended, ref(ticket)))
                seen = len(tickets)
                try:
                    ticket = ended.get(timeout=min(budget.left, 3600))
                except Empty:
                    if not budget.left:
                        raise OutOfTime from None
                    continue
                pending.remove(ticket)
                yield ticket, self._receive(ticket)
        finally:
            cancel(tickets)

    def checked(self, instance: Instance, rollout: Rollout) -> Rollout:
        return replace(rollout, result=self.checked_result(instance, rollout.result))

    def checked_result(self, instance: Instance, result: Result) -> Result:
        """The result, with `fault` set and reported if it is wrong or lost."""
        fault = self.answers.fault(instance.digest, result)
        if fault is not None:
            message = f"{'Lost a solve of' if result.status == 'lost' else 'Wrong answer on'} {instance.name}: {fault}"
            if message not in self.faults:
                self.faults.append(message)
                log.warning("%s", message)
        return replace(result, fault=fault)

    def _count_scip_time(self, future: Future[Rollout]) -> None:
        """As each job ends, since a batch sampled ahead is collected much later."""
        if not future.cancelled() and future.exception() is None:
            self.scip_seconds += future.result().scip_seconds

    def _receive(self, ticket: Ticket) -> Rollout:
        try:
            rollout = ticket.future.result()
        except LOSSES as error:
            rollout = Rollout(Result(ticket.instance.path, "lost", fault=describe_loss(error)))
        self.solves += 1
        self.answers.record(ticket.instance.digest, rollout.result)
        if self.notebook is not None and rollout.lesson is not None:
            self.notebook.add(ticket.instance.digest, rollout.lesson, rollout.result)
        return rollout


def _put(queue: SimpleQueue, ticket: "ref[Ticket]", future: Future) -> None:
    """The reference is weak, or a ticket and its future would keep each other alive."""
    queue.put(ticket())


def cancel(tickets: Iterable[Ticket]) -> None:
    # Last first, or the workers would pick up queued jobs only to be killed.
    for ticket in reversed(list(tickets)):
        ticket.future.cancel()

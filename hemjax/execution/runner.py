"""Sending solves to the workers, and checking every answer that comes back."""

import logging
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from loky import cpu_count

from hemjax.data.errors import InputError
from hemjax.data.extras import import_extra
from hemjax.data.result import Result
from hemjax.execution.answers import Answers
from hemjax.execution.budget import UNLIMITED, Budget, OutOfTime, now
from hemjax.execution.instances import Instance
from hemjax.execution.pool import LOSSES, Pool, Workers, describe_loss, keep_busy
from hemjax.policy.job import Job, Rollout
from hemjax.policy.policy import Policy
from hemjax.policy.rollout import run_job
from hemjax.solvers.files.model_file import file_digest
from hemjax.solvers.solver import Backend

GRACE_SECONDS = 60.0  # for reading and compiling, before a worker counts as hung
_PACE_WINDOW = 40  # solves

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Ticket:
    instance: Instance
    job: Job
    future: Future[Rollout]


class Observer(Protocol):
    """Learns from solves that others ask for."""

    def prepare_job(self, instance: Instance, job: Job) -> Job: ...

    def receive(self, instance: Instance, rollout: Rollout) -> None: ...


def open_workers(workers: int | None, scheduler: str | None, threads: int = 1) -> AbstractContextManager[Workers]:
    """`threads` are those of one solve."""
    if scheduler is None:
        return Pool(workers or max(cpu_count() // threads, 1))
    import_extra("distributed", "cluster")
    from hemjax.execution.dask_pool import DaskPool

    return DaskPool(scheduler, workers)


class Runner:
    def __init__(
        self, pool: Workers, *, relax: bool = False, backend: Backend = "scip", gap: float = 0.0, threads: int = 1
    ) -> None:
        """`backend` solves for a policy that names no solver."""
        self.pool, self.relax, self.backend, self.gap, self.threads = pool, relax, backend, gap, threads
        self.answers = Answers()
        self.faults: list[str] = []
        self.observers: list[Observer] = []
        self.solves = 0
        self.solver_seconds = 0.0
        self._copies: dict[str, Path] = {}
        self._arrivals: deque[float] = deque(maxlen=_PACE_WINDOW)

    @property
    def pace(self) -> float:
        """The median wall time between the latest results, which includes reading files and sending jobs."""
        gaps = [later - earlier for earlier, later in pairwise(self._arrivals)]
        return median(gaps) if gaps else 0.0

    @contextmanager
    def pinned(self, instances: list[Instance]) -> Iterator[list[Instance]]:
        """Solve private copies, so that the user's files may change meanwhile. Gives those not yet changed."""
        with TemporaryDirectory(prefix="hemjax-") as folder:
            for instance in instances:
                copy = Path(folder, instance.digest, Path(instance.path).name)
                copy.parent.mkdir(exist_ok=True)
                with suppress(FileNotFoundError, PermissionError, InputError):
                    if file_digest(shutil.copyfile(instance.path, copy)) == instance.digest:
                        self._copies[instance.digest] = copy
            if gone := sorted({one.name for one in instances if one.digest not in self._copies}):
                log.warning("Left out %d file(s) that have changed or are gone, such as %s.", len(gone), gone[0])
            try:
                yield [instance for instance in instances if instance.digest in self._copies]
            finally:
                self._copies = {}

    def file_of(self, instance: Instance) -> Path:
        return self._copies.get(instance.digest) or Path(instance.path)

    def submit(self, instance: Instance, policy: Policy, *, seed: int, time_limit: float, **options: Any) -> Ticket:
        """`options` are further fields of `Job`."""
        policy = policy.but(training={}, solver=policy.backend or self.backend)
        job = Job(
            self.file_of(instance),
            policy,
            seed,
            time_limit,
            relax=self.relax,
            gap=self.gap,
            threads=self.threads,
            **options,
        )
        for observer in self.observers:
            job = observer.prepare_job(instance, job)
        timeout = 2 * time_limit * max(len(job.siblings), 1) + GRACE_SECONDS
        future = self.pool.submit(run_job, job, timeout=timeout, file=job.path)
        future.add_done_callback(self._count_solver_time)
        return Ticket(instance, job, future)

    def as_completed(self, tickets: Iterable[Ticket | None], budget: Budget) -> Iterator[tuple[Ticket, Rollout]]:
        """The rollouts that end within the budget, not yet checked. A generator is treated as in `keep_busy`."""
        jobs = (None if ticket is None else (ticket, ticket.future) for ticket in tickets)
        for ticket, _ in keep_busy(self.pool, list(jobs) if isinstance(tickets, Sequence) else jobs, budget):
            yield ticket, self._receive(ticket)

    def gather(self, tickets: list[Ticket], budget: Budget) -> dict[Ticket, Rollout]:
        """The rollouts that end within the budget, in the tickets' order, each checked against all that are known."""
        rollouts = dict(self.as_completed(tickets, budget))
        return {ticket: self.checked(ticket, rollouts[ticket]) for ticket in tickets if ticket in rollouts}

    def collect(self, tickets: list[Ticket], budget: Budget = UNLIMITED) -> list[Rollout]:
        """As `gather`, but all of them or `OutOfTime`."""
        rollouts = self.gather(tickets, budget)
        if len(rollouts) < len(tickets):
            raise OutOfTime
        return list(rollouts.values())

    def map_files(
        self,
        function: Callable[..., Any],
        instances: list[Instance],
        budget: Budget = UNLIMITED,
        arguments: Callable[[Instance], tuple] = lambda instance: (),
    ) -> list:
        """`function(*arguments, path, relax)` on the workers, in order, for the instances that end in the budget."""
        calls = ((partial(function, *arguments(one)), self.file_of(one)) for one in instances)
        jobs = (
            (index, self.pool.submit(_on_file, call, self.relax, path, file=path))
            for index, (call, path) in enumerate(calls)
        )
        ended = sorted(keep_busy(self.pool, jobs, budget))
        return [future.result() for _, future in ended if not isinstance(future.exception(), LOSSES)]

    def checked(self, ticket: Ticket, rollout: Rollout) -> Rollout:
        return replace(rollout, result=self.checked_result(ticket.instance, rollout.result, ticket.job.policy))

    def checked_result(self, instance: Instance, result: Result, policy: Policy) -> Result:
        """The result, with `fault` set and reported if it is wrong or lost."""
        fault = self.answers.fault(instance.digest, result)
        if fault is not None:
            event = "Lost a solve of" if result.status == "lost" else "Wrong answer on"
            culprit = " and ".join(map(str, policy.parts.values())) or "the stock solver"
            if (message := f"{event} {instance.name}: {fault}; with {culprit}") not in self.faults:
                self.faults.append(message)
                log.warning("%s", message)
        return replace(result, fault=fault)

    def _count_solver_time(self, future: Future[Rollout]) -> None:
        """As each job ends, since a batch sampled ahead is collected much later."""
        if not future.cancelled() and future.exception() is None:
            self.solver_seconds += future.result().solver_seconds

    def _receive(self, ticket: Ticket) -> Rollout:
        try:
            rollout = ticket.future.result()
        except LOSSES as error:
            rollout = Rollout(Result("", "lost", fault=describe_loss(error)))
        rollout = replace(rollout, result=replace(rollout.result, file=ticket.instance.path))
        self.solves += 1
        self._arrivals.append(now())
        self.answers.record(ticket.instance.digest, rollout.result)
        for observer in self.observers:
            observer.receive(ticket.instance, rollout)
        return rollout


def sibling_tickets(whole: Ticket) -> list[Ticket]:
    """One for each of the job's siblings. Cancelling any of them ends the job."""
    futures: list[Future[Rollout]] = [Future() for _ in whole.job.siblings]

    def hand_out(ended: Future[Rollout]) -> None:
        for index, future in enumerate(futures):
            if ended.cancelled():
                future.cancel()
            elif future.set_running_or_notify_cancel():
                error = ended.exception()
                future.set_exception(error) if error else future.set_result(ended.result().siblings[index])

    for future in futures:
        future.add_done_callback(lambda own: own.cancelled() and whole.future.cancel())
    whole.future.add_done_callback(hand_out)
    return [replace(whole, future=future) for future in futures]


def _on_file(function: Callable[..., Any], relax: bool, path: Path, copy: Path | None = None) -> Any:
    return function(copy or path, relax)

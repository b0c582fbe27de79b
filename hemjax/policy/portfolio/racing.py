"""The race itself, and what it gives when no member has a proof."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from multiprocessing.connection import wait

import numpy as np

from hemjax.data.errors import naming, require
from hemjax.data.progress import integral_of, merged
from hemjax.data.result import Result
from hemjax.policy.job import Job, Rollout
from hemjax.policy.portfolio.board import Board, Seat
from hemjax.policy.portfolio.members import members_of, uses_jax
from hemjax.policy.portfolio.processes import CAN_FORK, Fork
from hemjax.solvers.files.model_file import ModelSource
from hemjax.solvers.scip import bulk  # noqa: F401  Loaded once here, and not in each member.


def run_portfolio(run: Callable[[Job], Rollout], source: ModelSource, job: Job) -> Rollout:
    """A member that uses JAX runs in this process, and each of the others in a fork."""
    require(CAN_FORK, "several threads need Linux or macOS")
    with naming(job.path):
        members, model = members_of(job, source), source.linear_part
    board = Board(len(members), -model.cost if model.maximize else model.cost)

    def is_proof(result: Result) -> bool:
        is_refuted = result.status == "infeasible" and np.isfinite(board.best).any()
        return result.solved and not result.fault and not is_refuted

    def take_part(place: int) -> Rollout:
        rollout = run(replace(members[place], exchange=Seat(board, place)))
        if is_proof(rollout.result):
            board.end()
        return rollout

    local = [place for place, member in enumerate(members) if uses_jax(member.policy)]
    with ExitStack() as stack:
        forks = {
            place: stack.enter_context(closing(Fork(partial(take_part, place))))
            for place in range(len(members))
            if place not in local
        }
        ended = {place: take_part(place) for place in local}
        if ended and ended[local[0]].result.status == "stopped" and not board.is_over:  # by Ctrl-C
            return ended[local[0]]
        while forks and not any(is_proof(one.result) for one in ended.values()):
            ready = wait([fork.connection for fork in forks.values()])
            place = next(place for place, fork in forks.items() if fork.connection in ready)
            outcome = forks.pop(place).outcome()
            if isinstance(outcome, Exception) and place == 0:
                raise outcome  # It would have come on one thread too.
            ended |= {place: outcome} if isinstance(outcome, Rollout) else {}
    results = [one.result for one in ended.values()]
    result = next(filter(is_proof, results), None) or _best_of(results, str(job.path))
    if not source.is_lp:
        progress = merged((one.progress or () for one in results), model.maximize)
        result = replace(result, progress=progress, integral=integral_of(progress, result.seconds))
    return Rollout(result, notes=list(dict.fromkeys(note for one in ended.values() for note in one.notes)))


def _best_of(results: list[Result], file: str) -> Result:
    """The best solution with the best bound."""
    sound = [one for one in results if not one.fault and not one.solved]
    if not sound:
        return results[0] if results else Result(file, "lost", fault="every process of the solve crashed")
    best = min(sound, key=lambda one: np.inf if one.objective is None else one.minimised(one.objective))
    bounds = [one.bound for one in sound if one.bound is not None]
    return replace(best, bound=max(bounds, key=best.minimised, default=None))

"""Sampled solves that are alike up to their one choice. They share the work before it, and are forked there."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from hemjax.data.result import Result
from hemjax.policy.clock import Clock
from hemjax.policy.job import Rollout
from hemjax.policy.portfolio.processes import Fork

_CRASHED = Rollout(Result("", "lost", fault="its process crashed"))


class Siblings:
    """One solve for each of `noises`. They run one after another, and each is timed as if it had run alone."""

    def __init__(self, noises: Sequence[tuple[int, int]]) -> None:
        self._noises = noises
        self._outcomes: list[Any] = []
        self._fork: Fork | None = None  # in a sibling's own process

    def choose[Choice](self, draw: Callable[[tuple[int, int]], Choice], clock: Clock) -> Choice | None:
        """Returns in each sibling's process with its choice, and last in this one with None. No sibling may use JAX."""
        for noise in self._noises:
            # This keeps the wait out of the solve's time, and also the jump of a new process's CPU clock to 0.
            with clock.compiling():
                before = clock.policy_seconds
                with clock.deciding():
                    choice = draw(noise)
                if not (fork := Fork()).is_child:
                    with closing(fork):
                        self._outcomes.append(fork.outcome() or _CRASHED)
            if fork.is_child:
                clock.setup_seconds -= clock.policy_seconds - before  # Its own draw does count.
                self._fork = fork
                return choice
        return None

    def run(self, solve: Callable[[], Rollout]) -> Rollout:
        """With a rollout in `siblings` for each noise. If there was no choice to make, they are all the same."""
        try:
            rollout = solve()
        except BaseException as error:
            if self._fork:
                self._fork.end(error)
            raise
        if self._fork:
            result = replace(rollout.result, setup_seconds=0.0)
            self._fork.end(replace(rollout, result=result, solver_seconds=time.process_time()))
        if error_of_one := next((one for one in self._outcomes if isinstance(one, BaseException)), None):
            raise error_of_one
        seconds = rollout.solver_seconds + sum(one.solver_seconds for one in self._outcomes)
        return replace(rollout, siblings=self._outcomes or [rollout] * len(self._noises), solver_seconds=seconds)

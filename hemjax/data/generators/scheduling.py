"""Two families that had no part in the design of any method, so that they show what a new family can expect."""

import numpy as np

from hemjax.data.errors import require
from hemjax.data.generators.builder import Builder
from hemjax.data.problem import Problem
from hemjax.data.sizes import require_size


def assignment(rng: np.random.Generator, *, agents: int = 10, jobs: int = 100) -> Problem:
    """Generalised assignment, of Chu and Beasley's type C: each agent has room for 80% of its share of the work.

    With few jobs for each agent, an instance may be infeasible.
    """
    require(jobs >= agents >= 2, "assignment needs two agents or more, and as many jobs")
    require_size(agents + jobs, agents * jobs, 2 * agents * jobs)
    work = rng.integers(5, 26, (agents, jobs))
    model = Builder()
    takes = model.columns("takes", work.shape, cost=rng.integers(10, 51, work.shape), upper=1, integer=True)
    model.add(model.rows("done", (jobs,), lower=1, upper=1), takes)
    model.add(model.rows("room", (agents,), upper=np.floor(0.8 * work.sum(axis=1) / agents))[:, None], takes, work)
    return model.problem()


def job_shop(rng: np.random.Generator, *, jobs: int = 8, machines: int = 8) -> Problem:
    """The shortest schedule, in Manne's disjunctive model. As in Taillard's instances, a task takes 1 to 99."""
    require(jobs >= 2 and machines >= 2, "job-shop needs two jobs and two machines, or more")
    pairs = jobs * (jobs - 1) // 2 * machines
    require_size(2 * pairs + jobs * machines, pairs + jobs * machines + 1, 6 * pairs + 2 * jobs * machines)
    lengths = rng.integers(1, 100, (jobs, machines))
    routes = rng.permuted(np.tile(np.arange(machines), (jobs, 1)), axis=1)
    horizon, (one, other) = lengths.sum(), np.triu_indices(jobs, 1)

    model = Builder()
    start = model.columns("start", lengths.shape, upper=horizon)
    is_first = model.columns("is_first", (len(one), machines), upper=1, integer=True)
    end = model.columns("end", (1,), cost=1, upper=horizon)
    in_turn = np.take_along_axis(start, routes, axis=1)
    route = model.rows("route", lengths.shape, lower=np.take_along_axis(lengths, routes, axis=1))
    model.add(route, np.column_stack([in_turn[:, 1:], end.repeat(jobs)]))
    model.add(route, in_turn, -1)
    for name, earlier, later, sign in (("before", one, other, -1), ("after", other, one, 1)):
        apart = model.rows(name, is_first.shape, lower=lengths[earlier] + min(sign, 0) * horizon)
        model.add(apart, start[later])
        model.add(apart, start[earlier], -1)
        model.add(apart, is_first, sign * horizon)
    return model.problem()

import os
import signal
import time

import numpy as np
import psutil
import pytest

import hemjax
from hemjax import Policy
from hemjax.data.generators import setcover
from hemjax.data.progress import Mark, merged
from hemjax.parts.local_search.part import LocalSearch
from hemjax.policy.job import Job
from hemjax.policy.portfolio.board import Board, Seat
from hemjax.policy.portfolio.members import members_of
from hemjax.policy.rollout import run_job
from hemjax.solvers.files.model_file import read_file


class Asleep(hemjax.ScipPart):
    """Stands for a member that takes for ever."""

    name, uses_jax = "asleep", False

    def attach(self, model, solve):
        time.sleep(300)


class Crashing(Asleep):
    def attach(self, model, solve):
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def hard():
    return setcover(np.random.default_rng(0), rows=1000, columns=1000)


@pytest.mark.parametrize("part", [Asleep(), Crashing()])
def test_the_first_proof_wins_and_no_process_is_left(graph, part):
    before = set(psutil.Process().children(recursive=True))
    result = hemjax.solve(graph, Policy([part]), threads=2)
    assert (result.status, result.solver) == ("optimal", "highs")
    assert result.objective == pytest.approx(hemjax.solve(graph).objective)
    assert sum(result.values.values()) == pytest.approx(result.objective)
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_member_with_jax_runs_here_and_stops_when_another_has_won(graph, styles):
    slow = Policy.of({"lp/solvefreq": -1}, LocalSearch(), members=[Policy.of(styles["no cuts"])])
    result = hemjax.solve(graph, slow, threads=2, safety_net=False, time_limit=200)
    assert (result.status, result.objective) == ("optimal", pytest.approx(hemjax.solve(graph).objective))


def test_at_the_limit_the_best_solution_and_bound_come_back(hard):
    result = hemjax.solve(hard, threads=2, time_limit=1.5)
    assert (result.status, result.fault) == ("time_limit", None)
    assert result.objective == pytest.approx(min(mark.objective for mark in result.progress))
    assert result.objective == pytest.approx(hard.cost @ list(result.values.values()))


@pytest.mark.parametrize("solver", ["scip", "highs", "gurobi"])
def test_every_solver_takes_solutions_gives_its_own_and_can_be_stopped(graph, solver, tmp_path):
    if solver == "gurobi":  # It takes solutions only after its root's first LP.
        [graph] = hemjax.generate("indset", tmp_path, count=1, seed=2, nodes=170, affinity=7)
    problem, best = hemjax.read_problem(graph), hemjax.solve(graph, solver=solver)
    board = Board(2, problem.minimised_cost)
    plain = run_job(Job(graph, solver=solver, exchange=Seat(board, 0))).result
    assert -board.best[0] == pytest.approx(best.objective) == pytest.approx(plain.objective)
    helped = run_job(Job(graph, solver=solver, exchange=Seat(board, 1))).result
    assert len({mark.objective for mark in helped.progress}) < len({mark.objective for mark in plain.progress})
    board.end()
    assert run_job(Job(graph, solver=solver, exchange=Seat(board, 1))).result.status == "stopped"


@pytest.mark.parametrize("solver", ["scip", "highs", "gurobi"])
def test_a_stock_solver_that_is_named_uses_its_own_parallel_mode(graph, solver):
    result = hemjax.solve(graph, solver=solver, threads=2)
    assert (result.solver, result.objective) == (solver, pytest.approx(hemjax.solve(graph).objective))


def test_an_lp_keeps_its_duals(placement):
    result = hemjax.solve(placement, threads=3)
    assert (result.objective, len(result.duals)) == (
        pytest.approx(hemjax.solve(placement).objective),
        placement.matrix.shape[0],
    )


def test_the_members_are_the_learned_ones_then_the_other_solver_then_other_seeds(graph, styles):
    policy = Policy([LocalSearch()], members=[Policy.of(styles["no cuts"])])
    members = members_of(Job(graph, policy, threads=4, log=True), read_file(graph))
    assert [(one.policy.backend, *one.policy.parts) for one in members] == [
        ("scip", "local_search"),
        ("scip", "settings"),
        ("highs",),
        ("scip",),
    ]
    assert [(one.seed, one.log) for one in members] == [(0, True), (1, False), (2, False), (3, False)]
    named = members_of(Job(graph, policy, solver="scip", threads=4), read_file(graph))
    assert {one.policy.backend for one in named} == {"scip"}


def test_progress_is_the_best_of_any_member_at_each_moment():
    first, second = [Mark(1, 10, None), Mark(4, 7, 2)], [Mark(2, 12, 5), Mark(3, 8, 5)]
    assert merged([first, second], maximize=False) == ((1, 10, None), (2, 10, 5), (3, 8, 5), (4, 7, 5))


def test_members_end_with_a_command_that_is_killed(hard, command, tmp_path):
    [path] = hemjax.generate(lambda rng: hard, tmp_path, count=1)
    process = command("solve", path, "--threads", "2", wait=False)
    while len(members := psutil.Process(process.pid).children()) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.wait()

    def is_alive(member):
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while any(map(is_alive, members)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_alive, members))

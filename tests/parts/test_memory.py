from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pyscipopt import SCIP_RESULT, Conshdlr

import hemjax
from hemjax import Policy, Result
from hemjax.execution.budget import UNLIMITED
from hemjax.measuring.trials import Trials
from hemjax.parts.memory.learner import MemoryLearner
from hemjax.parts.memory.part import Memory, MemoryUse
from hemjax.parts.memory.recall import blend
from hemjax.parts.memory.store import Entry, EntryProbe, MemoryStore
from hemjax.policy.job import Job
from hemjax.policy.rollout import run_job
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.solver import solver_of
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run

SPACE = solver_of("scip").milp_space
NO_CUTS = SPACE.parameters(SPACE.starts["no cuts"])
ALL = MemoryUse(True, 0.25, True)
NAN = np.nan
CHOICE = np.arange(50) % 2.0
ENTRY = Entry(tuple(f"take_{item}" for item in range(50)), CHOICE, np.full((2, 50), NAN))


def planted(rng):
    """Equations that only `CHOICE` satisfies, at changing costs. Finding any solution is the hard part."""
    weights, builder = np.random.default_rng(0).integers(0, 1000, (5, len(CHOICE))), hemjax.Builder()
    take = builder.columns(
        "take", CHOICE.shape, cost=rng.integers(100, 150, CHOICE.shape) - 25 * CHOICE, upper=1, integer=True
    )
    builder.add(builder.rows("sum", (5,), lower=weights @ CHOICE, upper=weights @ CHOICE)[:, None], take, weights)
    return builder.problem()


@pytest.fixture(scope="module")
def memory(graph):
    entry = run_job(Job(graph, Policy.of(NO_CUTS), probes=(EntryProbe(),))).reports[EntryProbe.name]
    return Memory(entry.names, entry.solution[None], entry.pseudocosts, ALL)


def test_the_nearest_solutions_count_most_and_the_lp_fills_in_what_they_lack():
    solutions, point = np.array([[0, 1, 1, 3], [1, 0, 0, NAN]]), np.array([1, 0.4, 0, 6])
    np.testing.assert_allclose(blend(point, solutions), [2 / 3, 1 / 3, 1 / 3, 5])


def test_a_store_keeps_each_instances_best_by_name_and_can_leave_one_out(tmp_path):
    store = MemoryStore(tmp_path / "store", "xyz")

    def add(digest, names, solution, objective, gains):
        entry = Entry(tuple(names), np.array(solution, float), np.array([gains, gains], float))
        store.add(digest, entry, Result("", "time_limit", objective, maximize=True))

    add("x", "ab", [1, 0], 5, [2, NAN])
    add("x", "ab", [0, 0], 4, [NAN, NAN])
    add("y", "ba", [3, 2], 1, [6, 4])
    add("z", "cd", [1, 1], 9, [1, 1])
    assert not store.wants("z")
    store.save()
    memory = MemoryStore(tmp_path / "store", ()).memory(ALL)
    np.testing.assert_array_equal(memory.solutions, [[1, 0], [2, 3]])
    np.testing.assert_array_equal(memory.pseudocosts[0], [3, 6])
    np.testing.assert_array_equal(store.memory(ALL, without="y").pseudocosts[0], [2, NAN])


def test_a_saved_memory_steers_the_branching_and_gives_the_same_answer(memory, graph, tmp_path):
    policy, optimum = Policy.of(NO_CUTS, memory), hemjax.solve(graph).objective
    hemjax.save(policy, tmp_path / "policy")
    loaded = hemjax.load(tmp_path / "policy")
    assert loaded.fingerprint() == policy.fingerprint() != Policy.of(NO_CUTS).fingerprint()
    assert hemjax.solve(graph, loaded).objective == pytest.approx(optimum)
    assert (memory.pseudocosts > 0).any()
    guided = hemjax.solve(graph, Policy.of(NO_CUTS, replace(memory, use=MemoryUse(pseudocosts=True))))
    assert guided.objective == pytest.approx(optimum)
    assert guided.iterations != hemjax.solve(graph, Policy.of(NO_CUTS)).iterations


@pytest.mark.parametrize("seed", range(3))
def test_a_false_memory_changes_no_answer(memory, graph, cases, seed, capfd):
    rng = np.random.default_rng(seed)
    solutions = rng.choice([0, 1, -7, 0.5, 1e30, NAN], (3, len(memory.names)), p=[0.6, 0.2, 0.05, 0.05, 0.05, 0.05])
    policy = Policy([replace(memory, solutions=solutions, pseudocosts=rng.lognormal(0, 9, memory.pseudocosts.shape))])
    for path in (graph, cases / "07_sos_indicator.lp"):
        assert hemjax.solve(path, policy).objective == pytest.approx(hemjax.solve(path).objective)
    assert capfd.readouterr().out == ""


def test_a_users_lazy_constraint_binds_the_remembered_solutions_too(memory, graph):
    banned = memory.names[int(np.argmax(memory.solutions[0]))]

    class Ban(Conshdlr):
        def conscheck(self, constraints, solution, *flags):
            return {
                "result": SCIP_RESULT.INFEASIBLE
                if self.model.getSolVal(solution, column) > 0.5
                else SCIP_RESULT.FEASIBLE
            }

        def consenfolp(self, *arguments):
            if self.model.getSolVal(None, column) < 0.5:
                return {"result": SCIP_RESULT.FEASIBLE}
            self.model.addCons(column <= 0)
            return {"result": SCIP_RESULT.CONSADDED}

        def conslock(self, constraint, kind, positive, negative):
            self.model.addVarLocksType(column, kind, positive + negative, positive + negative)

    with open_model(graph) as model:
        [column] = [variable for variable in model.getVars() if variable.name == banned]
        model.includeConshdlr(ban := Ban(), "ban", "", enfopriority=-1, chckpriority=-1)
        model.addPyCons(model.createCons(ban, "ban"))
        hemjax.attach(model, Policy.of(NO_CUTS, memory))
        model.optimize()
        assert (model.getStatus(), model.getVal(column)) == ("optimal", 0)


def test_a_remembered_solution_is_found_at_the_root(tmp_path):
    [path] = hemjax.generate(planted, tmp_path, count=1)
    memory = Memory(ENTRY.names, CHOICE[None], ENTRY.pseudocosts, MemoryUse(True))
    found = []
    for policy in (Policy(), Policy([memory])):
        with open_model(path) as model:
            hemjax.attach(model, policy)
            model.setParam("limits/totalnodes", 1)
            model.optimize()
            found.append(model.getNSols() > 0)
    assert found == [False, True]


def test_a_damaged_memory_is_refused(memory):
    with pytest.raises(hemjax.InputError, match="memory is damaged"):
        replace(memory, names=memory.names[1:])


def test_the_learner_takes_up_a_memory_that_pays_and_never_shows_an_instance_its_own(tmp_path):
    hemjax.generate(planted, tmp_path / "data", count=8)
    with open_run(tmp_path / "data", tmp_path / "run", TrainConfig()) as run:
        learner, (first, *others) = MemoryLearner(run), run.split.training
        learner.store.add(first.digest, ENTRY, Result("", "optimal", 0))
        run.trials = Trials(run.runner, others, "integral", time_limit=0.6, typical=0.1)
        policy = Policy([learner.learn(Policy(), UNLIMITED)])
        assert "led on training" in run.notes[0]
        assert len(run.trials.submit(first, policy, 0, None).job.policy.parts["memory"].solutions) == len(others)
    with open_model(Path(run.split.validation[0].path)) as model:
        hemjax.attach(model, learner.finish(policy, UNLIMITED))
        model.setParam("limits/totalnodes", 1)
        model.optimize()
        assert [
            model.getVal(variable) for variable in sorted(model.getVars(), key=lambda one: one.getIndex())
        ] == pytest.approx(CHOICE)


def test_the_learner_says_why_nothing_is_carried_over(tmp_path):
    hemjax.generate("setcover", tmp_path / "data", count=12, rows=40, columns=200, density=0.1)
    with open_run(tmp_path / "data", tmp_path / "run", TrainConfig()) as run:
        run.trials = Trials(run.runner, run.split.training, "time", time_limit=60, typical=5)
        assert MemoryLearner(run).learn(Policy(), UNLIMITED) is None
    assert "names match, but the solutions have little in common" in run.notes[0]


def test_a_memory_survives_a_deleted_variable_and_leaves_the_users_log_on(memory, graph, capfd):
    with open_model(graph) as model:
        model.hideOutput(False)
        hemjax.attach(model, Policy.of(NO_CUTS, memory))
        model.optimize()
        assert "optimal solution found" in capfd.readouterr().out
        first = model.getObjVal()
        model.freeTransform()
        spare = next(one for one in model.getVars() if not memory.solutions[0, memory.names.index(one.name)])
        for row in model.getConss():
            model.delCoefLinear(row, spare)
        model.delVar(spare)
        model.optimize()
        assert model.getObjVal() == pytest.approx(first)

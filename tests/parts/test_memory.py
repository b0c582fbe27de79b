from dataclasses import replace

import numpy as np
import pytest
from pyscipopt import SCIP_RESULT, Conshdlr

import hemjax
from hemjax import Policy, Result
from hemjax.execution.budget import Budget
from hemjax.execution.instances import scan
from hemjax.execution.runner import Runner
from hemjax.measuring.trials import Trials
from hemjax.parts.memory.learner import final_memory, open_notebook, with_memory
from hemjax.parts.memory.part import Lesson, Memory, Use, agreement, nearest
from hemjax.parts.memory.store import Notebook
from hemjax.parts.settings.opening import Opening
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.scip.knobs import settings_of
from hemjax.solvers.scip.portfolio import PORTFOLIO
from hemjax.training.config import TrainConfig
from hemjax.training.folder import open_run

NO_CUTS = settings_of(PORTFOLIO["no cuts"])
ALL = Use(True, 0.25, True)
NAN = np.nan
CHOICE = np.arange(50) % 2.0
LESSON = Lesson(tuple(f"take_{item}" for item in range(50)), CHOICE, np.full((2, 50), NAN))


def planted(rng):
    """Equations that only `CHOICE` satisfies, at changing costs. Finding any solution is the hard part."""
    weights, builder = np.random.default_rng(0).integers(0, 1000, (5, len(CHOICE))), hemjax.Builder()
    take = builder.columns(
        "take", CHOICE.shape, cost=rng.integers(100, 150, CHOICE.shape) - 25 * CHOICE, upper=1, integer=True
    )
    builder.add(builder.rows("sum", (5,), lower=weights @ CHOICE, upper=weights @ CHOICE)[:, None], take, weights)
    return builder.problem()


@pytest.fixture(scope="module")
def memory(pool, graph, tmp_path_factory):
    [instance] = scan(graph.parent, pool)
    runner = Runner(pool)
    runner.notebook = Notebook(tmp_path_factory.mktemp("notes") / "notebook", [instance.digest])
    runner.collect([runner.submit(instance, Policy.of(NO_CUTS), seed=0, time_limit=60)])
    return runner.notebook.memory(ALL)


def test_variables_are_fixed_where_the_lp_and_the_nearest_solutions_agree():
    solutions, point = np.array([[1, 0, 0, 3], [0, 1, 1, 3], [1, 1, 0, NAN]]), np.array([1, 0.4, 0, 3])
    assert agreement(point, nearest(point, solutions, 1)).tolist() == [True, False, True, True]
    assert agreement(point, nearest(point, solutions, 2)).tolist() == [True, False, True, False]
    assert not agreement(point, solutions).any()


def test_a_notebook_keeps_each_instances_best_by_name_and_can_leave_one_out(tmp_path):
    notebook = Notebook(tmp_path / "notebook", "xyz")

    def add(digest, names, solution, objective, gains):
        lesson = Lesson(tuple(names), np.array(solution, float), np.array([gains, gains], float))
        notebook.add(digest, lesson, Result("", "time_limit", objective, maximize=True))

    add("x", "ab", [1, 0], 5, [2, NAN])
    add("x", "ab", [0, 0], 4, [NAN, NAN])
    add("y", "ba", [3, 2], 1, [6, 4])
    add("z", "cd", [1, 1], 9, [1, 1])
    assert not notebook.wants("z")
    notebook.save()
    memory = Notebook(tmp_path / "notebook", ()).memory(ALL)
    np.testing.assert_array_equal(memory.solutions, [[1, 0], [2, 3]])
    np.testing.assert_array_equal(memory.pseudocosts[0], [3, 6])
    np.testing.assert_array_equal(notebook.memory(ALL, without="y").pseudocosts[0], [2, NAN])


def test_a_saved_memory_steers_the_branching_and_gives_the_same_answer(memory, graph, tmp_path):
    policy, optimum = Policy.of(NO_CUTS, memory=memory), hemjax.solve(graph).objective
    hemjax.save(policy, tmp_path / "policy")
    loaded = hemjax.load(tmp_path / "policy")
    assert loaded.fingerprint() == policy.fingerprint() != Policy.of(NO_CUTS).fingerprint()
    assert hemjax.solve(graph, loaded).objective == pytest.approx(optimum)
    assert (memory.pseudocosts > 0).any()
    guided = hemjax.solve(graph, Policy.of(NO_CUTS, memory=replace(memory, use=Use(pseudocosts=True))))
    assert guided.objective == pytest.approx(optimum)
    assert guided.iterations != hemjax.solve(graph, Policy.of(NO_CUTS)).iterations


@pytest.mark.parametrize("seed", range(3))
def test_a_false_memory_changes_no_answer(memory, graph, cases, seed, capfd):
    rng = np.random.default_rng(seed)
    solutions = rng.choice([0, 1, -7, 0.5, 1e30, NAN], (3, len(memory.names)), p=[0.6, 0.2, 0.05, 0.05, 0.05, 0.05])
    policy = Policy(
        memory=replace(memory, solutions=solutions, pseudocosts=rng.lognormal(0, 9, memory.pseudocosts.shape))
    )
    for path in (graph, cases / "07_sos_indicator.lp"):
        assert hemjax.solve(path, policy).objective == pytest.approx(hemjax.solve(path).objective)
    assert capfd.readouterr() == ("", "")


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
        hemjax.attach(model, Policy.of(NO_CUTS, memory=memory))
        model.optimize()
        assert (model.getStatus(), model.getVal(column)) == ("optimal", 0)


def test_a_remembered_solution_is_found_at_the_root(tmp_path):
    [path] = hemjax.generate(planted, tmp_path, count=1)
    memory = Memory(LESSON.names, CHOICE[None], LESSON.pseudocosts, Use(True))
    found = []
    for policy in (Policy(), Policy(memory=memory)):
        with open_model(path) as model:
            hemjax.attach(model, policy)
            model.setParam("limits/totalnodes", 1)
            model.optimize()
            found.append(model.getNSols() > 0)
    assert found == [False, True]


def test_a_damaged_memory_is_refused(memory):
    with pytest.raises(hemjax.InputError, match="memory is damaged"):
        replace(memory, names=memory.names[1:])


def test_the_level_takes_up_a_memory_that_pays_and_never_shows_an_instance_its_own(tmp_path):
    hemjax.generate(planted, tmp_path / "data", count=8)
    with open_run(tmp_path / "data", tmp_path / "run", TrainConfig()) as run:
        open_notebook(run)
        first, *others = run.split.training
        run.runner.notebook.add(first.digest, LESSON, Result("", "optimal", 0))
        trials = Trials(run.runner, others, "integral", time_limit=0.4, typical=0.1)
        opening, note = with_memory(run, Opening("the family", trials, [], {}), Budget.of(100))
        assert "led on training" in note
        ticket = opening.trials.submit(first, opening.trials.policy({}), 0, None)
        assert len(ticket.job.policy.memory.solutions) == len(others)
        policy = Policy(memory=final_memory(run, opening.trials))
    found = hemjax.solve(run.split.validation[0].path, policy, time_limit=1).values
    assert [found[name] for name in LESSON.names] == pytest.approx(CHOICE)

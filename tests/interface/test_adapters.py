"""Against the real libraries, with each one's own interface to HiGHS as the reference."""

import cvxpy
import highspy
import numpy as np
import pulp
import pyomo.environ as pyo
import pytest
from pyomo.common.timing import HierarchicalTimer
from pyomo.contrib.solver.common.factory import SolverFactory

import hemjax
from hemjax import InputError, Policy
from hemjax.data.generators import setcover
from hemjax.data.likeness import envelope_of, problem_traits
from hemjax.interface.adapters.models import as_folder
from hemjax.parts.memory.part import Memory, MemoryUse
from hemjax.policy.safety_net import Kind
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.highs import load_highs

COVER = setcover(np.random.default_rng(0), rows=150, columns=120)
HARD = setcover(np.random.default_rng(0), rows=1000, columns=1000)


def rows_of(problem):
    return np.split(problem.matrix.indices, problem.matrix.indptr[1:-1])


def in_pulp(problem):
    model = pulp.LpProblem()
    take = [model.add_variable(f"take_{column}", cat="Binary") for column in range(len(problem.cost))]
    model += pulp.lpDot(problem.cost.tolist(), take)
    for row in rows_of(problem):
        model += pulp.lpSum(take[column] for column in row) >= 1
    return model


def in_pyomo(problem):
    model, rows = pyo.ConcreteModel(), rows_of(problem)
    model.take = pyo.Var(range(len(problem.cost)), domain=pyo.Binary)
    model.cost = pyo.Objective(expr=sum(cost * model.take[n] for n, cost in enumerate(problem.cost.tolist())))
    model.cover = pyo.Constraint(
        range(len(rows)), rule=lambda _, n: sum(model.take[one] for one in rows[n].tolist()) >= 1
    )
    return model


def in_cvxpy(problem):
    take = cvxpy.Variable(len(problem.cost), integer=True)
    return cvxpy.Problem(cvxpy.Minimize(problem.cost @ take), [problem.matrix @ take >= 1, take >= 0, take <= 1])


def solved(library, problem, policy=None, **options):
    """The objective as the library states it, and hemjax's own record."""
    model, solver = BUILDERS[library](problem), getattr(hemjax, library)(policy, **options)
    if library == "pulp":
        return model.solve(solver).objective, solver.result
    if library == "cvxpy":
        return model.solve(solver=solver), solver.result
    solver.solve(model)
    return pyo.value(model.cost), solver.result


BUILDERS = {"pulp": in_pulp, "pyomo": in_pyomo, "cvxpy": in_cvxpy}


@pytest.fixture(scope="module")
def trained(styles):
    return Policy.of(styles["no cuts"], kinds=[Kind(envelope_of([problem_traits(COVER)]))])


@pytest.mark.parametrize("library", BUILDERS)
def test_a_policy_for_files_applies_to_the_model_built_in_code(library, trained):
    objective, result = solved(library, COVER, trained)
    assert (objective, result.fallback) == (pytest.approx(hemjax.solve(COVER).objective), None)
    assert result.policy_seconds > 0


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("library", BUILDERS)
def test_the_gap_the_time_limit_and_the_log_work(library, capfd):
    objective, result = solved(library, HARD, gap=0.9, solver="highs")
    assert (result.status, objective) == ("optimal", pytest.approx(result.objective))
    assert 0 < result.gap <= 0.9
    assert not capfd.readouterr().out
    objective, result = solved(library, HARD, time_limit=1, log=True)
    assert (result.status, objective) == ("time_limit", pytest.approx(result.objective))
    assert "SCIP Status" in capfd.readouterr().out
    with pytest.raises(InputError, match="tolerance is not an option"):
        getattr(hemjax, library)(tolerance=1)


def test_attach_sees_through_pyomos_form_of_the_objective(trained):
    solver = SolverFactory("scip_direct")
    model = in_pyomo(COVER)
    solver._clear()
    built = solver._create_solver_model(model, solver.config({"timer": HierarchicalTimer()}))[0]
    assert hemjax.attach(built, trained).fallback is None


@pytest.mark.parametrize(
    ("library", "write"),
    [
        ("pulp", lambda model, path: model.writeLP(path)),
        ("pyomo", lambda model, path: model.write(path, io_options={"symbolic_solver_labels": True})),
    ],
)
def test_a_memory_knows_the_variables_by_their_names_in_the_librarys_files(library, write, tmp_path):
    write(BUILDERS[library](COVER), path := str(tmp_path / "model.lp"))
    best = hemjax.solve(path)
    values = {name: round(value) for name, value in best.values.items() if "take" in name}
    memory = Memory(tuple(values), np.array([[*values.values()]], float), np.ones((2, len(values))), MemoryUse(True))
    _, result = solved(library, COVER, Policy([memory], solver="highs"))
    assert result.progress[0].objective == pytest.approx(best.objective)


@pytest.mark.parametrize("solver", ["highs", "scip"])
@pytest.mark.parametrize("sense", [1, -1])
def test_pulp_gets_an_lps_duals_reduced_costs_and_slacks(solver, sense):
    def figures(solver):
        model = pulp.LpProblem(sense=sense)
        x, y, z, w = (model.add_variable(name, 0, 10) for name in "xyzw")
        model += sense * (2 * x + 3 * y + 9 * z - w + 5)
        for row in (x + y + z >= 4, x - y <= 1, w - z == 2, x + z <= 50):
            model += row
        stats = model.solve(solver)
        assert stats.status == pulp.LpSolveStatus.Optimal
        columns = [number for one in model.variables() for number in (one.value(), one.dj)]
        return [stats.objective, *columns, *(number for row in model.constraints() for number in (row.pi, row.slack))]

    assert figures(hemjax.pulp(solver=solver)) == pytest.approx(figures(pulp.HiGHS(msg=False)))


def test_pulps_own_options_statuses_and_start(tmp_path):
    model = in_pulp(COVER)
    optimum = model.solve(hemjax.pulp()).objective
    stats = model.solve(warm := hemjax.pulp(warmStart=True, gapRel=0.5, logPath=tmp_path / "log", msg=False))
    assert warm.result.progress[0].objective == stats.objective == pytest.approx(optimum)
    assert 0.5 * optimum <= stats.best_bound <= optimum
    assert "SCIP Status" in (tmp_path / "log").read_text()
    assert model.solve(hemjax.pulp(mip=False)).objective < optimum
    model += pulp.lpSum(model.variables()) <= 1
    assert model.solve(hemjax.pulp(timeLimit=60)).status == pulp.LpSolveStatus.Infeasible
    assert model.variables()[0].value() is None
    free = pulp.LpProblem()
    free += free.add_variable("x")
    assert free.solve(hemjax.pulp()).status == pulp.LpSolveStatus.Unbounded


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize("loads", [True, False])
def test_pyomo_gets_an_lps_duals_and_reduced_costs(sense, loads):
    def figures(solver, loads=True):
        model = pyo.ConcreteModel()
        model.x = x = pyo.Var(range(4), bounds=(0, 10))
        model.fixed = pyo.Var(initialize=2)
        model.fixed.fix()
        model.cost = pyo.Objective(expr=sense * (2 * x[0] + 3 * x[1] + 9 * x[2] - x[3] + 5), sense=sense)
        model.rows = pyo.ConstraintList()
        for row in (x[0] + x[1] + x[2] >= 4, (-1, x[0] - x[1], 1), x[3] - x[2] == model.fixed):
            model.rows.add(row)
        model.dual, model.rc = (pyo.Suffix(direction=pyo.Suffix.IMPORT) for _ in range(2))
        results = solver.solve(model, load_solutions=loads)
        assert pyo.check_optimal_termination(results)
        if not loads:
            assert x[0].value is None
            model.solutions.load_from(results)
        columns = [number for one in x.values() for number in (one.value, model.rc.get(one, 0))]
        return [results.problem.lower_bound, *columns, *(model.dual[row] for row in model.rows.values())]

    assert figures(hemjax.pyomo(), loads) == pytest.approx(figures(pyo.SolverFactory("highs")))


def test_pyomos_own_options_statuses_and_start(capfd):
    model, solver = in_pyomo(COVER), hemjax.pyomo()
    optimum = solver.solve(model).problem.upper_bound
    solver.options["mipgap"] = 0.5
    results = solver.solve(model, warmstart=True, tee=True, timelimit=60)
    assert solver.result.progress[0].objective == results.problem.upper_bound == pytest.approx(optimum)
    assert 0.5 * optimum <= results.problem.lower_bound <= optimum
    assert "SCIP Status" in capfd.readouterr().out
    model.few = pyo.Constraint(expr=sum(model.take.values()) <= 1)
    assert solver.solve(model).solver.termination_condition == pyo.TerminationCondition.infeasible
    model.take.fix(0)
    assert solver.solve(model).solver.termination_condition == pyo.TerminationCondition.infeasible
    model.take.fix(1)
    model.few.deactivate()
    assert solver.solve(model).problem.upper_bound == COVER.cost.sum()
    model.take.unfix()
    model.curved = pyo.Constraint(expr=model.take[0] * model.take[1] <= 0)
    with pytest.raises(InputError, match="not linear"):
        solver.solve(model)


@pytest.mark.parametrize("sense", [1, -1])
def test_cvxpy_gets_an_lps_duals(sense):
    def figures(solver):
        x = cvxpy.Variable(4)
        rows = [cvxpy.sum(x[:3]) >= 4, x[0] - x[1] <= 1, x[3] - x[2] == 2, x >= 0, cvxpy.abs(x) <= 10]
        objective = (cvxpy.Minimize if sense > 0 else cvxpy.Maximize)(sense * (np.array([2, 3, 9, -1]) @ x + 5))
        value = (model := cvxpy.Problem(objective, rows)).solve(solver=solver)
        assert model.status == cvxpy.OPTIMAL
        return np.hstack([value, x.value, *(row.dual_value for row in rows)])

    assert figures(hemjax.cvxpy()) == pytest.approx(figures(cvxpy.HIGHS))


def test_cvxpys_statuses_parameters_and_start():
    take, most = cvxpy.Variable(len(COVER.cost), boolean=True), cvxpy.Parameter(value=100)
    model = cvxpy.Problem(cvxpy.Minimize(COVER.cost @ take), [COVER.matrix @ take >= 1, cvxpy.sum(take) <= most])
    best, solver = hemjax.solve(COVER), hemjax.cvxpy()
    take.value = np.round(list(best.values.values()))
    for _ in range(2):
        assert model.solve(solver=solver, warm_start=True, gap=0.5) == pytest.approx(best.objective)
        assert model.solver_stats.extra_stats.progress[0].objective == pytest.approx(best.objective)
    model.solve(solver=solver, warm_start=False)
    assert solver.result.progress[0].objective > best.objective
    model.solve(solver=(other := hemjax.cvxpy(solver="highs")))
    assert other.result.solver == "highs"
    most.value = 1
    assert (model.solve(solver=solver), model.status, take.value) == (np.inf, cvxpy.INFEASIBLE, None)
    free = cvxpy.Problem(cvxpy.Minimize(cvxpy.Variable()))
    assert (free.solve(solver=solver), free.status) == (-np.inf, cvxpy.UNBOUNDED)


def test_models_of_every_library_become_the_same_instance(graph, tmp_path):
    with open_model(hemjax.generate(lambda rng: COVER, tmp_path, count=1)[0]) as in_scip:
        models = [COVER, in_scip, load_highs(COVER), *(build(COVER) for build in BUILDERS.values())]
        assert isinstance(models[2], highspy.Highs)
        with as_folder(models, None) as folder:
            problems = [hemjax.read_problem(path) for path in sorted(folder.iterdir())]
    assert [problem_traits(one) for one in problems] == [pytest.approx(problem_traits(COVER))] * len(models)
    assert {round(hemjax.solve(one).objective) for one in problems} == {round(hemjax.solve(COVER).objective)}
    for wrong, cause in ((in_pulp(COVER), "a list of models"), ([], "empty"), ([3], "no model")):
        with pytest.raises(InputError, match=cause):
            hemjax.evaluate(wrong, None)

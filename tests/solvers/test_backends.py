from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

import hemjax
from hemjax import Policy, Problem
from hemjax.data.layout import Layout, arrange, live_part, restore, shuffled
from hemjax.data.solution import BASIC, LOWER, UPPER, Solution, find_fault
from hemjax.parts.start.basis import likely_basis
from hemjax.parts.start.observation import observe
from hemjax.parts.start.working_set import WorkingSet, find_basis
from hemjax.solvers import highs
from hemjax.solvers.files.writing import write_mps
from hemjax.solvers.solver import NAMES, Request, solver_of

BACKENDS = list(NAMES)
SIMPLEX = [backend for backend in BACKENDS if backend != "scip"]  # SCIP itself gives no duals and takes no basis.


def solve_problem(backend, problem, request):
    return solver_of(backend).solve(problem, request)


def random_lp(seed, feasible=True):
    """With free, fixed and boxed columns, and with equations, ranges and empty rows."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(0, 12), rng.integers(1, 12)
    matrix = rng.integers(-4, 5, (rows, columns)) * (rng.random((rows, columns)) < 0.5)
    point = rng.integers(-3, 4, columns)
    activities = matrix @ point + (0 if feasible else rng.integers(-9, 10, rows))
    row_lower = activities - rng.choice([0, 2, np.inf], rows)
    return Problem(
        cost=rng.integers(-5, 6, columns).astype(float),
        matrix=sparse.csr_array(matrix, dtype=float),
        row_lower=row_lower,
        row_upper=activities + np.where(np.isinf(row_lower), 1, rng.choice([0, 3, np.inf], rows)),
        lower=point - rng.choice([0, 1, 5, np.inf], columns),
        upper=point + rng.choice([0, 2, 4, np.inf], columns),
        is_integer=np.zeros(columns, bool),
        maximize=bool(rng.integers(2)),
        offset=1.5,
    )


def reference(problem):
    def run(cost):
        rows = optimize.LinearConstraint(problem.matrix, problem.row_lower, problem.row_upper)
        return optimize.milp(cost, constraints=rows, bounds=(problem.lower, problem.upper))

    if (found := run(problem.minimised_cost)).success:
        return "optimal", pytest.approx(problem.cost @ found.x + problem.offset, abs=1e-6)
    return "unbounded" if run(0 * problem.cost).success else "infeasible", None


@pytest.mark.parametrize("backend", SIMPLEX)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from([0.01, 0.2, 0.45]))
def test_any_guess_at_a_working_set_keeps_the_answer(backend, seed, feasible, is_bold, risk):
    problem = random_lp(seed, feasible)
    chances = np.random.default_rng(seed).dirichlet([0.5] * 3, sum(problem.matrix.shape))
    guess = np.log(np.column_stack([chances, chances[:, BASIC] / 2]) + 1e-9)
    basis = find_basis(problem, guess, WorkingSet(risk, is_bold, backend)).basis
    solution, (status, objective) = solve_problem(backend, problem, Request(start=basis)), reference(problem)
    assert (solution.status, find_fault(problem, solution)) == (status, None)
    assert status != "optimal" or problem.cost @ solution.values + problem.offset == objective


@given(st.integers(0, 10**6), st.booleans())
def test_a_rough_solutions_features_stay_finite_on_an_lp_with_no_optimum_too(seed, feasible):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        assert np.isfinite(observe(random_lp(seed, feasible), 1000).nodes).all()


@pytest.mark.parametrize("backend", SIMPLEX)
@given(st.integers(0, 10**6), st.booleans())
def test_any_order_keeps_the_answer_and_brings_it_back_in_the_users_order(backend, seed, feasible):
    problem = random_lp(seed, feasible)
    result = hemjax.solve(problem, Policy(solver=backend, arranger=shuffled), seed=seed, safety_net=False)
    assert (result.status, result.objective, result.fault, result.fallback) == (*reference(problem), None, None)
    if result.status == "optimal":
        values = np.array(list(result.values.values()))
        assert find_fault(problem, Solution("optimal", 0, values=values, duals=result.duals)) is None
        at, states = np.append(values, problem.matrix @ values), np.concatenate(result.basis)
        assert np.sum(states == BASIC) == len(problem.row_lower)
        for state, bounds in ((LOWER, (problem.lower, problem.row_lower)), (UPPER, (problem.upper, problem.row_upper))):
            np.testing.assert_allclose(at[states == state], np.concatenate(bounds)[states == state], atol=1e-7)


@pytest.mark.parametrize("backend", SIMPLEX)
@given(st.integers(0, 10**6))
def test_a_random_start_on_the_live_part_keeps_the_answer(backend, seed):
    problem = random_lp(seed)
    live = live_part(problem)
    part = arrange(problem, live)
    lower, upper = np.append(part.lower, part.row_lower), np.append(part.upper, part.row_upper)
    possible = np.column_stack([np.isfinite(lower), np.ones(len(lower), bool), np.isfinite(upper)])
    start = likely_basis(part, np.where(possible, np.random.default_rng(seed).normal(size=possible.shape), -1e9))
    assert np.sum(np.concatenate(start) == BASIC) == len(part.row_lower)
    solution = restore(problem, live, solve_problem(backend, part, Request(start=start)))
    objective = None if solution.values is None else problem.cost @ solution.values + problem.offset
    assert (solution.status, objective, find_fault(problem, solution)) == (*reference(problem), None)


@pytest.mark.parametrize("backend", SIMPLEX)
def test_the_optimal_basis_needs_no_iteration_and_every_option_keeps_the_optimum(backend, placement):
    first = solve_problem(backend, placement, Request(basis=True))
    assert first.iterations > 20
    assert solve_problem(backend, placement, Request(start=first.basis)).iterations == 0
    for option in (option for knob in solver_of(backend).lp_space.knobs.values() for option in knob.options.values()):
        solution = solve_problem(backend, placement, Request(option, basis=True))
        assert (solution.status, find_fault(placement, solution)) == ("optimal", None)
        assert np.sum(np.concatenate(solution.basis) == BASIC) == len(placement.row_lower)


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_solver_keeps_its_contract(backend, placement):
    """Its starts and careful parameters give the optimum, files may hold its options, and its measures are real."""
    solver, problem = solver_of(backend), replace(placement, cost=placement.cost + np.arange(len(placement.cost)) % 7)
    space = solver.lp_space
    assert all(
        space.tidy(start) and space.tidy(start).keys() <= start.keys() for start in space.starts.values() if start
    )
    for parameters in ({}, solver.careful, *map(space.parameters, list(space.starts.values())[:3])):
        solution = solver.solve(problem, Request(parameters))
        assert (solution.status, problem.cost @ solution.values) == reference(problem)
        assert solution.seconds > 0
    options = [option for knob in space.knobs.values() for option in knob.options.values()]
    assert all(solver.may_store(name, value) for option in options for name, value in option.items())
    assert not any(solver.may_store(name, 1e-3) for name in ("limits/gap", "mip_rel_gap", "MIPGap", "log_file"))
    result = hemjax.solve(problem, Policy(solver=backend, arranger=shuffled), safety_net=False)
    assert result.iterations > 0
    assert (result.integral is not None) == (backend == "scip")
    for seed in range(6):
        other = random_lp(seed, feasible=False)
        assert solver.solve(other, Request()).status == reference(other)[0]


def test_hemjaxs_highs_and_the_users_own_share_a_process_in_either_order(placement):
    for _ in range(2):
        own = highs.load_highs(placement)
        own.setOptionValue("threads", 2)
        assert (own.run().name, own.getModelStatus().name) == ("kOk", "kOptimal")
        result = hemjax.solve(placement)
        assert (result.fallback, len(result.duals)) == (None, len(placement.row_lower))


def test_the_check_finds_a_violated_row_and_a_false_optimum():
    one = np.ones(2)
    problem = Problem(np.array([1.0, 2]), sparse.csr_array([one]), one[:1], np.inf * one[:1], 0 * one, 5 * one, one < 0)

    def fault(values, dual):
        return find_fault(problem, Solution("optimal", 0, values=np.array(values), duals=np.array([dual])))

    assert fault([1, 0], 1) is None
    assert "violates" in fault([0.5, 0], 1)
    assert "duals" in fault([0, 1], 2)
    assert "duals" in fault([2, 0], 1)


@pytest.mark.parametrize("solver", ["scip", "highs", "gurobi"])
def test_a_reordered_milp_keeps_its_optimum(cases, solver):
    path = cases / "01_max_constant_cuts.mps"
    result = hemjax.solve(path, Policy(arranger=shuffled), solver=solver, safety_net=False)
    assert (result.objective, result.fault, result.fallback) == (pytest.approx(138), None, None)
    assert result.values.keys() == hemjax.solve(path).values.keys()


@pytest.mark.parametrize("layout", [Layout(np.zeros(1083, int)), Layout(rows=np.arange(5))])
def test_a_rule_that_gives_no_permutation_is_an_error(placement, layout):
    with pytest.raises(ValueError, match="each of the"):
        hemjax.solve(placement, Policy(arranger=lambda problem, rng: layout))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("01_max_constant_cuts.mps", {"solver": "clp"}, "integer variables"),
        ("02_ranges_pure_lp.mps", {"solver": "clp", "time_limit": 1}, "no time limit"),
        ("07_sos_indicator.lp", {"solver": "gurobi"}, "SOS1.* and indicator"),
        ("07_sos_indicator.lp", {"policy": Policy(arranger=shuffled)}, "reordering cannot take"),
        ("02_ranges_pure_lp.mps", {"policy": "setcover", "solver": "highs"}, "for SCIP, not for HiGHS"),
    ],
)
def test_what_a_back_end_cannot_take_is_refused_by_name(cases, name, options, cause):
    with pytest.raises(hemjax.InputError, match=f"{name}: .*{cause}"):
        hemjax.solve(cases / name, **options)


@given(st.integers(0, 10**6))
def test_a_written_file_reads_back_as_the_same_problem(tmp_path_factory, seed):
    problem, rng = random_lp(seed), np.random.default_rng(seed)
    problem = replace(problem, cost=problem.cost / 3, is_integer=rng.random(len(problem.cost)) < 0.5)
    write_mps(problem, path := tmp_path_factory.getbasetemp() / "written.mps")
    read = hemjax.read_problem(path)
    for name in ("cost", "lower", "upper", "row_lower", "row_upper", "is_integer", "maximize", "offset"):
        np.testing.assert_allclose(getattr(read, name), getattr(problem, name), rtol=1e-14)
    np.testing.assert_array_equal(read.matrix.toarray(), problem.matrix.toarray())


def test_a_users_arrays_are_converted_or_refused():
    problem = Problem([1, 2], [[1, 1]], [1], [np.inf], [0, 0], [5, 5], [0, 0])
    assert hemjax.solve(problem).objective == 1
    with pytest.raises(hemjax.InputError, match="upper must be 2 numbers"):
        hemjax.solve(replace(problem, upper=[5]))


def test_scip_gives_the_verdict_where_a_stock_solver_gives_none(placement, monkeypatch):
    monkeypatch.setattr(highs, "_STATUSES", {})
    result = hemjax.solve(placement)
    assert (result.status, result.objective) == ("optimal", pytest.approx(0))
    assert "HiGHS gave no verdict" in result.fallback


def test_a_stored_policy_opens_whole_but_highs_never_gets_the_option_that_crashes_it(placements, tmp_path):
    safe = {"presolve": "off", "simplex_strategy": 4}
    stored = safe | {"simplex_dualize_strategy": 1}
    hemjax.save(hemjax.Policy.of(stored, solver="highs"), tmp_path / "policy")
    policies = hemjax.load(tmp_path / "policy"), hemjax.Policy.of(safe, solver="highs")
    assert policies[0].parts["settings"].for_kind(0) == stored
    for file in sorted(placements.glob("*.mps"))[:5]:
        own, plain = (hemjax.solve(file, policy, relax=True) for policy in policies)
        assert (own.status, own.objective, own.iterations) == ("optimal", plain.objective, plain.iterations)

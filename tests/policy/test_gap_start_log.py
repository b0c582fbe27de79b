import json
from dataclasses import replace

import highspy
import numpy as np
import pytest

import hemjax
from hemjax import InputError, Policy, Result
from hemjax.data.generators import knapsack, setcover, unit_commitment
from hemjax.data.progress import proven_gap
from hemjax.execution.answers import differ
from hemjax.parts.memory.part import Memory, MemoryUse
from hemjax.parts.prediction.part import Prediction
from hemjax.policy import rollout
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.files.solution_file import read_start
from hemjax.solvers.solver import solver_of

SOLVERS = ("scip", "highs", "gurobi")


@pytest.fixture(scope="module")
def cover():
    return setcover(np.random.default_rng(0), rows=150, columns=120)


@pytest.fixture(scope="module")
def commitment():
    return unit_commitment(np.random.default_rng(0), units=6, periods=12)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("is_shifted", [False, True])
def test_a_gap_is_a_share_of_the_objective_whatever_the_solver_sense_and_sign(cover, solver, maximize, is_shifted):
    optimum = hemjax.solve(cover).objective
    sign, offset = -1 if maximize else 1, -2 * optimum * is_shifted
    problem = replace(cover, cost=sign * cover.cost, offset=sign * offset, maximize=maximize)
    result = hemjax.solve(problem, solver=solver, gap=0.3)
    assert (result.status, result.solver, result.fault) == ("optimal", solver, None)
    assert result.gap == abs(result.objective - result.bound) / abs(result.objective) <= 0.3
    assert sign * result.bound <= optimum + offset + 1e-6 <= sign * result.objective + 2e-6


@pytest.mark.parametrize("sign", [1, -1])
def test_scip_stops_as_soon_as_the_gap_is_reached(graph, sign):
    problem = hemjax.read_problem(graph)
    problem = replace(problem, offset=(sign < 0) * -2 * hemjax.solve(problem).objective)
    gaps = [proven_gap(mark.objective, mark.bound) for mark in hemjax.solve(problem).progress]
    reached = next(gap for gap in gaps if gap < 0.3)
    assert hemjax.solve(problem, gap=1.001 * reached).gap == pytest.approx(reached)


def test_without_a_gap_a_policy_that_was_trained_for_one_proves_the_optimum_and_says_so(cover, styles, caplog):
    policy = Policy.of(styles["no cuts"], training={"config": {"gap": 0.2}})
    assert hemjax.solve(cover, policy).gap == 0
    assert "trained for a gap of 0.2" in caplog.text
    caplog.clear()
    hemjax.solve(cover, policy, gap=0.1)
    assert not caplog.text


def test_attach_says_so_too(graph, styles, caplog):
    with open_model(graph) as model:
        hemjax.attach(model, Policy.of(styles["no cuts"], training={"config": {}}))
        model.setParam("limits/gap", 0.05)
        model.optimize()
    assert "trained for a gap of 0," in caplog.text


def test_the_answer_check_respects_the_gap(cover, monkeypatch):
    one = Result("", "optimal", 100, bound=99)
    assert not differ(one, Result("", "optimal", 99.5, bound=99.2))
    assert differ(one, Result("", "optimal", 98.5, bound=98))
    monkeypatch.setattr(rollout, "solve_scip", lambda *_, **__: Result("", "optimal", bound=1))
    assert "claims to be optimal" in hemjax.solve(cover, gap=0.01).fault


@pytest.mark.parametrize("options", [{"gap": 1}, {"gap": -0.1}, {"gap": np.nan}, {"threads": 0}, {"threads": 1.5}])
def test_an_impossible_gap_or_count_of_threads_is_refused(cover, options):
    with pytest.raises(InputError, match=next(iter(options))):
        hemjax.solve(cover, **options)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("is_partial", [False, True])
def test_a_start_is_the_first_solution_and_a_partial_one_is_completed(commitment, solver, is_partial):
    best = hemjax.solve(commitment)
    start = {name: value for name, value in best.values.items() if not is_partial or name.startswith(("on", "st"))}
    result = hemjax.solve(commitment, solver=solver, start=start)
    assert result.progress[0].objective == pytest.approx(best.objective)
    assert hemjax.solve(commitment, solver=solver).progress[0].objective > best.objective


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_infeasible_start_changes_no_answer(cover, solver):
    start = dict.fromkeys(cover.names()[0], 0) | {"c0": 7}
    assert hemjax.solve(cover, solver=solver, start=start).objective == pytest.approx(hemjax.solve(cover).objective)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("lower", "upper"), [(1, 0), (0.2, 0.8), (3, 2)])
def test_bounds_that_leave_no_value_make_a_problem_infeasible(cover, solver, lower, upper, capfd):
    problem = replace(cover, lower=np.append(lower, cover.lower[1:]), upper=np.append(upper, cover.upper[1:]))
    assert hemjax.solve(problem, solver=solver).status == "infeasible"
    assert not capfd.readouterr().err


def test_a_start_reads_the_same_in_every_solvers_format(graph, tmp_path):
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(graph))
    highs.run()
    highs.writeSolution(str(tmp_path / "highs.sol"), 0)
    wanted = {name: value for name, value in read_start(tmp_path / "highs.sol").items() if round(value)}
    assert len(wanted) == round(highs.getObjectiveValue())
    for name in ("own.sol", "own.json"):
        hemjax.solve(graph, start=tmp_path / "highs.sol", solution=tmp_path / name, gap=0.9)
    lines = [f"{name} {value}" for name, value in wanted.items()]
    texts = {
        "gurobi.sol": "\n".join(["# Objective value = 1", *lines]),
        "scip.sol": "\n".join(
            ["solution status: optimal", "objective value: 1", *(f"{one} \t(obj:1)" for one in lines)]
        ),
        "cbc.sol": "\n".join(["Optimal - objective value 1", *(f"  {n} {one}  -1" for n, one in enumerate(lines))]),
        "windows.sol": "\ufeff" + "\r\n".join(["=obj= 1", *lines, "", ""]),
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    for path in tmp_path.iterdir():
        assert {name for name, value in read_start(path).items() if round(value)} == wanted.keys(), path


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("c0 1,5", "not a finite"), ("c0 1\nc0 0", "two values"), ("other 1", "none of"), ("c0", "a line")],
)
def test_an_unusable_start_is_refused_with_its_cause(cover, tmp_path, text, cause):
    (path := tmp_path / "start.sol").write_text(text)
    with pytest.raises(InputError, match=cause):
        hemjax.solve(cover, start=path)


@pytest.mark.parametrize(("solver", "word"), [("scip", "SCIP Status"), ("highs", "HiGHS"), ("gurobi", "Gurobi")])
def test_the_log_goes_where_it_is_asked_to(cover, solver, word, tmp_path, capfd):
    hemjax.solve(cover, solver=solver, log=tmp_path / "log")
    assert word in (tmp_path / "log").read_text()
    assert word not in capfd.readouterr().out
    hemjax.solve(cover, solver=solver, log=True)
    assert word in capfd.readouterr().out


def test_the_commands_json_stays_clean_beside_the_log(graph, command):
    done = command("solve", graph, "--gap", "0.2", "--log", "--json", "--threads", "2")
    line = json.loads(done.stdout)
    assert (line["status"], done.returncode) == ("optimal", 0)
    assert line["solver"] in ("scip", "highs")
    assert 0 <= line["gap"] <= 0.2
    assert line["wall_seconds"] >= line["seconds"] > 0
    assert "presolving" in done.stderr


@pytest.mark.parametrize("solver", ["highs", "gurobi"])
def test_every_milp_option_is_accepted_can_be_stored_and_keeps_the_answer(solver, tmp_path):
    problem, space = knapsack(np.random.default_rng(0), items=12, knapsacks=2), solver_of(solver).milp_space
    optimum = hemjax.solve(problem).objective
    options = [option for knob in space.knobs.values() for option in knob.options.values()]
    for parameters in (*options, *map(space.parameters, space.starts.values())):
        hemjax.save(Policy.of(parameters, solver=solver), tmp_path / "policy")
        result = hemjax.solve(problem, tmp_path / "policy")
        assert (result.objective, result.fallback, result.solver) == (pytest.approx(optimum), None, solver)
        assert 0 < result.integral <= 100 * result.seconds + 1e-9


@pytest.mark.parametrize("solver", ["highs", "gurobi"])
def test_remembered_and_predicted_solutions_start_other_solvers(commitment, solver):
    best, plain = hemjax.solve(commitment), hemjax.solve(commitment, solver=solver)
    names = tuple(np.array(commitment.column_names)[commitment.is_integer].tolist())
    solutions = np.array([[round(best.values[name]) for name in names]], float)
    memory = Memory(names, solutions, np.full((2, len(names)), np.nan), MemoryUse(starts=True))
    for part in (memory, Prediction()):
        result = hemjax.solve(commitment, Policy([part], solver=solver))
        assert (result.objective, result.solver) == (pytest.approx(best.objective), solver)
        assert result.progress[0].objective < plain.progress[0].objective
        assert 0 < result.policy_seconds < result.seconds

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyscipopt
import pytest

import hemjax
from hemjax.data.problem import Problem
from hemjax.data.solution import VIOLATED
from hemjax.solvers.files.linear_part import columns_of, linear_part
from hemjax.solvers.files.model_file import file_digest, read_file
from hemjax.solvers.files.writing import write_mps
from hemjax.solvers.scip.arrays import open_problem

INF = np.inf
AWKWARD = Problem(
    cost=[1, 0, -2, 0.1, 0, 3],
    matrix=[[1, 2, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0], [1, 0, 0, 4, 0, 1]],
    row_lower=[1, -INF, -INF, 2],
    row_upper=[3, 0, INF, 2],
    lower=[-INF, 0, -1, 0, 0, 0],
    upper=[1, -2, 1, INF, INF, 1],
    is_integer=[1, 0, 1, 1, 0, 1],
    maximize=True,
    offset=4,
).checked()


def assert_same(read, problem):
    for name in ("cost", "lower", "upper", "row_lower", "row_upper", "is_integer", "maximize", "offset"):
        np.testing.assert_array_equal(getattr(read, name), getattr(problem, name), name)
    np.testing.assert_array_equal(read.matrix.toarray(), problem.matrix.toarray())


@pytest.mark.parametrize("name", ["$a", "$", "a b", "", "RHS", "MARKER", "'MARKER'", "Obj", "*", "7", "é" * 300])
def test_a_written_file_reads_back_whatever_its_names(name, tmp_path):
    write_mps(replace(AWKWARD, column_names=[name] * 6, row_names=[name] * 4), tmp_path / "a.mps")
    assert_same(hemjax.read_problem(tmp_path / "a.mps"), AWKWARD)
    bare = pyscipopt.Model()
    bare.readProblem(str(tmp_path / "a.mps"))
    assert_same(linear_part(bare).as_problem(), AWKWARD)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"matrix": AWKWARD.matrix * 1e-10}, "column c0 has the coefficient 1e-10"),
        ({"cost": AWKWARD.cost * 1e-10}, "column c0 has the coefficient 1e-10"),
        ({"row_lower": AWKWARD.row_lower + 1}, "row r3 has its lower side above"),
    ],
)
def test_what_would_not_read_back_is_not_written(change, cause, tmp_path):
    with pytest.raises(hemjax.InputError, match=cause):
        write_mps(replace(AWKWARD, **change), tmp_path / "a.mps")


def test_arrays_open_in_scip_as_the_same_model():
    with open_problem(AWKWARD) as model:
        read = linear_part(model).as_problem()
    assert_same(read, AWKWARD)
    assert read.column_names == [f"c{index}" for index in range(6)]


@pytest.mark.parametrize(
    ("name", "columns", "rows"),
    [
        ("29_gurobi_brackets.lp", ["x[0]", "x[1,2]", "open[a]"], ["cap"]),
        ("33_dollar_in_names.mps", ["$x", "y$", "z"], ["cap"]),
        ("22_variable_named_max.lp", ["max", "y", "z"], ["cap", "half"]),
    ],
)
def test_every_opening_has_the_files_names_in_its_order(cases, name, columns, rows):
    file = read_file(cases / name)
    for _ in range(2):
        with file.open_in_scip() as model:
            assert [column.name for column in columns_of(model)] == columns
            assert [row.name for row in model.getConss()] == rows
    assert file.problem("").column_names == columns


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda model, y: None, None),
        (lambda model, y: model.chgRhs(model.getConss()[0], 17 + 1e-5), None),
        (lambda model, y: model.chgRhs(model.getConss()[0], 18), VIOLATED),
        (lambda model, y: model.chgVarLb(y, -1), VIOLATED),
        (lambda model, y: model.relax(), VIOLATED),
        (lambda model, y: model.addObjoffset(1), "its objective is not that of its solution"),
    ],
)
def test_a_solution_is_checked_against_the_file_not_the_solved_model(tamper, fault, tmp_path):
    (tmp_path / "a.lp").write_text("max\n 5 x + 4 y\nst\n 2 x + 3 y <= 17\ngeneral\n x\nend\n")
    file = read_file(tmp_path / "a.lp")
    with file.open_in_scip() as model:
        tamper(model, columns_of(model)[1])
        model.optimize()
        assert file.find_fault(model) == fault


def test_a_kept_file_is_read_again_only_when_it_changes(tmp_path):
    (path := tmp_path / "a.lp").write_text("max\n x\nst\n x <= 1\ngeneral\n x\nend\n")
    first = read_file(path, keep=True)
    assert read_file(path, keep=True) is first
    assert (first.is_lp, read_file(path, relax=True, keep=True).is_lp) == (False, True)
    path.write_text("max\n x\nst\n x <= 12\nend\n")
    assert read_file(path, keep=True).problem("").row_upper == [12]


@pytest.mark.parametrize(("name", "comment"), [("07_sos_indicator.lp", "\\ note\n"), ("a.mps", "* note\n")])
def test_a_special_models_signature_ignores_comments_and_spacing(cases, name, comment, tmp_path):
    text = "NAME\nROWS\n N c\nCOLUMNS\n x c 5\nRHS\nBOUNDS\n LO b x 2\n SC b x 7\nENDATA\n"
    text = text if name == "a.mps" else (cases / name).read_text()
    signatures = []
    for variant in (text, comment + text.replace(" ", "  ").replace("\n", "\n" + comment), text.replace("5", "6")):
        (tmp_path / name).write_text(variant)
        signatures.append(read_file(tmp_path / name).signature)
    assert signatures[0] == signatures[1] != signatures[2]


@pytest.mark.parametrize(
    ("name", "digest", "signature"),
    [
        ("10_utf8_bom.lp", "8cec72fa60e6fa4c", "c282efca75ae8a7b"),
        ("11_objsense_before_name.mps", "69a55cec8dc3e195", "6426963546af7eb0"),
        ("12_sense_in_comment.mps", "69a55cec8dc3e195", "6426963546af7eb0"),
        ("13_british_spelling.lp", "7c2078b35f4b038b", "6426963546af7eb0"),
    ],
)
def test_stored_digests_and_signatures_still_match(cases, name, digest, signature):
    file = read_file(cases / name)
    assert (file.digest, file_digest(cases / name), file.signature) == (digest, digest, signature)


def test_reading_and_checking_a_milp_loads_only_scip(cases):
    script = """
import sys, pathlib
from hemjax.solvers.files.model_file import read_file
file = read_file(pathlib.Path(sys.argv[1]))
with file.open_in_scip() as model:
    model.optimize()
    print(file.find_fault(model), {"scipy", "jax", "highspy"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script, cases / "01_max_constant_cuts.mps"], capture_output=True)
    assert done.stdout == b"None set()\n"

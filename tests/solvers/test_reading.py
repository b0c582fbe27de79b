import csv
import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import hemjax
from hemjax.solvers.files import model_text

with (Path(__file__).parents[1] / "cases" / "expected.csv").open() as table:
    EXPECTED = list(csv.DictReader(table))
CAUSES = {
    "19": "column y has a negative upper bound",
    "21": "column x has the coefficient 1e-10",
    "23": "line 14 .* nan",
    "24": "line 2 .* nan",
    "25": "line 14 .* None",
    "26": "line 9 .* 5,5",
    "28": "line 11 is not UTF-8",
    "34": "general constraints",
}


def is_refused(case, solver):
    if case["file"][:2] in CAUSES:
        assert case["status"] == "error" or case["refusal_allowed"] == "yes"
        return True
    return case["status"] == "error" or (solver == "highs" and "sos" in case["file"])


@pytest.mark.parametrize("solver", ["scip", "highs"])
@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["file"])
def test_each_case_gives_its_answer_or_is_refused_by_name(cases, case, solver, capfd):
    path = cases / case["file"]
    if is_refused(case, solver):
        with pytest.raises(hemjax.InputError, match=f"{case['file']}: .*{CAUSES.get(case['file'][:2], '')}"):
            hemjax.solve(path, solver=solver)
    else:
        result = hemjax.solve(path, solver=solver)
        assert result.status == case["status"]
        assert result.objective == (pytest.approx(float(case["objective"])) if case["objective"] else None)
    assert capfd.readouterr() == ("", "")


SAVED_AS = {
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "blank lines": lambda text: b"\n\n" + text.replace(b"\n", b"\n\n"),
    "no last newline": bytes.rstrip,
    "trailing spaces": lambda text: text.replace(b"\n", b"  \n"),
}


@pytest.mark.parametrize("habit", SAVED_AS)
@pytest.mark.parametrize("name", ["11_objsense_before_name.mps", "12_sense_in_comment.mps", "13_british_spelling.lp"])
def test_how_a_file_was_saved_changes_nothing(cases, name, habit, tmp_path):
    path = tmp_path / f"{name}.gz"
    path.write_bytes(gzip.compress(SAVED_AS[habit]((cases / name).read_bytes())))
    assert hemjax.solve(path, solver="scip").objective == pytest.approx(46)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.lp.gz", gzip.compress(b"min\n x\nst\n x >= 1\n")[:-9], "cannot read"),
        ("wide.lp", "min\n x\nst\n x >= 1\n".encode("utf-16"), "not ASCII or UTF-8"),
        ("syntax.lp", b"min\n x\nst\n c: x + >= \nEnd\n", "not a valid LP file"),
        (
            "typo.mps",
            b"* note\nNAME\nROWS\n N c\n L cap\nCOLUMNS\n x c 1 cop 1\nRHS\nENDATA\n",
            "line 7 .* does not declare: x c 1 cop 1",
        ),
        ("model.mps.bz2", b"BZh", "expected .mps or .lp"),
    ],
)
def test_unusable_files_are_refused_with_their_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(hemjax.InputError, match=f"{name}: .*{cause}"):
        hemjax.solve(tmp_path / name)


def test_a_spare_objective_row_is_no_error(tmp_path):
    path = tmp_path / "spare.mps"
    path.write_text("NAME\nROWS\n N c\n N spare\n G r\nCOLUMNS\n x c 2 spare 9\n x r 1\nRHS\n b r 3 spare 1\nENDATA\n")
    assert hemjax.solve(path).objective == 6


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(model_text, "MAX_BYTES", 2**20)
    (tmp_path / "big.lp.gz").write_bytes(gzip.compress(b" " * 2**21))
    with pytest.raises(hemjax.InputError, match="past the limit"):
        hemjax.solve(tmp_path / "big.lp.gz")


@pytest.mark.parametrize("solver", ["scip", "highs"])
def test_infeasible_and_unbounded_are_told_apart(solver, tmp_path):
    path = tmp_path / "both.lp"
    path.write_text("max\n z\nst\n a: 6 x + 10 y + 15 w = 29\nbounds\n z free\ngeneral\n x y w\nend\n")
    assert hemjax.solve(path, solver=solver).status == "infeasible"
    assert hemjax.solve(path, solver=solver, relax=True).status == "unbounded"


@pytest.mark.parametrize(("name", "line", "cause"), [("a.lp.gz", b" ", "2 GiB"), ("b.mps.gz", b" x r 1\n", "entries")])
def test_a_huge_model_is_refused_under_a_cap_on_memory(name, line, cause, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(line * (2**24 // len(line)), 1) * 140)
    done = subprocess.run(
        ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", sys.executable, "-m", "hemjax", "solve", tmp_path / name],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


def test_a_file_too_large_to_keep_while_measuring_is_read_again(cases, tmp_path, monkeypatch):
    monkeypatch.setattr(model_text, "_KEPT_BYTES", 10)
    (tmp_path / "a.lp.gz").write_bytes(gzip.compress((cases / "13_british_spelling.lp").read_bytes()))
    assert hemjax.solve(tmp_path / "a.lp.gz").objective == pytest.approx(46)


@pytest.mark.parametrize("solver", ["scip", "highs"])
def test_evaluation_gives_each_cases_answer(cases, solver, caplog):
    evaluation = hemjax.evaluate(cases, None, solver=solver, controls=False)
    found = {Path(one.file).name: (one.status, one.objective) for one in evaluation.comparison.flat("policy")}
    for case in EXPECTED:
        if is_refused(case, solver):
            assert case["file"] in caplog.text
        elif case["file"] in found:  # The others are copies of one that is.
            assert found[case["file"]] == (
                case["status"],
                pytest.approx(float(case["objective"])) if case["objective"] else None,
            )
    assert len(found) >= 6

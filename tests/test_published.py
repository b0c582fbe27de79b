import importlib
import re
import runpy
import sys
from functools import partial
from pathlib import Path

import pytest

import hemjax
from hemjax import InputError
from hemjax.measuring.raw_results import RawResults, Row

ROOT = Path(__file__).parents[1]
FIGURE = r"\d+\.\d\dx \[\d+\.\d\d, \d+\.\d\d\]"


def tables_of(script, options, results, out, monkeypatch):
    monkeypatch.syspath_prepend((ROOT / script).parent)
    monkeypatch.setattr(sys, "argv", [script, *options.split(), f"--out={out}", f"--results={results}"])
    runpy.run_path(str(ROOT / script), run_name="__main__")
    return "".join(path.read_text() for path in out.rglob("*.md"))


@pytest.mark.parametrize(
    ("script", "options", "page", "section"),
    [
        ("scripts/benchmark.py", "--no-run --suites lp", "results-lps.md", "## Large LPs"),
        ("experiments/cuts_main.py", "--families indset knapsack", "results-cuts.md", "## The main table"),
        ("experiments/cuts_main.py", "--level medium", "results-cuts.md", "### The medium families"),
        ("experiments/cuts_ablations.py", "--families knapsack", "results-cuts.md", "### Ablations"),
        ("experiments/cuts_seeds.py", "--families knapsack", "results-cuts.md", "### Over seeds"),
        (
            "experiments/cuts_generalisation.py",
            "--families indset --methods hem --tests 30",
            "results-cuts.md",
            "### On larger instances",
        ),
        ("experiments/cuts_ratio.py", "", "results-cuts.md", "## Order and ratio"),
        ("experiments/lp_solvers.py", "--solvers clp --seeds 0 1 2", "results-lps.md", "## Order alone"),
        ("experiments/lp_solvers.py", "--solvers highs scip gurobi", "results-lps.md", "### On the other solvers"),
        (
            "experiments/lp_solvers.py",
            "--solvers clp --families load-balancing production-planning",
            "results-lps.md",
            "### On the other families",
        ),
    ],
)
def test_a_published_table_is_what_its_script_draws_from_the_raw_results(
    script, options, page, section, tmp_path, monkeypatch
):
    drawn = tables_of(script, options, (ROOT / script).parent / "results", tmp_path, monkeypatch)
    blocks = (ROOT / "docs" / page).read_text().split(section)[1].split("\n\n")
    published = re.findall(FIGURE, next(block for block in blocks if block.startswith("|")))
    assert published
    assert set(published) <= set(re.findall(FIGURE, drawn))
    assert list(tmp_path.rglob("*.png"))


@pytest.mark.parametrize(
    ("script", "options"),
    [
        ("scripts/benchmark.py", "--suites lp --minutes 1"),
        ("experiments/cuts_ratio.py", "--tests 5"),
        ("experiments/cuts_main.py", "--families indset --methods hem"),
    ],
)
def test_kept_results_do_not_pass_for_those_of_other_options(script, options, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=f"another {options.split()[-2]}"):
        tables_of(script, options, (ROOT / script).parent / "results", tmp_path, monkeypatch)


def test_naming_a_default_finds_the_result_that_was_run_with_it(tmp_path, monkeypatch):
    options = "--no-run --suites lp --families facility --test-seed 12 --time-limit 60"
    drawn = tables_of("scripts/benchmark.py", options, ROOT / "scripts/results", tmp_path, monkeypatch)
    assert "| minutes | 12 |" in drawn


def test_a_kept_policy_is_not_trained_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    study = partial(importlib.import_module("study").Study, results=tmp_path / "results", workers=1)
    options = {"family": "indset", "sizes": {"nodes": 30}, "method": "sbp", "solves": 16}
    kept = study(out=tmp_path / "first").train(**options)
    assert hemjax.load(kept).training["steps"] == 1
    assert study(out=tmp_path / "second").train(**options) == kept
    assert not (tmp_path / "second").exists()
    assert kept.parent.name == "policies,limit=5,minutes=6000"


def test_the_summary_takes_the_better_tuner_of_each_family(tmp_path, monkeypatch):
    seconds = {"assignment": (40, 2, 6, 1), "job-shop": (10, 9, 8, 1)}
    for family, own in seconds.items():
        arms = zip(["stock SCIP", "plain Optuna", "SMAC3", "policy"], own, strict=True)
        rows = {arm: Row("", None, 3, 0, 0, {"time": [time] * 3}, [], gap=0) for arm, time in arms}
        RawResults(3, {"time": 1}, rows).write(tmp_path / f"new,{family}.jsonl")
    drawn = tables_of("scripts/benchmark.py", "--no-run --suites new", tmp_path, tmp_path, monkeypatch)
    assert re.search(r"^\| stock SCIP \| 40.00x .* 10.00x .* 20.00x \|$", drawn, re.MULTILINE)
    assert re.search(r"^\| the better tuner \| 2.00x .* 8.00x .* 4.00x \|$", drawn, re.MULTILINE)

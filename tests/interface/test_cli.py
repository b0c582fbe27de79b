import json
import logging
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from pyscipopt import Model

import hemjax
from hemjax.interface.cli import COMMANDS, run
from hemjax.interface.messages import messages_shown


def test_solve_prints_one_json_object_per_file_and_nothing_else(command, cases):
    files = [cases / name for name in ("01_max_constant_cuts.mps", "15_empty.lp", "04_integer_infeasible.lp")]
    done = command("solve", *files, "--json")
    first, second = map(json.loads, done.stdout.splitlines())
    assert first.keys() >= {"file", "status", "objective", "seconds", "policy_seconds", "nodes", "iterations"}
    assert (first["file"], first["status"], first["objective"]) == (str(files[0]), "optimal", 138)
    assert (second["status"], second["objective"]) == ("infeasible", None)
    assert (done.returncode, done.stderr) == (2, f"hemjax: {files[1]}: the file is empty\n")


def test_the_solution_file_loads_in_scip_and_never_replaces_the_input(cases, tmp_path):
    path = str(shutil.copy(cases / "01_max_constant_cuts.mps", tmp_path))
    assert run(["solve", path, "--solution", path]) == 2
    assert run(["solve", path, "--solution", str(tmp_path / "best.sol")]) == 0
    model = Model()
    model.readProblem(path)
    solution = model.readSolFile(str(tmp_path / "best.sol"))
    assert model.checkSol(solution, original=True)
    assert model.getSolObjVal(solution) == 138


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve missing.lp", "missing.lp: no such file"),
        ("solve a.lp --policy nonesuch", "nonesuch: no such"),
        ("solve a.lp --time-limit soon", "--time-limit"),
        ("solve a.lp --colour", "--colour"),
        ("solve a.lp --seed", "--seed needs a value; see hemjax solve --help"),
        ("solve a.lp --solver best", "--solver must be one of"),
        ("reorder a.lp b.mps", "missing --policy"),
        ("reorder a.lp b.mps --polcy p", "unknown argument --polcy"),
        ("slove a.lp", "no command slove; there are demo,"),
        ("--colour", "unknown argument --colour"),
        ("--", "name a command"),
        ("generate setcover out --density nan", "density must be a finite number"),
        ("train . --out run", "holds no .mps or .lp"),
        ("train . --minutes -1", "minutes must be above 0"),
        ("evaluate nowhere --policy setcover", "no such folder"),
        ("generate tsp out", "no family tsp"),
    ],
)
def test_unusable_input_gives_one_line_and_status_two(line, cause, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert run(line.split()) == 2
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [[], ["--help"]])
def test_the_help_lists_every_command(arguments, capsys):
    assert run(arguments) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines() if line[:2] == "  "] == [*COMMANDS]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_its_own_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        run([name, "--help"])
    assert f"hemjax {name}" in capsys.readouterr().out


def test_a_policy_with_no_network_loads_no_heavy_library(graph, tmp_path):
    hemjax.save(hemjax.Policy.of({"lp/pricing": "s"}), tmp_path / "p")
    code = f"""
import sys, hemjax
assert not {{"numpy", "pyscipopt"}} & set(sys.modules)
from hemjax.interface.cli import COMMANDS, run
assert run(["solve", {str(graph)!r}, "--policy", {str(tmp_path / "p")!r}]) == 0
assert not {{"jax", "scipy", "optuna", "highspy"}} & set(sys.modules)
assert [name for name in sys.modules if ".commands." in name] == ["hemjax.interface.commands.files"]
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_script_needs_no_main_guard(cases, tmp_path):
    shutil.copy(cases / "01_max_constant_cuts.mps", tmp_path)
    (tmp_path / "script.py").write_text("import hemjax\nprint('ran')\nhemjax.evaluate('.', None, quiet=True)\n")
    assert subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True).stdout == b"ran\n"


def test_the_demo_ends_with_held_out_results(command, tmp_path):
    done = command("demo", "--out", tmp_path, "--minutes", "0.2", "--items", "30", "--tests", "4")
    assert done.returncode == 0
    assert "4 held-out instance(s)" in done.stdout
    line = ["evaluate", tmp_path / "test", "--policy", tmp_path / "run", "--no-controls", "--json"]
    summary = json.loads(command(*line).stdout)
    assert (summary["instances"], summary["faults"]) == (4, [])


def test_a_methods_demo_shows_the_untrained_network_beside_the_trained_one(tmp_path, capsys):
    assert run(f"demo reorder --out {tmp_path} --minutes 0.1 --tests 4 --workers 1".split()) == 0
    assert re.search(r"(?s)4 held-out instance\(s\), CLP.*untrained +4/4", capsys.readouterr().out)


def test_ctrl_c_ends_a_solve_that_highs_would_not_give_back(command, tmp_path):
    [path] = hemjax.generate("indset", tmp_path, count=1, nodes=2000, affinity=12)
    process = command("solve", path, "--solver", "highs", wait=False)
    while sum(psutil.Process(process.pid).cpu_times()[:2]) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30) == ("", "")
    assert process.returncode == -signal.SIGINT


def test_a_missing_extra_gives_its_install_command(cases, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "gurobipy", None)
    assert run(["solve", str(cases / "02_ranges_pure_lp.mps"), "--solver", "gurobi"]) == 2
    assert "pip install 'hemjax[gurobi]'" in capsys.readouterr().err


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_has_a_bar_on_a_terminal_only_and_names_stay_text(is_terminal, capsys, monkeypatch):
    logger = logging.getLogger("hemjax")
    monkeypatch.setattr(logger, "propagate", False)
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    with messages_shown():
        logger.info("Reading [red].mps", extra={"seconds": (30, 90.5)})
    shown = capsys.readouterr().err
    assert "Reading [red].mps\n" in shown
    assert bool(re.search(r"━.* 1:\d\d left", shown)) == is_terminal
    assert not logger.handlers

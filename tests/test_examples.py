import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PRINTS = {
    "attach": r"optimal \d+\.\d+ fallback: None",
    "embeddings": r"columns \(1083, 16\) rows \(195, 16\)",
    "no_solver": r"collects (0\.[789]|1\.0)",
    "own_decision": r"(?s)held-out instance.*the part priorities: held out True",
    "own_generator": r"optimal \d+",
    "own_parts": r"optimal \d+",
    "own_rule": r"(?s)NoCuts.*Random.*NV.*Eff.*Default.*ensemble.*dynamic.*efficacy rule: \d\.\d+x",
}


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_each_example_is_short_and_prints_its_result(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(PRINTS[path.stem], capsys.readouterr().out)
    assert len(path.read_text().splitlines()) <= (60 if path.stem == "own_decision" else 39)

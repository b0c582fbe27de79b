import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIGURE = r"\d+\.\d\dx \[\d+\.\d\d, \d+\.\d\d\]"


@pytest.mark.parametrize(
    ("script", "options", "page", "section"),
    [
        ("scripts/benchmark.py", "--no-run --suites lp", "results-lps.md", "## Large LPs"),
        ("experiments/cuts_main.py", "--families indset knapsack", "results-cuts.md", "## The main table"),
        ("experiments/cuts_seeds.py", "--families knapsack", "results-cuts.md", "### Over seeds"),
        ("experiments/cuts_ratio.py", "", "results-cuts.md", "## Order and ratio"),
        ("experiments/lp_solvers.py", "--solvers clp", "results-lps.md", "## Order alone"),
    ],
)
def test_a_published_table_is_what_its_script_draws_from_the_raw_results(
    script, options, page, section, tmp_path, monkeypatch
):
    folder = (ROOT / script).parent
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "argv", [script, *options.split(), f"--out={tmp_path}", f"--results={folder}/results"])
    runpy.run_path(str(ROOT / script), run_name="__main__")
    drawn = "".join(path.read_text() for path in tmp_path.rglob("*.md"))
    blocks = (ROOT / "docs" / page).read_text().split(section)[1].split("\n\n")
    published = re.findall(FIGURE, next(block for block in blocks if block.startswith("|")))
    assert published
    assert set(published) <= set(re.findall(FIGURE, drawn))
    assert list(tmp_path.rglob("*.png"))

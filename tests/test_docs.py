import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = ("usage.md", "architecture.md", "daily.md")
EXAMPLES = [
    one for page in PAGES for one in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples_run_and_print_a_result(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example, {"__name__": "__main__"})
    assert re.search(r"\d\.\d", capsys.readouterr().out)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")], ids=lambda page: page.name
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], anchor

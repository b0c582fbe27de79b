import csv
import shutil
from html.parser import HTMLParser

import hemjax
from hemjax import Arm, Policy

NAMES = ["=cmd|' calc'!A1.mps", "<img src=x onerror=alert(1)>$x_$.mps"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.sources, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


def test_the_report_stands_alone_and_names_stay_text(placements, tmp_path):
    (tmp_path / "data").mkdir()
    for name, path in zip(NAMES, placements.iterdir(), strict=False):
        shutil.copy(path, tmp_path / "data" / name)
    rival = Arm(r"100% \input{x}_$", Policy.of({"presolve": "off"}, solver="highs"))
    evaluation = hemjax.evaluate(tmp_path / "data", "item-placement-lp", tmp_path / "out", rivals=[rival])

    page = Page(tmp_path / "out" / "report.html")
    assert {*NAMES, rival.name, str(evaluation.speedup), "Settings"} < set(page.texts)
    assert len(page.sources) == 2
    assert all(source.startswith("data:image/svg+xml") for source in page.sources)
    with (tmp_path / "out" / "runs.csv").open() as table:
        assert {row["instance"] for row in csv.DictReader(table)} == {f"'{NAMES[0]}", NAMES[1]}
    assert r"100\% \textbackslash{}input\{x\}\_\$ & 2/2" in (tmp_path / "out" / "table.tex").read_text()


def test_training_writes_curves_and_tensorboard_events(placements, tmp_path):
    hemjax.train(placements, tmp_path, method="reorder", split="single", relax=True, solves=64, tensorboard=True)
    assert len(Page(tmp_path / "report.html").sources) == 1
    assert b"step/reward" in next((tmp_path / "tensorboard").iterdir()).read_bytes()

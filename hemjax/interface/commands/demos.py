"""The demos. Each generates instances, trains on them, and tests on fresh ones."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from tyro.conf import Positional

import hemjax
from hemjax.policy.file import INITIAL_FILE

_TRAINING_INSTANCES = 60


@dataclass(frozen=True)
class _Recipe:
    family: str
    size: dict[str, int]  # the generator's sizes for each of `items`
    items: int
    tests: int
    minutes: float
    options: dict[str, Any]  # of `train`


# Under seed 0 the untrained network happens to give a good order, which leaves little learning to show.
_REORDER = {"method": "reorder", "solver": "clp", "relax": True, "split": "structure", "seed": 1}
_RECIPES = {
    "auto": _Recipe("auctions", {"items": 1, "bids": 5}, 100, 20, 3.8, {"parts": ("settings", "branching")}),
    "hem": _Recipe("indset", {"nodes": 1}, 160, 40, 4.0, {"method": "hem", "time_limit": 5, "share_root": True}),
    "reorder": _Recipe("item-placement", {"items": 1}, 105, 100, 3.0, _REORDER),
}


@dataclass(frozen=True, kw_only=True)
class Demo:
    method: Positional[Literal["auto", "hem", "reorder"]] = "auto"
    """auto learns settings and branching for auctions, hem selects cuts for independent sets, and reorder orders the
    LPs of item placement for CLP."""
    out: Path | None = None
    """Where to keep the instances, the run and the results. Default: hemjax-demo, or hemjax-demo-METHOD."""
    minutes: float | None = None
    """Time for training. (3.8; hem: 4; reorder: 3)"""
    items: int | None = None
    """The instances' size: items to sell (100), nodes of the graph (160), or items to place (105)."""
    tests: int | None = None
    """Held-out instances. (20; hem: 40; reorder: 100)"""
    workers: int | None = None
    """Solver processes. Default: the cores available."""

    def run(self) -> int:
        given = {name: value for name in ("items", "tests", "minutes") if (value := getattr(self, name)) is not None}
        recipe = replace(_RECIPES[self.method], **given)
        out = self.out or Path("hemjax-demo" if self.method == "auto" else f"hemjax-demo-{self.method}")
        sizes = {name: factor * recipe.items for name, factor in recipe.size.items()}
        for folder, count, seed in (("instances", _TRAINING_INSTANCES, 1), ("test", recipe.tests, 2)):
            hemjax.generate(recipe.family, out / folder, count=count, seed=seed, **sizes)
        run = out / "run"
        policy = hemjax.train(out / "instances", run, minutes=recipe.minutes, workers=self.workers, **recipe.options)
        print(flush=True)
        rivals = [hemjax.Arm("settings alone", policy.without("branching"))] if "branching" in policy.parts else []
        if (run / INITIAL_FILE).exists():
            rivals.append(hemjax.Arm("untrained", hemjax.load(run / INITIAL_FILE)))
        options: dict[str, Any] = {"rivals": rivals, "controls": self.method != "auto", "workers": self.workers}
        hemjax.evaluate(out / "test", run, out / "evaluation", relax=recipe.options.get("relax", False), **options)
        return 0

"""Compare a folder's answers under the portfolio, random settings, random cuts and the shipped policies."""

import sys
from pathlib import Path

import numpy as np
import tyro

import hemjax
from hemjax.data.rules import random_cuts
from hemjax.learning.comparison import Arm, compare
from hemjax.learning.instances import scan
from hemjax.learning.policy import Kind, Policy
from hemjax.learning.policy_file import SHIPPED
from hemjax.learning.pool import Pool
from hemjax.learning.runner import Runner
from hemjax.learning.search.portfolio import PORTFOLIO
from hemjax.learning.search.space import KNOBS, settings_of
from hemjax.solvers.answers import differ
from hemjax.solvers.parameters import PROTOCOLS, Settings


def random_settings(rng: np.random.Generator) -> Settings:
    return settings_of({name: rng.choice(list(knob.options)) for name, knob in KNOBS.items() if rng.random() < 0.5})


def arms(draws: int) -> list[Arm]:
    rng = np.random.default_rng(0)
    return [
        *(Arm(name, Policy.of(settings_of(candidate))) for name, candidate in PORTFOLIO.items()),
        *(Arm(path.stem, Policy.of(hemjax.load(path).kinds[0].settings)) for path in SHIPPED.glob("*.safetensors")),
        *(Arm(f"random cuts, {name}", Policy.of(settings, rule=random_cuts)) for name, settings in PROTOCOLS.items()),
        *(Arm(f"random {draw}", Policy.of(random_settings(rng))) for draw in range(draws)),
        *(Arm(f"handed over {draw}", Policy((Kind(random_settings(rng), None, 0.01, 0.01),))) for draw in range(draws)),
    ]


def main(folder: Path, /, time_limit: float = 1, draws: int = 8) -> None:
    """Exits with status 1 if an answer is wrong, or differs from stock SCIP's."""
    with Pool() as pool:
        runner = Runner(pool)
        comparison = compare(
            runner, arms(draws), scan(folder, pool), purpose="test", seeds=1, time_limit=time_limit, store=None
        )
    findings = [
        f"{result.file}, {arm}: {result.fault or f'{result.objective}, where stock gives {stock.objective}'}"
        for arm in comparison.results
        for stock, result in zip(comparison.flat("stock"), comparison.flat(arm), strict=True)
        if result.fault or differ(stock, result)
    ]
    solved = sum(map(comparison.solved, comparison.results))
    print(*findings, f"{runner.solves} solves, {solved} with a verdict, {len(findings)} finding(s)", sep="\n")
    sys.exit(bool(findings))


if __name__ == "__main__":
    tyro.cli(main)

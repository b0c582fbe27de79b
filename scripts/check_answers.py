"""Compare a folder's answers under random, untrained and shipped policies with stock's and with published optima."""

import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tyro

import hemjax
from hemjax import Arm, Policy, Result
from hemjax.data.layout import shuffled
from hemjax.execution.answers import differ
from hemjax.execution.instances import Instance, scan
from hemjax.execution.runner import Runner, open_workers
from hemjax.learning.optimizer import initialise
from hemjax.measuring.comparison import compare
from hemjax.models import Architecture, formulation, init_params
from hemjax.parts.branching import network as branching
from hemjax.parts.branching.architecture import BranchingArchitecture
from hemjax.parts.branching.part import Branching
from hemjax.parts.branching.table import empty_table
from hemjax.parts.cuts.observation import input_width
from hemjax.parts.cuts.part import Cuts
from hemjax.parts.cuts.rules import random_cuts
from hemjax.parts.local_search.part import LocalSearch
from hemjax.parts.prediction import network as prediction
from hemjax.parts.prediction.architecture import PredictionArchitecture
from hemjax.parts.prediction.part import Prediction
from hemjax.parts.start.learner import ARCHITECTURE as START
from hemjax.parts.start.observation import feature_count
from hemjax.parts.start.part import Start
from hemjax.parts.start.working_set import WorkingSet
from hemjax.policy.file import SHIPPED
from hemjax.policy.safety_net import Kind
from hemjax.policy.search.heuristic import Effort
from hemjax.solvers.knobs import Parameters
from hemjax.solvers.scip.parameters import PROTOCOLS
from hemjax.solvers.solver import Backend, solver_of

GUROBI_LIMIT = 2000  # rows and columns, under the licence that comes with gurobipy
RNG = np.random.default_rng(0)


def random_settings(backend: Backend = "scip", for_lps: bool = True) -> Parameters:
    space = solver_of(backend).lp_space if for_lps else solver_of(backend).milp_space
    return space.parameters(
        {name: RNG.choice(list(knob.options)) for name, knob in space.knobs.items() if RNG.random() < 0.5}
    )


def random_search() -> Policy:
    effort = Effort(share=RNG.random(), seconds=0.02, settings=random_settings())
    return Policy.of(random_settings(), LocalSearch(), Prediction(effort=effort))


def untrained(part: Any, init: Any, architecture: Any, features: int) -> Any:
    return part(architecture, initialise(init, RNG.normal(size=(99, features)), architecture, 0))


def shipped(solver: str) -> list[Arm]:
    policies = {path.stem: hemjax.load(path) for path in sorted(SHIPPED.glob("*.safetensors"))}
    return [Arm(name, policy) for name, policy in policies.items() if policy.solver == solver]


def milp_arms(draws: int) -> list[Arm]:
    small = Architecture(width=8, attention="dot", encoder="set", sequential=True, decoder="scores")
    space, narrow = solver_of("scip").milp_space, BranchingArchitecture(width=4)
    brancher = Branching(narrow, initialise(branching.init_params, empty_table(32), narrow, 0))
    return [
        *(Arm(name, Policy.of(space.parameters(candidate))) for name, candidate in space.starts.items()),
        *shipped("scip"),
        Arm("untrained selector", Policy([untrained(Cuts, init_params, small, input_width(small))])),
        *(Arm(f"random cuts, {name}", Policy.of(settings, rule=random_cuts)) for name, settings in PROTOCOLS.items()),
        Arm("untrained branching", Policy([brancher])),
        *(Arm(f"branching, random {draw}", Policy.of(random_settings()).with_part(brancher)) for draw in range(draws)),
        *(
            Arm(f"local search, random {draw}", Policy.of(random_settings(), *[brancher][: draw % 2], LocalSearch()))
            for draw in range(draws)
        ),
        Arm("untrained prediction", Policy([Prediction(prediction.fresh_params(PredictionArchitecture(), 0))])),
        *(Arm(f"search, random {draw}", random_search()) for draw in range(draws)),
        *(Arm(f"random {draw}", Policy.of(random_settings())) for draw in range(draws)),
    ]


def highs_arms(draws: int) -> list[Arm]:
    """For linear MILPs."""
    policies = [Policy.of(random_settings("highs", for_lps=False), solver="highs") for _ in range(2 * draws)]
    return [
        Arm("stock"),
        Arm("general", hemjax.load("general")),
        *(Arm(f"HiGHS, random {draw}", one) for draw, one in enumerate(policies[:draws])),
        *(
            Arm(f"HiGHS after a search {draw}", one.with_part(LocalSearch() if draw % 2 else Prediction()))
            for draw, one in enumerate(policies[draws:])
        ),
    ]


def lp_arms(backends: list) -> list[Arm]:
    arms = [Arm("stock", solver="highs"), *shipped("highs")]
    for backend in backends:
        options = random_settings(backend)
        arms += [Arm(f"{backend}, shuffled", Policy(solver=backend, arranger=shuffled))]
        arms += [Arm(f"{backend}, shuffled, {options}", Policy.of(options, solver=backend, arranger=shuffled))]
    return arms


def start_arms() -> list[Arm]:
    """Guesses by an untrained network and by the rule, as a basis and as working sets."""
    steps = 64
    network = replace(untrained(Start, formulation.init_params, START, feature_count(steps)), steps=steps)
    return [
        Arm(f"{name}, {terms}", Policy([replace(guess, working_set=terms)], solver="highs"))
        for name, guess in (("untrained start", network), ("rough start", replace(network, params={})))
        for terms in (None, WorkingSet(0.01), WorkingSet(0.3), WorkingSet(0.1, is_bold=False))
    ]


def published(folder: Path) -> dict[str, float]:
    """Proven optima from any .solu file, by instance name."""
    lines = [line.split() for path in folder.rglob("*.solu") for line in path.read_text().splitlines()]
    return {line[1]: float(line[2]) for line in lines if line[:1] == ["=opt="]}


def finding(result: Result, stock: Result, optimum: float | None) -> str | None:
    if result.fault:
        return result.fault
    if differ(stock, result):
        return f"{result.status} {result.objective}, where stock gives {stock.status} {stock.objective}"
    # Published values are rounded.
    if (
        optimum is not None
        and result.solved
        and not math.isclose(result.objective or 0, optimum, rel_tol=1e-5, abs_tol=1e-5)
    ):
        return f"{result.status} {result.objective}, where the published optimum is {optimum}"
    return None


def fits_gurobi(instance: Instance) -> bool:
    problem = hemjax.read_problem(instance.path)
    return (
        max(len(problem.cost), len(problem.row_lower) + np.sum(np.isfinite(problem.row_upper - problem.row_lower)))
        <= GUROBI_LIMIT
    )


def main(
    folder: Path,
    /,
    time_limit: float = 1,
    draws: int = 4,
    most: int | None = None,
    starts: bool = False,
    gap: float = 0,
    threads: int = 1,
    workers: int | None = None,
) -> None:
    """Exits with status 1 on any finding. The safety net is off, but for the runs that force it to step in.

    Args:
        folder: MILPs run on SCIP and HiGHS, and LPs in random orders on all four LP solvers.
        time_limit: Seconds per solve.
        draws: How many random settings to try on each MILP.
        most: Check only this many instances.
        starts: Also start each LP from poor guesses at its basis. The network compiles for each size.
        gap: Of every solve.
        threads: Of every solve.
        workers: Solver processes. Default: as many as the cores allow.
    """
    optima, findings, verdicts = {} if gap else published(folder), [], set()
    with open_workers(workers, None, threads) as pool:
        runner, instances = Runner(pool, gap=gap, threads=threads), scan(folder, pool)[:most]
        milps, lps = ([one for one in instances if one.is_lp == kind] for kind in (False, True))
        hasty = [
            Arm(f"handed over {draw}", Policy.of(random_settings(), kinds=[Kind(None, 0.01, 0.01)]))
            for draw in range(2)
        ]
        jobs = [(milps, milp_arms(draws), False), (milps, [Arm("stock"), *hasty], True)] if milps else []
        jobs += [([one for one in milps if not one.constructs], highs_arms(draws), False)]
        jobs += [
            (lps, lp_arms(["highs", "soplex", "clp"]), False),
            (list(filter(fits_gurobi, lps)), lp_arms(["gurobi"]), False),
        ]
        if starts:
            jobs += [(lps, [*lp_arms([]), *start_arms()], False)]
        for chosen, arms, net in jobs:
            ran = compare(
                runner, arms, chosen, purpose="test", seeds=1, time_limit=time_limit, store=None, safety_net=net
            )
            verdicts |= {
                (one.file, one.seconds) for arm in ran.results for one in ran.flat(arm) if one.solved
            }  # Equal arms share a solve.
            for arm in ran.results:
                for one, stock, result in zip(ran.instances, ran.flat("stock"), ran.flat(arm), strict=True):
                    if cause := finding(result, stock, optima.get(Path(one.name).name.split(".mps")[0])):
                        findings.append(f"{one.name}, {arm}: {cause}")
    print(*findings, f"{runner.solves} solves, {len(verdicts)} with a verdict, {len(findings)} finding(s)", sep="\n")
    sys.exit(bool(findings))


if __name__ == "__main__":
    tyro.cli(main)

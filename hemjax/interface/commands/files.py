"""The commands that work on single model files."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar, Union

from tyro.conf import Positional, arg

import hemjax
from hemjax.data.errors import InputError, require
from hemjax.interface.commands import options_without
from hemjax.interface.messages import complain
from hemjax.measuring.options import CodeOption, VariabilityOptions
from hemjax.policy.job import require_gap_and_threads
from hemjax.solvers.solver import SolverOption

T = TypeVar("T")
# For `X | None`, and for a tuple with no default, tyro loads a type checker, which is a sixth of the start-up.
_Maybe = Union[None, T]  # noqa: UP007


@dataclass(frozen=True, kw_only=True)
class Solve:
    files: Annotated[Positional[_Maybe[tuple[str, ...]]], arg(metavar="FILE [FILE ...]")] = None
    """.mps or .lp files, plain or .gz."""
    policy: _Maybe[str] = None
    """A run folder, a policy file, or the name of a shipped policy."""
    solver: _Maybe[SolverOption] = None
    """Default: the policy's, else SCIP for a MILP and HiGHS for an LP."""
    relax: bool = False
    """Drop integrality."""
    time_limit: _Maybe[float] = None
    """Seconds per file."""
    gap: float = 0.0
    """Stop a MILP once the bound is within this share of the objective, such as 0.01 for 1%."""
    threads: int = 1
    """Cores for each solve. Policies, solvers and seeds race on them."""
    start: _Maybe[Path] = None
    """A solution file to start from."""
    log: bool = False
    """Print the solver's log. With --json it goes to standard error."""
    solution: _Maybe[Path] = None
    """The file for the solution, or for several models a folder. A .json file also gets an LP's duals and basis."""
    seed: int = 0
    """The solver's random seed."""
    safety_net: bool = True
    """Let a solve go back to stock behaviour."""
    json: bool = False
    """Print one JSON object a line."""
    code: _Maybe[tuple[Path, ...]] = None
    """Python files with the code of your own that the policy was trained with. They are run."""

    def run(self) -> int:
        files = self.files or ()
        require(files, "name at least one model file")
        os.environ.setdefault("JAX_PLATFORMS", "cpu")  # Decisions run on the host; starting a GPU only costs time.
        require_gap_and_threads(self.gap, self.threads)
        policy = None if self.policy is None else hemjax.load(self.policy, parts=self.code or ())
        options, status = options_without(self, "files", "policy", "solution", "json", "code"), 0
        for file, solution in zip(files, self._solution_paths(files), strict=True):
            try:
                with _output_to_errors() if self.log and self.json else nullcontext():
                    result = hemjax.solve(file, policy, solution=solution, **options)
            except InputError as error:  # One bad file does not cost the others their solve.
                status = complain(error)
            except (OSError, MemoryError) as error:
                status = complain(f"{file}: {error or 'out of memory'}")
            else:
                print(json.dumps(result.as_json()) if self.json else _describe(result), flush=True)
                status = max(status, int(result.fault is not None))
        return status

    def _solution_paths(self, files: tuple[str, ...]) -> list[Path | None]:
        if self.solution is None or (len(files) == 1 and not self.solution.is_dir()):
            return [self.solution] * len(files)
        names = [f"{Path(file).name}.sol" for file in files]
        require(len(set(names)) == len(names), f"{self.solution}: two files share a name, so their solutions would")
        require(not self.solution.is_file(), f"{self.solution}: several files need a folder for their solutions")
        self.solution.mkdir(parents=True, exist_ok=True)
        return [self.solution / name for name in names]


@dataclass(frozen=True, kw_only=True)
class Reorder(CodeOption):
    file: Positional[Path]
    """A .mps or .lp file, plain or .gz."""
    out: Positional[Path]
    """The MPS file to write."""
    policy: str
    """A run folder, a policy file, or the name of a shipped policy."""
    relax: bool = False
    """Drop integrality."""
    plot: Path | None = None
    """Draw the matrix before and after in this .png, .svg or .pdf file."""

    def run(self) -> int:
        hemjax.reorder(self.file, self.out, hemjax.load(self.policy, parts=self.code), relax=self.relax, plot=self.plot)
        print(f"Wrote {self.out} and {self.out}.permutation.json.")
        return 0


@dataclass(frozen=True, kw_only=True)
class Variability(VariabilityOptions):
    file: Positional[Path]
    """A .mps or .lp file, plain or .gz."""
    plot: Path = Path("variability.png")
    """Where to draw the solves."""
    json: bool = False
    """Print one JSON object in place of the table."""

    def run(self) -> int:
        found = hemjax.variability(**options_without(self, "json"), quiet=self.json)
        print(json.dumps(found.as_json()) if self.json else f"Plot: {self.plot}")
        return 0


@contextmanager
def _output_to_errors() -> Iterator[None]:
    """Solvers write to the file descriptor, past `sys.stdout`."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _describe(result: hemjax.Result) -> str:
    objective = "" if result.objective is None else f", objective {result.objective:.10g}"
    objective += (
        f", gap {result.gap:.2%}" if result.gap >= 1e-4 and None not in (result.objective, result.bound) else ""
    )
    effort = f"{result.nodes} node(s)" if result.nodes else f"{result.iterations} iteration(s)"
    fallback = f" (fell back: {result.fallback})" if result.fallback else ""
    fault = f"; NOT TO BE TRUSTED: {result.fault}" if result.fault else ""
    return f"{result.file}: {result.status}{objective}, {result.seconds:.3g} s, {effort}{fallback}{fault}"

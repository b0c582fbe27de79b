"""Writing a model file again, in a policy's order."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hemjax.data.errors import naming, require
from hemjax.data.layout import Layout, arrange, completed
from hemjax.data.problem import Problem
from hemjax.data.storage import replacing, require_target, write_json
from hemjax.policy.array_rollout import plan_for
from hemjax.policy.clock import Clock
from hemjax.policy.file import PolicySource, load
from hemjax.policy.part import ArrayPart, SolveContext
from hemjax.policy.policy import Policy
from hemjax.solvers.files.model_file import read_file
from hemjax.solvers.files.writing import write_mps

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reordering:
    before: Problem
    after: Problem
    columns: np.ndarray  # for each new position, the position in the original
    rows: np.ndarray


def reorder(
    file: str | os.PathLike, out: str | os.PathLike, policy: PolicySource, *, relax: bool = False
) -> Reordering:
    """Write an equivalent MPS file to `out`, and the permutation beside it as `<out>.permutation.json`."""
    file, out, policy = Path(file), Path(out), load(policy)
    permutation = out.with_name(f"{out.name}.permutation.json")
    require(out.suffix.lower() == ".mps", f"{out}: the reordered model is an MPS file; name it .mps")
    for target in (out, permutation):
        require_target(target, file)
    before = read_file(file, relax=relax).problem("reordering")
    arranging = Policy(
        part for part in policy.parts.values() if isinstance(part, ArrayPart) and not part.needs_integers
    )
    columns, rows = completed(before, plan_for(before, arranging, SolveContext(Clock(), log.warning)).layout)
    names = [[given[index] for index in order] for given, order in zip(before.names(), (columns, rows), strict=True)]
    after = replace(arrange(before, Layout(columns, rows)), column_names=names[0], row_names=names[1])
    with replacing(out) as draft:
        with naming(file):
            write_mps(after, draft)
        write_json(permutation, {"columns": columns.tolist(), "rows": rows.tolist()})
    return Reordering(before, after, columns, rows)
